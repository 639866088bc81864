"""One run's settings: a single value for each."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

from pipeline.config.components import Component
from pipeline.config.targets import TARGET, nested
from pipeline.datasets.contract import Loader
from pipeline.features.extraction import Features
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.storage import digests
from pipeline.tasks.training import Metric
from pipeline.tasks.validation import Folds
from pipeline.transforms.contract import Transform


@dataclass(frozen=True, eq=False)
class Settings:
    """In the order in which a grid runs through them. None marks one that plays no part."""

    data: Component[Loader]
    features: Component[Features]
    deskew: bool | None
    augment: int | None
    validation: float
    transform: Component[Transform]
    standardize: bool
    task: Literal["pairs", "ovo", "ovr"]
    repeats: int
    folds: Folds
    pair: str | None
    seed: int | None
    train_size: int | None
    model: Component[Linear | Nonlinear]
    iterations: int | None
    epochs: int | None
    metrics: Mapping[str, Component[Metric]]

    @property
    def seeds(self) -> range:
        return range(self.seed or 0, (self.seed or 0) + self.repeats)

    @property
    def data_follows_seed(self) -> bool:
        return self.data.options.get("seed", 0) is None

    @cached_property
    def flat(self) -> dict[str, object]:
        """By the keys that one types, such as `model.pla.margin`."""
        return self._flat(ignored=False)

    @property
    def flat_as_asked(self) -> dict[str, object]:
        return self._flat(ignored=True)

    @property
    def parts(self) -> list[Component]:
        """The components that act on the data's rows."""
        return [self.features, self.transform, self.model, *self.metrics.values()]

    @property
    def components(self) -> dict[str, Component]:
        """By the key under which their options are."""
        groups: dict[str, Component] = {
            "data": self.data,
            "features": self.features,
            "transform": self.transform,
        }
        return {**groups, f"model.{self.model.name}": self.model}

    def _flat(self, ignored: bool) -> dict[str, object]:
        flat: dict[str, object] = {}
        for key, value in ((f.name, getattr(self, f.name)) for f in fields(self)):
            if isinstance(value, Component):
                flat[key] = value.name
                path = f"model.{value.name}" if key == "model" else key
                flat |= _flatten(path, value.asked if ignored else value.options)
            elif key == "metrics":
                flat |= {f"metrics.{name}": metric.target for name, metric in value.items()}
            else:
                flat[key] = value
        return flat


def _flatten(path: str, value: object) -> dict[str, object]:
    """A list that names code is known by those names and a digest."""
    if isinstance(value, Mapping):
        inner = (_flatten(f"{path}.{key}", each) for key, each in value.items())
        return {key: leaf for some in inner for key, leaf in some.items()}
    if names := [target.rpartition(".")[2] for target in nested(value)]:
        return {f"{path}.{TARGET}": f"{'+'.join(names)}-{digests.of(value)[:6]}"}
    return {path: value}
