"""From jobs' settings to runs, grouped so that shared work is done once."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from pipeline import digests
from pipeline.components import find, options_of
from pipeline.config import MAX_ITERATIONS, Settings
from pipeline.errors import PocketlineError
from pipeline.pairs import Pair, resolve_pairs
from pipeline.runs import PRESENTING_CODE, Run
from pipeline.source import MAX_VALUES, Source

MAX_RUNS = 20_000
MAX_WIDTH = 20_000
MAX_POINTS = 10**8
GALLERY_UP_TO = 10


@dataclass(eq=False)
class Unit:
    """Runs that train on the same rows: they differ only in model and budget."""

    job: Settings
    source: Source
    pair: Pair | None
    seed: int
    train_size: int | None
    runs: list[Run] = field(default_factory=list)

    @property
    def classes(self) -> list[str]:
        everything = self.source.schema.classes
        return self.pair.names(everything) if self.pair else everything

    @property
    def available(self) -> int:
        sizes, pair = self.source.class_sizes, self.pair
        return (
            sizes[pair.first] + sizes[pair.second]
            if pair and pair.second is not None
            else sum(sizes)
        )

    @property
    def rows(self) -> int:
        return (self.train_size or self.available) * self.source.copies

    @property
    def width(self) -> int:
        transform = self.job.transform
        return find("transform", transform["name"]).width(
            self.source.width, **options_of(transform)
        )

    @property
    def is_light(self) -> bool:
        """Whether it is better run beside other units than spread over the cores itself."""
        linear = all(hasattr(run.learner, "learn") for run in self.runs)
        return linear and self.job.task == "pairs" and self.rows * self.width < 2**25


def plan(jobs: list[tuple[Settings, Source]]) -> list[Unit]:
    units: dict[str, Unit] = {}
    runs: dict[str, Run] = {}
    wishes: list[tuple[Settings, Run]] = []
    for job, source in jobs:
        budgets = [("iterations", n) for n in job.iterations]
        budgets = budgets if job.epochs is None else [("epochs", job.epochs)]
        axes: list[list[Any]] = [_pairs(job, source), job.seed, job.train_size]
        refuse_large_grid(len(runs) + math.prod(map(len, axes)) * len(job.model) * len(budgets))
        for pair, seed, train_size in product(*axes):
            shared = _shared_settings(job, source, pair, seed, train_size)
            key = digests.of(shared, source.digest, job.tracking.model_dump())
            unit = units.setdefault(key, Unit(job, source, pair, seed, train_size))
            for (name, options), (measure, amount) in product(job.model.items(), budgets):
                run = Run(shared | {"model": {name: options}, measure: amount}, source.digest)
                if runs.setdefault(key + run.fingerprint, run) is run:
                    _check(unit, run)
                    unit.runs.append(run)
                wishes.append((job, runs[key + run.fingerprint]))

    for job, run in wishes:
        run.extras["drawn_by"] = digests.of_code(*PRESENTING_CODE)[:8]
        few = len(runs) <= GALLERY_UP_TO or job.task != "pairs"
        gallery = few if job.plots.gallery == "auto" else job.plots.gallery
        wanted = {"gallery": gallery, "replay": job.plots.replay, "separability": job.separability}
        run.extras |= {name: int(amount) for name, amount in wanted.items() if amount}
    for unit in units.values():
        if unit.pair and any(run.model == "exact" for run in unit.runs):
            for run in unit.runs:
                run.extras["optimum"] = 1
    return list(units.values())


def refuse_large_grid(runs: int) -> None:
    if runs > MAX_RUNS:
        raise PocketlineError(
            f"That is {runs:,} runs, and the limit for one command is {MAX_RUNS:,}. "
            "Split the sweep, or use repeats=N in place of a list of seeds."
        )


def _pairs(job: Settings, source: Source) -> list[Pair | None]:
    if source.schema.classes:
        return (
            list(resolve_pairs(job.pair, source.schema.classes)) if job.task == "pairs" else [None]
        )
    if job.pair or job.task != "pairs":
        raise PocketlineError(
            f"The target {source.schema.label!r} is a real number, so it has no classes for pair "
            "or task to choose. Leave them out, or add data.target=classes."
        )
    return [None]


def _shared_settings(
    job: Settings, source: Source, pair: Pair | None, seed: int, train_size: int | None
) -> dict[str, Any]:
    keys = ["data", "features", "transform", "standardize", "validation", "task", "repeats"]
    keys += ["deskew", "augment"] if source.schema.side else []
    shared = {key: getattr(job, key) for key in keys} | {"train_size": train_size, "seed": seed}
    if source.schema.classes:
        shared["pair"] = pair.label(source.schema.classes) if pair else "all"
    return shared


def _check(unit: Unit, run: Run) -> None:
    """Refuse, before any training, a run that cannot work or is past a limit."""
    job, schema, learner = unit.job, unit.source.schema, run.learner
    if not schema.classes and not getattr(learner, "FITS_REAL_TARGETS", False):
        raise PocketlineError(
            f"The target {schema.label!r} is a real number, and model={run.model} needs classes. "
            "Use model=regression; or, if its values are class labels, data.target=classes."
        )
    pixels = schema.side and job.features["name"] == "raw" and job.transform["name"] == "none"
    if getattr(learner, "NEEDS_PIXELS", False) and (not pixels or job.standardize):
        raise PocketlineError(
            f"model={run.model} reads the images themselves. "
            "Use it on images, with features=raw transform=none standardize=false."
        )
    if not len(unit.classes) <= (unit.train_size or unit.available) <= unit.available:
        raise PocketlineError(
            f"{run.name} has {unit.available:,} training rows in {len(unit.classes)} classes, and "
            f"needs a row of each. Choose a train_size between these numbers, or more data."
        )
    rows = max(unit.rows, unit.source.held_out_rows)
    if unit.width > MAX_WIDTH or rows * unit.width > MAX_VALUES:
        raise PocketlineError(
            f"{run.name} would hold {rows:,} rows of {unit.width:,} features. The limits "
            f"are {MAX_WIDTH:,} features and {MAX_VALUES:,} values. Lower transform.degree, "
            "transform.components, augment or train_size."
        )
    iterations = run.budget.iterations_for(unit.rows)
    if hasattr(learner, "learn") and (
        iterations > MAX_ITERATIONS or iterations * job.repeats > MAX_POINTS
    ):
        raise PocketlineError(
            f"{run.name} would take {iterations:,} iterations, {job.repeats:,} times. The limits "
            f"are {MAX_ITERATIONS:,} iterations, and {MAX_POINTS:,} over all repeats. "
            "Lower iterations, epochs or repeats."
        )
    if hasattr(learner, "check"):
        learner.check(features=unit.width, rows=unit.rows)
