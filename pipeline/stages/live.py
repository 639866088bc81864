"""Runs while they are computed: how long each takes, how far it is, and its E_in so far."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context

from pipeline.config.spec import RunSpec
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.system.bars import progress_bar
from pipeline.system.progress import ErrorSoFar, Progress, listening
from pipeline.tracking.entries import LiveStatus

LONG = 2.0
"""The seconds after which a run is shown, and between one update of it and the next."""
TICK = 0.25

Statuses = dict[PlannedRun, LiveStatus]


class Watch:
    """One batch of runs at work. The threads that train write here, and the watcher's reads."""

    def __init__(self, runs: list[PlannedRun]) -> None:
        self.started = time.monotonic()
        self.progress: Progress | None = None
        self._runs = runs
        self._run_of = {spec: run for run in runs for spec in run.specs}
        self._current: frozenset[PlannedRun] = frozenset()
        self._begun: set[PlannedRun] = set()
        self._seconds: dict[frozenset[PlannedRun], float] = defaultdict(float)
        self._e_in: ErrorSoFar | None = None
        self._e_in_time = self.started - LONG / 2  # so that the first update has one

    def add_winner(self, spec: RunSpec, run: PlannedRun) -> None:
        """Note that the work on a search's winner belongs to that search's run."""
        self._run_of[spec] = run

    @contextmanager
    def working_on(self, specs: Sequence[RunSpec]) -> Iterator[None]:
        """Count the time of the block for the runs of these specs."""
        runs = frozenset(self._run_of[spec] for spec in specs)
        if runs != self._current:
            self._e_in = None
        self._current = runs
        self._begun |= runs
        start = time.monotonic()
        try:
            yield
        finally:
            self._seconds[runs] += time.monotonic() - start

    def hear(self, progress: Progress) -> None:
        """Take a report from training. This is the one callback for progress."""
        self.progress = progress
        if progress.e_in and time.monotonic() - self._e_in_time > LONG:
            with suppress(Exception):  # if it has diverged, the training itself will say so
                self._e_in = progress.e_in()
            self._e_in_time = time.monotonic()

    def seconds_of_each_run(self) -> dict[PlannedRun, float]:
        """Return the time of each run's own training, plus all that no training accounts for."""
        elapsed = time.monotonic() - self.started
        busy = sum(self._seconds.values())
        # Seeds on several threads are busy for longer than has elapsed.
        scale = min(1.0, elapsed / busy) if busy else 1.0
        seconds = dict.fromkeys(self._runs, max(0.0, elapsed - busy))
        for runs, spent in self._seconds.items():
            for run in runs:
                seconds[run] += scale * spent
        return seconds

    def statuses(self) -> Statuses:
        """Return how each run stands on which work has begun."""
        return {run: self._status(run) for run in self._runs if run in self._begun}

    def _status(self, run: PlannedRun) -> LiveStatus:
        settled_params = {} if run.select else run.params
        if run not in self._current:
            text = "waiting for the runs that share its rows"
            return LiveStatus(run.name, settled_params, text, None)
        progress = self.progress
        text = "training"
        if progress:
            text = f"{progress.done / progress.total:.0%} of {progress.total:,} {progress.unit}"
        return LiveStatus(run.name, settled_params, text, self._point_of_e_in(run))

    def _point_of_e_in(self, run: PlannedRun) -> tuple[int, float] | None:
        """Return an iteration and E_in there, if the finished curve will have that point too."""
        e_in = self._e_in
        spec = run.work
        if e_in is None or not isinstance(spec, RunSpec):
            return None
        value = e_in.by_readout.get(spec.learner.readout)
        # A training that serves several budgets goes on past the end of the shorter ones.
        budget = spec.budget.for_learner(spec.learner)
        if value is None or e_in.iteration > budget.iterations_for(e_in.epoch_length):
            return None
        return e_in.iteration, float(value)


class Watcher:
    """A thread that moves the terminal's bar, and hands on the status of runs that take long."""

    def __init__(self, show: Callable[[Statuses], None]) -> None:
        self._show = show
        self._watches: list[Watch] = []
        self._lock = threading.Lock()
        self._stop = threading.Event()
        # With this thread's context, in which the terminal's bars are known.
        self._thread = threading.Thread(target=copy_context().run, args=[self._loop], daemon=True)

    def __enter__(self) -> "Watcher":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    @contextmanager
    def watching(self, runs: list[PlannedRun]) -> Iterator[Watch]:
        """Watch the work that this thread does within the block."""
        watch = Watch(runs)
        with self._lock:
            self._watches.append(watch)
        try:
            with listening(watch.hear):
                yield watch
        finally:
            with self._lock:  # so that no status of a run can come after the run itself
                self._watches.remove(watch)

    def _loop(self) -> None:
        last_shown = 0.0
        with _Bar() as bar:
            while not self._stop.wait(TICK):
                now = time.monotonic()
                with self._lock:
                    long = [watch for watch in self._watches if now - watch.started > LONG]
                    if long and now - last_shown > LONG:
                        self._show({r: s for watch in long for r, s in watch.statuses().items()})
                        last_shown = time.monotonic()
                bar.show(long[0].progress if long else None)


class _Bar(ExitStack):
    """A bar in the terminal that follows the latest progress, whatever that counts."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: Progress | None = None
        self._advance: Callable[[float], None] = lambda amount: None

    def show(self, progress: Progress | None) -> None:
        shown = self._shown
        self._shown = progress
        if shown and progress and _continues(progress, shown):
            self._advance(progress.done - shown.done)
            return
        self.close()
        if progress:
            self._advance = self.enter_context(progress_bar(progress.unit, progress.total))
            self._advance(progress.done)


def _continues(later: Progress, earlier: Progress) -> bool:
    is_same_loop = later.unit == earlier.unit and later.total == earlier.total
    return is_same_loop and later.done >= earlier.done
