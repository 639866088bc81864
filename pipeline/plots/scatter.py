"""A scatter plot of two classes' training rows, on which boundary.png and features.png build."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes

from pipeline.analysis.confusion import most_confused
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.scales import Limits, round_limits
from pipeline.plots.sheet import Sheet
from pipeline.plots.style import BLUE, ORANGE, caption, new_axes, shorten
from pipeline.plots.thinning import thin_rows

CLASS_COLOURS = (BLUE, ORANGE)


@dataclass(frozen=True, kw_only=True)
class Plane:
    """The two axes of a scatter plot."""

    x_label: str
    y_label: str
    x_limits: Limits
    y_limits: Limits


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """Points of two classes in a plane."""

    plane: Plane
    points: np.ndarray
    labels: np.ndarray
    """0 for the first class, 1 for the second."""
    class_names: list[str]


class ShownRows:
    """Training rows of the run's two classes, or of the two that it confuses most."""

    def __init__(self, run: PlottedRun) -> None:
        classes = (0, 1)
        if not run.is_binary:
            classes = most_confused(run.answers, len(run.model.classes))[0][:2]
        self.first_class, self.second_class = classes

        training = run.training_rows
        is_second = training.labels == self.second_class
        of_pair = np.flatnonzero((training.labels == self.first_class) | is_second)
        shown = thin_rows(of_pair)
        self.positions = training.positions[shown]
        self.thinning_note = ""
        if len(shown) < len(of_pair):
            self.thinning_note = f"; {len(shown):,} of {len(of_pair):,} rows"
        self._labels = is_second[shown].astype(int)
        self._run = run

    @property
    def features(self) -> np.ndarray:
        return self._run.training_rows.all_features[self.positions]

    def scatter_at(self, points: np.ndarray, plane: Plane) -> Scatter:
        """Return a scatter plot with the rows at these points."""
        classes = self._run.model.classes
        names = [classes[self.first_class], classes[self.second_class]]
        return Scatter(plane=plane, points=points, labels=self._labels, class_names=names)

    def scatter_of_features(self) -> Scatter:
        """Return a scatter plot of the rows' two features."""
        training = self._run.training_rows
        names = training.feature_names if training.feature_names else ["feature 1", "feature 2"]
        # The whole data set's extent, so that every pair is drawn on the same axes.
        plane = Plane(
            x_label=names[0],
            y_label=names[1],
            x_limits=round_limits(*training.extent[0]),
            y_limits=round_limits(*training.extent[1]),
        )
        return self.scatter_at(self._run.model.preparation.filled(self.features), plane)


@lru_cache(maxsize=32)
def sheet_for(plane: Plane) -> Sheet:
    """Return the sheet that has these axes."""
    ax = new_axes(plane.x_label, plane.y_label)
    ax.set(xlim=plane.x_limits, ylim=plane.y_limits)
    return Sheet(ax)


def draw_points(ax: Axes, scatter: Scatter) -> None:
    """Draw the first class as circles and the second as crosses, with a legend at the top right."""
    names = [shorten(name, 12) for name in scatter.class_names]
    second_entry_width = 0.057 + 0.021 * len(names[1])
    legend_ends = (0.96 - second_entry_width, 0.96)
    for label, colour in enumerate(CLASS_COLOURS):
        x, y = scatter.points[scatter.labels == label].T
        if label == 0:
            ax.plot(x, y, "o", color=colour, markersize=4.5, mew=0.9, markerfacecolor="none")
        else:
            ax.plot(x, y, "x", color=colour, markersize=4.5, mew=0.9)
        entry = f"{'○×'[label]} {names[label]}"
        caption(ax, legend_ends[label], 0.945, entry, align="right", color=colour, size=14)
