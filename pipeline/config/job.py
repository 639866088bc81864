"""One job: its settings, checked once, with a list wherever it has a grid.

Their defaults and meanings are in `conf/`.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, TypeVar

from annotated_types import Ge, Interval, Len
from pydantic import BaseModel, BeforeValidator, StrictInt

from pipeline.analysis.records import OUR_TAGS
from pipeline.analysis.results import Published
from pipeline.code.codebase import Codebase
from pipeline.config import checking, groups
from pipeline.config.components import Component, components
from pipeline.datasets.contract import Loader
from pipeline.errors import PocketlineError
from pipeline.features.extraction import Features
from pipeline.learners.contract import Linear, Nonlinear, Readout
from pipeline.learners.walking import Init, Pick
from pipeline.storage.options import Options
from pipeline.tasks.pairs import resolve_pairs
from pipeline.tasks.training import Metric
from pipeline.transforms.contract import Transform

MAX_ITERATIONS = 20_000_000
WALK = ("pick", "init", "readout")
"""These are defaults for the models' options of the same names."""
AUTO_FEATURES = "auto"
"""Stands for `textbook`, which the plan replaces by `raw` where the rows are not images."""

T = TypeVar("T")
Grid = Annotated[list[T], Len(1), BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
Text = Annotated[str, BeforeValidator(str)]
Count = Annotated[int, Interval(ge=0, le=MAX_ITERATIONS)]
Format = Literal["png", "pdf", "svg"]


class Plots(BaseModel):
    model_config = checking.STRICT
    gallery: bool | Literal["auto"]
    replay: Annotated[int, Interval(ge=0, le=200)]
    formats: Grid[Format]


class Tracking(BaseModel):
    model_config = checking.STRICT
    experiment: Annotated[Text, Len(1, 200)]
    log_model: bool
    tags: dict[Text, Annotated[Text, Len(0, 5000)]]
    note: Annotated[Text, Len(0, 5000)] | None


class Config(BaseModel):
    model_config = checking.STRICT
    data: Options
    features: Options
    transform: Options
    model: Annotated[dict[str, Options], Len(1)]
    metrics: dict[str, str]
    task: Grid[Literal["pairs", "ovo", "ovr"]]
    pair: Grid[Text] | None
    iterations: Grid[Count]
    epochs: Grid[Count | None]
    seed: Grid[Annotated[int, Interval(ge=0, lt=2**32)]]
    repeats: Grid[Annotated[int, Interval(ge=1, le=100_000)]]
    pick: Grid[Pick]
    init: Grid[Init]
    readout: Grid[Readout]
    standardize: Grid[bool]
    deskew: Grid[bool]
    augment: Grid[Annotated[int, Interval(ge=0, le=50)]]
    validation: Grid[Annotated[float, Interval(ge=0, lt=1)]]
    folds: Grid[Annotated[StrictInt, Ge(0)] | Literal["loo"]]
    select: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
    train_size: Grid[Annotated[int, Ge(2)] | None]
    separability: bool
    published: Published
    plots: Plots
    tracking: Tracking
    force: bool
    dry_run: bool


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    data: list[Component[Loader]]
    features: list[Component[Features]]
    transform: list[Component[Transform]]
    model: list[Component[Linear | Nonlinear]]
    metrics: dict[str, Component[Metric]]
    typed: frozenset[str]
    """The keys that the command line set."""

    @property
    def axes(self) -> dict[str, list]:
        """The values of each setting but `pair`, which depends on the data."""
        keys = "deskew augment validation standardize task repeats folds seed train_size"
        lists = {key: getattr(self.config, key) for key in [*keys.split(), "iterations", "epochs"]}
        return lists | {
            key: getattr(self, key) for key in ("data", "features", "transform", "model")
        }

    @property
    def components(self) -> list[Component]:
        return [*self.data, *self.features, *self.transform, *self.model, *self.metrics.values()]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def changed(self, **values: object) -> "Job":
        return replace(self, config=self.config.model_copy(update=values))


def check(raw: Options, typed: Collection[str], codebase: Codebase) -> Job:
    """A job, or one message about the first setting that is wrong."""
    config = checking.validate(Config, raw)
    walk = {key: getattr(config, key) for key in WALK}

    def chosen(group: groups.Group[T]) -> list[Component[T]]:
        entry = dict(getattr(config, group.name))
        if not isinstance(name := entry.pop("name", None), str):
            raise PocketlineError(f"The {group.name} choice has no name. Add `name:` to its YAML.")
        if group.name == "features" and name == AUTO_FEATURES:
            name = "textbook"
        return components(group, name, entry, {}, codebase)

    job = Job(
        config,
        chosen(groups.DATA),
        chosen(groups.FEATURES),
        chosen(groups.TRANSFORM),
        [
            c
            for n, e in config.model.items()
            for c in components(groups.MODEL, n, e, walk, codebase)
        ],
        {name: _metric(name, target, codebase) for name, target in config.metrics.items()},
        frozenset(typed),
    )
    if "iterations" in typed and "epochs" not in typed:  # the command line beats a preset's epochs
        job = job.changed(epochs=[None])
    for data in job.data:
        if data.part.classes:
            resolve_pairs(config.pair, list(data.part.classes))
    _check_choosing(config)
    if taken := [
        tag for tag in config.tracking.tags if tag in OUR_TAGS or tag.startswith("mlflow.")
    ]:
        raise PocketlineError(
            f"The tag {taken[0]} is set by Pocketline itself. Choose another name."
        )
    return job


def _metric(name: str, target: str, codebase: Codebase) -> Component[Metric]:
    taken = ("E", "errors", "rows", "cross_entropy", "precision", "recall", "roc_auc")
    if name in taken or not re.fullmatch(r"\w{1,100}", name, re.ASCII):
        raise PocketlineError(
            f"A metric cannot be called {name!r}. Use letters, digits and _, and none of: "
            f"{', '.join(taken)}."
        )
    if not callable(function := codebase.find(target)):
        raise PocketlineError(f"metrics.{name}={target} is no function. Name one of (y, signal).")
    code = partial(codebase.code, target)
    return Component(name, target, {}, function, code, {}, {}, frozenset())


def _check_choosing(config: Config) -> None:
    if 1 in config.folds:
        raise PocketlineError("folds=1 leaves nothing to train on. Use at least 2, or folds=loo.")
    able = ["model", "features", "transform", "standardize", "deskew", "augment", "iterations"]
    able += ["epochs", *WALK]
    for key in config.select:
        if key.partition(".")[0] not in able:
            raise PocketlineError(
                f"select cannot choose {key}. Give a key as you would type it, such as "
                f"model.regression.ridge, or one of: {', '.join(able)}."
            )
    if config.select and not (all(config.folds) or all(config.validation)):
        raise PocketlineError("select needs rows to choose by. Add folds=10, or validation=0.2.")
