"""From a job, which has lists of values, to a `RunSpec` for each combination of them."""

import math
from collections.abc import Iterator

from pipeline.components import groups
from pipeline.components.component import Component
from pipeline.components.resolving import components_of
from pipeline.config.job import Job
from pipeline.config.pairs import Pair, resolve_pairs
from pipeline.config.spec import ALL_CLASSES, RunSpec, follows_seed
from pipeline.datasets.dataset import Schema
from pipeline.datasets.loader import Loader
from pipeline.errors import PocketlineError
from pipeline.stages.inputs import Inputs

MAX_RUNS = 20_000
MAX_CANDIDATES = 200_000
MOST_CLASSES_UNASKED = 30
"""With more classes, all their pairs are run only if `pair=all` asks for them."""


def expand(job: Job, inputs: Inputs, already: int = 0) -> list[RunSpec]:
    """Return the job's specs. `already` is the number that the command's earlier jobs had."""
    _refuse_large_grid(job, job.size)
    specs: list[RunSpec] = []
    for data in job.grid["data"]:
        schema = inputs.data(data, data_seeds(job, data)[0]).schema
        pairs = _pairs(job, schema)
        values = {**job.grid, "data": [data], "pair": pairs}
        if job.has_automatic_features and not schema.side:
            values["features"] = components_of(groups.FEATURES, "raw", {})

        tasks = job.grid["task"]
        per_task_and_pair = job.size // len(job.grid["data"]) // len(tasks)
        count = per_task_and_pair * sum(_suits(task, pair) for task in tasks for pair in pairs)
        _refuse_large_grid(job, already + len(specs) + count)
        specs += _suitable(RunSpec.combinations(values))
    return specs


def data_seeds(job: Job, data: Component[Loader]) -> list[int | None]:
    """Return the seeds with which the job's runs draw this data; [None] if it follows no seed."""
    return job.grid["seed"] if follows_seed(data) else [None]


def without_unused(spec: RunSpec, schema: Schema) -> RunSpec:
    """Return the spec with None for each setting that can change nothing.

    Specs that differ only in such settings then have one fingerprint, and make one run.
    """
    learner = spec.learner
    values: dict[str, object] = {}
    has_random_folds = spec.folds not in (0, "loo")
    if not (learner.uses_seed or spec.rows_depend_on_seed or has_random_folds):
        values |= {"seed": None, "repeats": 1}
    if spec.budget.epochs is not None:
        values["iterations"] = None
    if not learner.iterative:
        values |= {"iterations": None, "epochs": None}
    if not schema.side:
        if spec.extraction.deskew or spec.extraction.augment:
            return spec  # the features stage says that these need images
        values |= {"deskew": None, "augment": None}
    return spec.with_values(**values)


def too_many(count: int, what: str, limit: int) -> PocketlineError:
    """Return the refusal of a command that asks for too many runs or candidates."""
    return PocketlineError(
        f"That is {count:,} {what}, and the limit for one command is {limit:,}. "
        "Split the sweep, or use repeats=N in place of a list of seeds."
    )


def _pairs(job: Job, schema: Schema) -> list[Pair | str | None]:
    """Return the values of `pair` that any of the job's tasks takes."""
    classes = schema.classes
    tasks = set(job.grid["task"])
    wanted = job.config.pair
    if not classes:
        if wanted or tasks != {"pairs"}:
            raise PocketlineError(
                f"The target {schema.label!r} is a real number, so it has no classes for pair or "
                "task to choose. Leave them out, of conf/config.yaml too, or add "
                "data.target=classes."
            )
        return [None]
    if "pairs" not in tasks:
        return [ALL_CLASSES]
    if wanted is None and len(classes) > MOST_CLASSES_UNASKED:
        raise PocketlineError(
            f"{schema.label!r} has {len(classes):,} classes, and so "
            f"{math.comb(len(classes), 2):,} pairs to train each model on. Add task=ovr or "
            f"task=ovo for one run over all classes, {Pair.of(0, 1, classes).as_typed} for one "
            "pair, or pair=all if you want them all."
        )
    return [*resolve_pairs(wanted, classes), ALL_CLASSES]


def _suits(task: str, pair: Pair | str | None) -> bool:
    """Return whether a task goes with a pair. Only `ovo` and `ovr` take all the classes."""
    return (task == "pairs") != (pair == ALL_CLASSES)


def _suitable(specs: Iterator[RunSpec]) -> Iterator[RunSpec]:
    return (spec for spec in specs if _suits(spec.sample.task, spec.sample.pair))


def _refuse_large_grid(job: Job, count: int) -> None:
    if job.config.select and count > MAX_CANDIDATES:
        raise too_many(count, "candidates", MAX_CANDIDATES)
    if not job.config.select and count > MAX_RUNS:
        raise too_many(count, "runs", MAX_RUNS)
