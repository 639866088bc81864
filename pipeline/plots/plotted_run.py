"""`PlottedRun`: all that the pictures of one finished run are made from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.datasets.dataset import Rows
from pipeline.models.model import Model
from pipeline.plots.titles import run_title
from pipeline.results.run_result import RunResult
from pipeline.results.selection import Selection
from pipeline.storage.arrays import Arrays
from pipeline.system.caching import cached_property


@dataclass(frozen=True, kw_only=True)
class TrainingRows:
    """The rows that the run's first seed trained on. A run's folder does not hold them."""

    all_features: np.ndarray
    """Those of the data set's whole training split, which many runs share."""
    positions: np.ndarray
    """Where the run's own rows are in `all_features`."""
    labels: np.ndarray
    """For each of the `positions`, its place in the model's classes, or its real target."""
    feature_names: list[str]
    extent: list[list[float]]
    """The least and the greatest value of each of the first two of `all_features`."""


@dataclass(frozen=True, kw_only=True)
class PlottedRun:
    """A run's `result` and `model`, and the little else that its pictures need."""

    result: RunResult
    model: Model
    """The first seed's. A picture of it gives its own errors, and not the medians."""
    spec: RunSpec
    selection: Selection | None
    extra_figures: dict[str, float]
    """Those that are stored with the pictures, such as the optimum, and so not in `result` yet."""
    training_rows: TrainingRows
    inputs: Callable[[str], Rows]
    """Returns the "train" or "test" split as it was before its features were extracted."""
    wants_gallery: bool
    replay_frames: int

    @property
    def is_classification(self) -> bool:
        return bool(self.model.classes)

    @property
    def is_binary(self) -> bool:
        return self.spec.pair is not None

    @property
    def has_images(self) -> bool:
        return bool(self.model.schema.side)

    @property
    def has_two_features(self) -> bool:
        return self.training_rows.all_features.shape[1] == 2

    @property
    def seed_count(self) -> int:
        return len(self.seed_figures["E_in"])

    @cached_property
    def title(self) -> str:
        return run_title(self.result.params, list(self.spec.model.options))

    @property
    def seed_prefix(self) -> str:
        """The words that tell whose model a picture shows, if the run has several seeds."""
        if self.seed_count == 1:
            return ""
        return f"Seed {self.seed_figures['seed'][0]:.0f}. "

    @cached_property
    def figures(self) -> dict[str, float]:
        return self.result.record["figures"] | self.extra_figures

    @cached_property
    def seed_figures(self) -> Arrays:
        """Each seed's final figures. With one seed they are the ends of its curves."""
        stored = self.result.seed_figures
        if stored:
            return stored
        return {name: curve[-1:] for name, curve in self.trace.items()}

    # The result reads a file each time that it is asked, and several pictures need these.

    @cached_property
    def trace(self) -> Arrays:
        return self.result.trace

    @cached_property
    def answers(self) -> Arrays:
        return self.result.answers

    @cached_property
    def snapshots(self) -> Arrays:
        return self.result.snapshots
