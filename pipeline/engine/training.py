"""The train and evaluate stages of one batch. Choosing and training never open the test set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from pipeline.analysis.selection import winner
from pipeline.engine.candidate import Candidate
from pipeline.engine.context import Context
from pipeline.engine.runs import Run
from pipeline.engine.watching import Watch
from pipeline.learners.history import Diverged
from pipeline.storage import digests, folders
from pipeline.storage.folders import SERVES, Arrays
from pipeline.tasks.evaluation import Evaluation, Scored, score, summarise
from pipeline.tasks.sample import Sample
from pipeline.tasks.training import Training, each_seed
from pipeline.tasks.validation import validate

MOST_WAITING = 2**26
"""Bytes of one training's seeds that may wait in memory to be saved together."""

T = TypeVar("T")
Served = dict[Training, list[Candidate]]
"""Each training, with the candidate that each of its budgets is for."""


@dataclass(frozen=True)
class Choice:
    """Each candidate's error on held-out training rows; NaN for one that diverged."""

    errors: list[float]

    @property
    def winner(self) -> int:
        return winner(self.errors) if self.errors else 0


@dataclass(frozen=True)
class Computed:
    choice: Choice
    evaluation: Evaluation | None
    """None if the work stopped after the train stage."""


def compute(runs: list[Run], context: Context, watch: Watch) -> dict[Run, Computed | Exception]:
    """What came of each run. One's failure does not stop the others."""
    choices = _choose(runs, context, watch)
    winners = {r: r.finalists[c.winner] for r, c in choices.items() if isinstance(c, Choice)}
    force = any(run.force for run in runs)
    made: Mapping[Candidate, Evaluation | Exception | None]
    if context.until == "train":
        run_of = {candidate: run for run, candidate in winners.items()}
        made = _outcomes(list(winners.values()), partial(_train, context, watch, run_of))
    else:
        made = _outcomes(list(winners.values()), partial(_evaluate, context, watch, force))

    def outcome(run: Run, choice: Choice | Exception) -> Computed | Exception:
        if isinstance(choice, Exception):
            return choice
        evaluation = made[winners[run]]
        return evaluation if isinstance(evaluation, Exception) else Computed(choice, evaluation)

    return {run: outcome(run, choice) for run, choice in choices.items()}


def _choose(runs: list[Run], context: Context, watch: Watch) -> dict[Run, Choice | Exception]:
    def folder(run: Run) -> Path:
        return context.workspace.trained(f"choice-{run.fingerprint[:16]}")

    scored = [run for run in runs if run.select or run.candidates[0].settings.folds]
    due = [run for run in scored if run.force or not folders.is_whole(folder(run))]
    errors = _outcomes(
        [candidate for run in due for candidate in run.candidates], partial(_validate, watch)
    )

    def choice(run: Run) -> Choice | Exception:
        if run not in due:
            return Choice(folders.read_json(folder(run) / "errors.json") if run in scored else [])
        own = [errors[candidate] for candidate in run.candidates]
        failures = [error for error in own if isinstance(error, Exception)]
        # A setting that diverges has lost. Any other failure is a fault to be mended.
        faults = [error for error in failures if not isinstance(error, Diverged)]
        if faults or len(failures) == len(own):
            return (faults or failures)[0]
        made = Choice([np.nan if isinstance(error, Exception) else error for error in own])
        if context.until == "train":
            files = {"errors.json": folders.as_json(made.errors), SERVES: _names([run])}
            folders.write(folder(run), files)
        return made

    return {run: choice(run) for run in runs}


def _outcomes(
    candidates: list[Candidate], work: Callable[[Served], Sequence[Sequence[T] | Exception]]
) -> dict[Candidate, T | Exception]:
    """What `work` makes of each candidate, with one set of rows in memory at a time."""
    made: dict[Candidate, T | Exception] = {}
    for served in _by_rows(candidates):
        for some, results in zip(served.values(), work(served), strict=True):
            if not isinstance(results, Exception):
                made |= dict(zip(some, results, strict=True))
            elif len(some) == 1:
                made[some[0]] = results
            else:  # a long walk can fail after a short one has ended, which must not fail by it
                for candidate in some:
                    made |= _outcomes([candidate], work)
    return made


def _by_rows(candidates: list[Candidate]) -> Iterator[Served]:
    """The trainings that have the same rows. Candidates that can share a walk share a training."""
    groups: dict[tuple, dict[tuple, list[Candidate]]] = {}
    for c in candidates:
        s = c.settings
        # Only a learner that says so has a short run that is the start of a long one.
        budget = c.budget.in_epochs if c.learner.anytime else c.budget
        key = s.model.digest, s.seeds, budget, *((k, m.digest) for k, m in s.metrics.items())
        groups.setdefault((*c.rows_key, s.folds), {}).setdefault(key, []).append(c)

    for shared in groups.values():
        sampling, served = next(iter(shared.values()))[0].sampling(), {}
        for some in shared.values():
            s, budgets = some[0].settings, [c.budget for c in some]
            metrics = {name: metric.part for name, metric in s.metrics.items()}
            served[Training(sampling, s.model.part, budgets, s.seeds, metrics)] = some
        yield served


def _each_seed(
    served: Served, work: Callable[[Sample, list[Training]], Sequence[T | Exception]]
) -> list[list[T] | Exception]:
    return each_seed(list(served), work, all(some[0].is_light for some in served.values()))


def _each_training(
    served: Served, watch: Watch, work: Callable[[Sample, Training], T]
) -> list[list[T] | Exception]:
    def attempt(sample: Sample, training: Training) -> T | Exception:
        try:
            with watch.working_on(served[training]):
                return work(sample, training)
        except Exception as error:
            return error

    return _each_seed(served, lambda sample, due: [attempt(sample, t) for t in due])


def _validate(watch: Watch, served: Served) -> list[list[float] | Exception]:
    folds = next(iter(served.values()))[0].settings.folds
    with watch.working_on([candidate for some in served.values() for candidate in some]):
        each = _each_seed(served, lambda sample, due: validate(sample, due, folds))
    return [e if isinstance(e, Exception) else np.mean(e, axis=0).tolist() for e in each]


def _train(
    context: Context, watch: Watch, run_of: Mapping[Candidate, Run], served: Served
) -> list[list[None] | Exception]:
    """The seeds' arrays go in one file, but for those too large to wait for the others."""

    def train(sample: Sample, t: Training) -> list[Arrays]:
        trained = t.task.train(sample, t.budgets) | {"seed": np.array(sample.seed)}
        if sum(array.nbytes for array in trained.values()) * len(t.seeds) < MOST_WAITING:
            return [trained]
        folders.write(_folder(served[t], context) / str(sample.seed), _packed([trained]))
        return []

    each = _each_training(served, watch, train)
    for some, seeds in zip(served.values(), each, strict=True):
        if not isinstance(seeds, Exception):
            files = _packed([trained for small in seeds for trained in small])
            names = _names([run_of[candidate] for candidate in some])
            folders.write(_folder(some, context), {**files, SERVES: names})
    return [
        e if isinstance(e, Exception) else [None] * len(t.budgets)
        for t, e in zip(served, each, strict=True)
    ]


def _evaluate(
    context: Context, watch: Watch, force: bool, served: Served
) -> list[list[Evaluation] | Exception]:
    """What the train stage saved is read back, and the rest is trained now."""
    saved = {
        training: (folder, _saved(folder))
        for training, some in served.items()
        if not force and (folder := _folder(some, context)).exists()
    }
    same_rows = not next(iter(served.values()))[0].settings.data_follows_seed

    def scored(sample: Sample, t: Training) -> list[Scored]:
        seed, trained = sample.seed, None
        if t in saved:
            folder, small = saved[t]
            trained = small.get(seed) or _saved(folder / str(seed)).get(seed)
        return score(t, sample, trained or t.task.train(sample, t.budgets), same_rows)

    each = _each_training(served, watch, scored)
    return [
        e
        if isinstance(e, Exception)
        else [summarise(t, list(seeds)) for seeds in zip(*e, strict=True)]
        for t, e in zip(served, each, strict=True)
    ]


def _names(runs: list[Run]) -> bytes:
    return folders.as_json([run.folder_name for run in runs])


def _packed(seeds: list[Arrays]) -> folders.Files:
    return {"trained.npz": folders.pack(seeds) if seeds else {}}


def _saved(folder: Path) -> dict[int, Arrays]:
    whole = folders.is_whole(folder)
    seeds = folders.unpack(folders.read_arrays(folder / "trained.npz")) if whole else []
    return {int(trained.pop("seed")): trained for trained in seeds}


def _folder(candidates: list[Candidate], context: Context) -> Path:
    return context.workspace.trained(digests.of([c.digest for c in candidates])[:16])
