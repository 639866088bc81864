"""Stage 3: train. It sees the training rows and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from pipeline import digests, folders
from pipeline.components import find
from pipeline.grid import Unit
from pipeline.parallel import parallel_map
from pipeline.runs import Run
from pipeline.tasks import task_for
from pipeline.tasks.sample import Sample, draw
from pipeline.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Course:
    """Runs that differ only in budget, so that one training serves them all."""

    unit: Unit
    runs: list[Run]

    @property
    def task(self) -> ModuleType:
        return task_for(self.runs[0].learner, self.unit.job.task, bool(self.unit.classes))

    def folder(self, workspace: Workspace) -> Path:
        return workspace.trained(digests.of([run.fingerprint for run in self.runs])[:16])


class Samples:
    """A unit's sample for each seed. Where the seed plays no part, all seeds share one."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        transform = find("transform", unit.job.transform["name"])
        self.vary = unit.train_size is not None or getattr(transform, "RANDOM", False)
        self._last = lru_cache(maxsize=1)(lambda seed: _draw(unit, seed))

    def __getitem__(self, seed: int) -> Sample:
        return self._last(seed if self.vary else self.unit.seed)

    def each_seed(self, course: Course, work: Callable[[int, Sample], T]) -> list[T]:
        unit = self.unit
        seeds = range(unit.seed, unit.seed + unit.job.repeats)
        first = work(unit.seed, self[unit.seed])
        if getattr(course.runs[0].learner, "FULL_BATCH", False) and not self.vary:
            return [first] * len(seeds)
        if unit.is_light:
            return [first, *parallel_map(lambda seed: work(seed, self[seed]), seeds[1:])]
        return [first, *(work(seed, self[seed]) for seed in seeds[1:])]


def courses(unit: Unit) -> list[Course]:
    groups: dict[str, list[Run]] = {}
    for run in unit.runs:
        # A short history is the start of a long one, but a network's schedule fits its budget.
        alone = hasattr(run.learner, "fit") and not getattr(run.learner, "FULL_BATCH", False)
        key = digests.of(run.settings["model"], run.budget.in_epochs, alone and run.fingerprint)
        groups.setdefault(key, []).append(run)
    return [Course(unit, runs) for runs in groups.values()]


def train(course: Course, samples: Samples, workspace: Workspace) -> list[folders.Arrays]:
    """What each seed learned; read back, if the train stage has been run by itself."""
    folder, run = course.folder(workspace), course.runs[0]
    if not course.unit.job.force and folders.is_whole(folder):
        return folders.unpack(folders.read_arrays(folder / "trained.npz"))
    task, budgets = course.task, [run.budget for run in course.runs]
    learner, options = run.learner, run.options
    return samples.each_seed(course, lambda seed, s: task.train(s, learner, options, budgets, seed))


def save(course: Course, trained: list[folders.Arrays], workspace: Workspace) -> None:
    folders.write(course.folder(workspace), {"trained.npz": folders.pack(trained)})


def _draw(unit: Unit, seed: int) -> Sample:
    return draw(
        unit.source.train,
        copies=unit.source.copies,
        pair=unit.pair,
        count=len(unit.classes),
        rule="ovr" if unit.job.task == "ovr" else "ovo",
        size=unit.train_size,
        standardize=unit.job.standardize,
        transform=unit.job.transform,
        seed=seed,
    )
