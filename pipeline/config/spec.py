"""`RunSpec`: all the settings of one run, nested in the order of the stages.

To add a setting, give it a field here and a default in `conf/config.yaml`, and then use it. Its
annotation checks its values, and takes the marks below: a new setting needs `Off`. The grid,
MLflow's params, the caches' keys, the run's fingerprint, DVC's dependencies and the labels in
`compare` are all derived from these fields, so none of them can leave it out.

Put the field in the earliest section whose work it changes: runs share the work of a section
whenever they agree on it and on all the sections before it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, Self, get_type_hints

from annotated_types import Ge, Interval
from pydantic import StrictInt

from pipeline.components.component import Component
from pipeline.config.pairs import Pair
from pipeline.datasets.loader import Loader
from pipeline.features.extraction import Features
from pipeline.storage import digests
from pipeline.training.budget import Budget
from pipeline.training.learner import Learner
from pipeline.training.metrics import UsersMetric
from pipeline.transforms.transform import Transform

MAX_ITERATIONS = 20_000_000

SELECTABLE = "`select` may choose it"
"""Marks a setting that changes how a model is made, and not what it is judged on."""
NONE_IF_UNUSED = "None where it has no effect"
"""Marks a setting for which None is not a value that a user can give."""


@dataclass(frozen=True)
class Off:
    """Marks the value that switches a setting off. A stored run that lacks the setting had it."""

    value: object


Count = Annotated[int, Interval(ge=0, le=MAX_ITERATIONS)]
Copies = Annotated[int, Interval(ge=0, le=50)]
ALL_CLASSES: Literal["all"] = "all"
"""The `pair` of a run over all the classes."""
_LISTED_BEFORE = {"pair": ("repeats", "folds"), "train_size": ("seed",)}
"""Where a run's name departs from the order of the fields. Users' stored runs are named so."""


class Section:
    """A frozen dataclass whose fields are settings, or further sections."""

    @cached_property
    def by_name(self) -> dict[str, object]:
        """Each setting within it, as the object that its field holds."""
        values: dict[str, object] = {}
        for name in _annotations(type(self)):
            value = getattr(self, name)
            values |= value.by_name if isinstance(value, Section) else {name: value}
        return values

    @cached_property
    def settings(self) -> dict[str, object]:
        """Its plain values, by the keys that one types, such as `model.pla.margin`."""
        return self._settings_of_fields()

    def _settings_of_fields(self) -> dict[str, object]:
        settings: dict[str, object] = {}
        for name in _annotations(type(self)):
            settings |= _as_settings(name, getattr(self, name))
        return settings

    @cached_property
    def digest(self) -> str:
        """A digest of its settings, and of the code and the files that they name."""
        return digests.of(
            [digest_of_value(getattr(self, name)) for name in _annotations(type(self))]
        )

    def with_values(self, **values: object) -> Self:
        """Return a copy in which these settings, wherever they are nested, have other values."""
        changes: dict[str, object] = {}
        for name in _annotations(type(self)):
            value = getattr(self, name)
            if isinstance(value, Section) and not values.keys().isdisjoint(value.by_name):
                changes[name] = value.with_values(**values)
            elif name in values:
                changes[name] = values[name]
        return replace(self, **changes) if changes else self  # type: ignore[type-var]

    @classmethod
    def setting_types(cls) -> dict[str, object]:
        """Return the annotation of each setting within it."""
        types: dict[str, object] = {}
        for name, annotation in _annotations(cls).items():
            types |= annotation.setting_types() if _is_section(annotation) else {name: annotation}
        return types

    @classmethod
    def combinations(cls, values: Mapping[str, Sequence[object]]) -> Iterator[Self]:
        """Yield one for each combination of the settings' values. The last varies fastest."""
        axes = [
            list(annotation.combinations(values)) if _is_section(annotation) else values[name]
            for name, annotation in _annotations(cls).items()
        ]
        return (cls(*combination) for combination in product(*axes))


@dataclass(frozen=True, eq=False)
class ExtractionSpec(Section):
    """How the features stage turns a data set's rows into features."""

    features: Annotated[Component[Features], SELECTABLE]
    deskew: Annotated[bool | None, SELECTABLE, NONE_IF_UNUSED, Off(False)]
    augment: Annotated[Copies | None, SELECTABLE, NONE_IF_UNUSED, Off(0)]
    validation: Annotated[float, Interval(ge=0, lt=1), Off(0)]


@dataclass(frozen=True, eq=False)
class SampleSpec(Section):
    """Which of those rows a run trains on, and how they are prepared for its learner."""

    transform: Annotated[Component[Transform], SELECTABLE]
    standardize: Annotated[bool, SELECTABLE, Off(False)]
    task: Literal["pairs", "ovo", "ovr"]
    pair: Annotated[Pair | Literal["all"] | None, Off(None)]
    """None for a real target."""
    train_size: Annotated[Annotated[int, Ge(2)] | None, Off(None)]


@dataclass(frozen=True, eq=False)
class SeedsSpec(Section):
    seed: Annotated[Annotated[int, Interval(ge=0, lt=2**32)] | None, NONE_IF_UNUSED]
    repeats: Annotated[int, Interval(ge=1, le=100_000)]

    @property
    def first(self) -> int:
        return self.seed or 0

    @property
    def all(self) -> range:
        return range(self.first, self.first + self.repeats)


@dataclass(frozen=True, eq=False)
class BudgetSpec(Section):
    iterations: Annotated[Count | None, SELECTABLE, NONE_IF_UNUSED]
    epochs: Annotated[Count | None, SELECTABLE, Off(None)]

    def for_learner(self, learner: Learner) -> Budget:
        """Return the budget. Each iteration of a full-batch learner is an epoch already."""
        if self.epochs is None:
            return Budget(self.iterations or 0, in_epochs=False)
        return Budget(self.epochs, in_epochs=not learner.full_batch)


@dataclass(frozen=True, eq=False)
class RunSpec(Section):
    data: Component[Loader]
    extraction: ExtractionSpec
    sample: SampleSpec
    seeds: SeedsSpec
    folds: Annotated[Annotated[StrictInt, Ge(0)] | Literal["loo"], Off(0)]
    model: Annotated[Component[Learner], SELECTABLE]
    budget: BudgetSpec
    metrics: Mapping[str, Component[UsersMetric]]

    def key(self, *, through: str | None = None, without: str | None = None) -> tuple[str, ...]:
        """Return a key that is equal for specs that agree on these of the fields above.

        `key(through="sample")` covers `data`, `extraction` and `sample`.
        `key(without="budget")` covers all but `budget`.
        """
        names = fields_through(through) if through else _annotations(RunSpec)
        return tuple(self._digests[name] for name in names if name != without)

    @cached_property
    def settings(self) -> dict[str, object]:
        """Its plain values, in the order in which the names and labels of runs list them."""
        settings = self._settings_of_fields()
        ordered = {}
        for key, value in settings.items():
            for earlier in _LISTED_BEFORE.get(key, ()):
                ordered[earlier] = settings[earlier]
            ordered[key] = value
        return ordered

    @property
    def learner(self) -> Learner:
        return self.model.part

    @property
    def pair(self) -> Pair | None:
        """The two classes of a binary run."""
        return self.sample.pair if isinstance(self.sample.pair, Pair) else None

    @property
    def data_seed(self) -> int | None:
        """The seed with which the stored data is drawn, if the data follows the run's seed."""
        return self.seeds.first if follows_seed(self.data) else None

    @property
    def rows_depend_on_seed(self) -> bool:
        """Whether each seed has prepared rows of its own."""
        is_drawn = self.sample.train_size is not None or follows_seed(self.data)
        return is_drawn or self.sample.transform.part.random

    @property
    def components(self) -> list[Component]:
        """Its data, features, transform and model, and the user's metrics."""
        chosen = [value for value in self.by_name.values() if isinstance(value, Component)]
        return [*chosen, *self.metrics.values()]

    @cached_property
    def _digests(self) -> dict[str, str]:
        each = {name: digest_of_value(getattr(self, name)) for name in _annotations(RunSpec)}
        return each | {"data": f"{self.data.digest} {self.data_seed}"}


def follows_seed(data: Component[Loader]) -> bool:
    """Return whether each of a run's seeds gets its own draw, or split, of this data."""
    return "seed" in data.options and data.options["seed"] is None


def fields_through(last: str) -> tuple[str, ...]:
    """Return the names of the fields of `RunSpec`, up to and including `last`."""
    names = tuple(_annotations(RunSpec))
    return names[: names.index(last) + 1]


def settings_through(last: str) -> list[str]:
    """Return the names of the settings within those fields."""
    names: list[str] = []
    for name in fields_through(last):
        annotation = _annotations(RunSpec)[name]
        names += annotation.setting_types() if _is_section(annotation) else [name]
    return names


def settings_marked(mark: str) -> list[str]:
    """Return the names of the settings that are annotated `SELECTABLE`, or `NONE_IF_UNUSED`."""
    types = RunSpec.setting_types()
    return [name for name in types if mark in getattr(types[name], "__metadata__", ())]


def off_values() -> dict[str, object]:
    """Return the value that switches each setting off, for those that can be."""
    values = {}
    for name, annotation in RunSpec.setting_types().items():
        for mark in getattr(annotation, "__metadata__", ()):
            if isinstance(mark, Off):
                values[name] = mark.value
    return values


def _as_settings(name: str, value: object) -> dict[str, object]:
    if isinstance(value, Section | Component):
        return value.settings
    if isinstance(value, Mapping):
        return {component.key: component.target for component in value.values()}
    return {name: value.label if isinstance(value, Pair) else value}


def digest_of_value(value: object) -> str:
    """Return a text that is equal only for equal values of a setting."""
    if isinstance(value, Section | Component):
        return value.digest
    if isinstance(value, Mapping):
        return " ".join(sorted(component.digest for component in value.values()))
    return repr(value)


_ANNOTATIONS: dict[type, dict[str, Any]] = {}


def _annotations(section: type) -> dict[str, Any]:
    """Return the annotation of each field of a section's class."""
    if section not in _ANNOTATIONS:
        _ANNOTATIONS[section] = get_type_hints(section, include_extras=True)
    return _ANNOTATIONS[section]


def _is_section(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Section)
