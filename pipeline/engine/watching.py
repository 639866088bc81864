"""Runs while they are computed: how long each takes, how far it is, and its E_in so far."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field

from pipeline.engine.candidate import Candidate
from pipeline.engine.runs import Run
from pipeline.storage import progress
from pipeline.storage.progress import Errors, Meter
from pipeline.tracking.entries import Progress

LONG = 2.0
"""Seconds after which a run is shown, and between one piece of news and the next."""
TICK = 0.25
News = list[tuple[Run, Progress]]


@dataclass(eq=False)
class Watch:
    """One batch at work. Its own threads write here, and the watcher's reads."""

    runs: list[Run]
    started: float = field(default_factory=time.monotonic)
    meters: list[Meter] = field(default_factory=list)
    current: Sequence[Candidate] = ()
    seen: set[Candidate] = field(default_factory=set)
    spent: Counter[tuple[Candidate, ...]] = field(default_factory=Counter)

    @contextmanager
    def working_on(self, candidates: Sequence[Candidate]) -> Iterator[None]:
        self.current, start = candidates, time.monotonic()
        self.seen.update(candidates)
        try:
            yield
        finally:
            self.spent[tuple(candidates)] += time.monotonic() - start  # type: ignore[assignment]

    def took(self) -> dict[Run, float]:
        """Each run's seconds: its own training's, and all that no one training accounts for."""
        whole = time.monotonic() - self.started
        busy = sum(self.spent.values())
        shared, scale = max(0, whole - busy), min(1, whole / (busy or 1))  # threads overlap

        def own(run: Run) -> float:
            its = {*run.candidates, *run.finalists}
            return sum(seconds for some, seconds in self.spent.items() if not its.isdisjoint(some))

        return {run: shared + scale * own(run) for run in self.runs}

    def news(self) -> News:
        current, meter = self.current, next(iter(self.meters[:1]), None)
        text, errors = "training", None
        if meter:
            text = f"{meter.done() / meter.total:.0%} of {meter.total:,} {meter.title}"
            with suppress(Exception):  # if it has diverged, its own thread will say so
                errors = meter.errors()
            errors = errors if current is self.current else None

        def of(run: Run) -> Progress:
            settled = {key: value for key, value in run.setup.items() if not run.select}
            if all(c not in current for c in (*run.candidates, *run.finalists)):
                return Progress(run.name, settled, "waiting for the runs that share its rows", None)
            e_in = _e_in(run.finalists[0], errors) if errors and not run.select else None
            return Progress(run.name, settled, text, e_in)

        return [
            (r, of(r)) for r in self.runs if not self.seen.isdisjoint({*r.candidates, *r.finalists})
        ]


def _e_in(candidate: Candidate, errors: Errors) -> tuple[int, float] | None:
    """Only a point that the finished curve will have too."""
    model = candidate.settings.model
    readout = model.options.get("readout", model.name if not model.target else "")
    if errors.iteration > candidate.budget.iterations_for(candidate.rows):
        return None
    if errors.of_walk:
        value = {"last": errors.latest, "pocket": errors.least}.get(readout)
    else:
        value = errors.latest if readout in ("average", "averaged") else None
    return None if value is None else (errors.iteration, float(value))


class Watcher:
    """A thread that moves the terminal's bar, and hands on news of the runs that take long."""

    def __init__(self, tell: Callable[[News], None]) -> None:
        self._tell, self._stop = tell, threading.Event()
        self._watches: list[Watch] = []
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=copy_context().run, args=[self._loop], daemon=True)

    def __enter__(self) -> "Watcher":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    @contextmanager
    def watching(self, runs: list[Run]) -> Iterator[Watch]:
        watch = Watch(runs)
        token = progress.meters.set(watch.meters)
        self._watches.append(watch)
        try:
            yield watch
        finally:
            progress.meters.reset(token)
            with self._lock:  # so that no news of a run can come after the run itself
                self._watches.remove(watch)

    def _loop(self) -> None:
        shown: Meter | None = None
        told, done, advance = 0.0, 0, lambda amount: None
        with ExitStack() as bar:
            while not self._stop.wait(TICK):
                with self._lock:
                    long = [w for w in list(self._watches) if time.monotonic() - w.started > LONG]
                    if long and time.monotonic() - told > LONG:
                        self._tell([item for watch in long for item in watch.news()])
                        told = time.monotonic()
                if (meter := next((m for w in long for m in w.meters[:1]), None)) is not shown:
                    bar.close()
                    shown, done = meter, 0
                    if meter:
                        advance = bar.enter_context(progress.progress(meter.title, meter.total))
                if meter:
                    advance(-done + (done := meter.done()))
