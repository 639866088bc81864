"""`Job`: one composed config, checked, with a list of values for each setting of a `RunSpec`."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from annotated_types import Interval, Len
from pydantic import BaseModel, BeforeValidator, create_model

from pipeline.code.options import Options
from pipeline.components import groups, validation
from pipeline.components.component import Component
from pipeline.components.resolving import components_of, metric_component
from pipeline.config.pairs import resolve_pairs
from pipeline.config.spec import NONE_IF_UNUSED, SELECTABLE, RunSpec, settings_marked
from pipeline.errors import PocketlineError
from pipeline.training.learner import Readout
from pipeline.training.metrics import RESERVED_NAMES
from pipeline.training.rule_walk import Init, Pick

RULE_DEFAULTS = ("pick", "init", "readout")
"""These settings are defaults for the models' options of the same names."""
AUTO_FEATURES = "auto"
"""Stands for `textbook` where the rows are images, and otherwise for `raw`."""

T = TypeVar("T")


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


Grid = Annotated[list[T], Len(1), BeforeValidator(_as_list)]
Text = Annotated[str, BeforeValidator(str)]
Published = dict[str, dict[Literal["E_in", "E_out"], float]]


class Plots(BaseModel):
    model_config = validation.STRICT
    gallery: bool | Literal["auto"]
    replay: Annotated[int, Interval(ge=0, le=200)]
    formats: Grid[Literal["png", "pdf", "svg"]]


class Tracking(BaseModel):
    model_config = validation.STRICT
    experiment: Annotated[Text, Len(1, 200)]
    log_model: bool
    tags: dict[Text, Annotated[Text, Len(0, 5000)]]
    note: Annotated[Text, Len(0, 5000)] | None


class Config(BaseModel):
    """The keys of conf/ that are not plain settings of a `RunSpec`, which are added to these."""

    model_config = validation.STRICT

    # These are looked up, in the code or in the data, before they go into a spec.
    data: Options
    features: Options
    transform: Options
    model: Annotated[dict[str, Options], Len(1)]
    metrics: dict[str, str]
    pair: Grid[Text] | None
    pick: Grid[Pick]
    init: Grid[Init]
    readout: Grid[Readout]

    # These say what to do with the runs.
    select: Annotated[list[str], BeforeValidator(_as_list)]
    separability: bool
    published: Published
    plots: Plots
    tracking: Tracking
    force: bool
    dry_run: bool


@dataclass(frozen=True, eq=False)
class Job:
    raw: Options
    """What Hydra composed."""
    typed: frozenset[str]
    """The keys that the command line set."""
    config: Config
    grid: Mapping[str, list[Any]]
    """The values of each setting of a `RunSpec`; but for `pair`, whose values need the data."""

    @property
    def has_automatic_features(self) -> bool:
        return self.config.features["name"] == AUTO_FEATURES

    @property
    def size(self) -> int:
        """The number of combinations of its values, for one pair."""
        return math.prod(len(values) for values in self.grid.values())

    @property
    def has_held_out_rows(self) -> bool:
        """Whether every run of it has an E_cv, or every run an E_val."""
        return all(self.grid["folds"]) or all(self.grid["validation"])


def check(raw: Options, typed: Collection[str]) -> Job:
    """Return the job of a composed config, or raise one message about its first wrong setting."""
    config = validation.validate(_config_model(), raw)
    values = {name: getattr(config, name) for name in _plain_settings()}
    for name in settings_marked(NONE_IF_UNUSED):
        if None in values[name]:
            raise validation.missing(name)
    if "iterations" in typed and "epochs" not in typed:
        values["epochs"] = [None]  # the command line beats a preset's epochs

    rule_defaults = {name: getattr(config, name) for name in RULE_DEFAULTS}
    values["data"] = _chosen(groups.DATA, config.data)
    values["features"] = _chosen(groups.FEATURES, config.features)
    values["transform"] = _chosen(groups.TRANSFORM, config.transform)
    values["model"] = [
        component
        for name, entry in config.model.items()
        for component in components_of(groups.MODEL, name, entry, rule_defaults)
    ]
    values["metrics"] = [{name: _metric(name, target) for name, target in config.metrics.items()}]
    job = Job(raw, frozenset(typed), config, values)

    for data in values["data"]:
        if data.part.classes:  # a slip in `pair` need not wait for a download
            resolve_pairs(config.pair, list(data.part.classes))
    _check_choosing(job)
    return job


@cache
def _plain_settings() -> dict[str, object]:
    """Return the types of the settings whose values go into a spec just as they are written."""
    types = RunSpec.setting_types()
    return {name: types[name] for name in types if name not in Config.model_fields}


@cache
def _config_model() -> type[Config]:
    """Return `Config` with a field for each plain setting, which takes one value or a list."""
    fields: dict[str, Any] = {
        name: (Grid[annotation], ...)  # type: ignore[valid-type]
        for name, annotation in _plain_settings().items()
    }
    return create_model("Config", __base__=Config, **fields)


def _chosen(group: groups.Group[T], entry: Options) -> list[Component[T]]:
    """Return the components of the data, features or transform that an entry chooses."""
    options = dict(entry)
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise PocketlineError(f"The {group.name} choice has no name. Add `name:` to its YAML.")
    if group is groups.FEATURES and name == AUTO_FEATURES:
        name = "textbook"
    return components_of(group, name, options)


def _metric(name: str, target: str) -> Component:
    if name in RESERVED_NAMES or not re.fullmatch(r"\w{1,100}", name, re.ASCII):
        raise PocketlineError(
            f"A metric cannot be called {name!r}. Use letters, digits and _, and none of: "
            f"{', '.join(RESERVED_NAMES)}."
        )
    return metric_component(name, target)


def _check_choosing(job: Job) -> None:
    if 1 in job.grid["folds"]:
        raise PocketlineError("folds=1 leaves nothing to train on. Use at least 2, or folds=loo.")
    selectable = [*settings_marked(SELECTABLE), *RULE_DEFAULTS]
    for key in job.config.select:
        if key.partition(".")[0] not in selectable:
            raise PocketlineError(
                f"select cannot choose {key}. Give a key as you would type it, such as "
                f"model.regression.ridge, or one of: {', '.join(selectable)}."
            )
    if job.config.select and not job.has_held_out_rows:
        raise PocketlineError("select needs rows to choose by. Add folds=10, or validation=0.2.")
