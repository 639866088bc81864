"""boundary.png and the replay: two classes in a plane, and the region that a model gives each.

With two features the plane is theirs. With more, it is a projection whose y is the model's signal.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from contourpy import ContourGenerator, contour_generator
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from pipeline.plots.picture import Drawing, Picture
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.projection import project_across
from pipeline.plots.scales import Limits, round_up
from pipeline.plots.scatter import Plane, Scatter, ShownRows, draw_points, sheet_for
from pipeline.plots.style import BLUE, INK, ORANGE, heading, styled
from pipeline.system.blocks import by_blocks, by_slices
from pipeline.training.classes import signal_between, signal_count
from pipeline.training.predictors import LinearPredictor, Predictor

_GRID_SIDE = 160
"""A curved boundary is traced through a grid of so many points each way."""


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the first seed's final model."""
    e_in = run.seed_figures["E_in"][0]
    e_out = run.seed_figures["E_out"][0]
    weights = run.snapshots["weights"][-1] if run.snapshots else None
    boundary = _Boundary(run, ShownRows(run), run.model.predictor, weights)
    return boundary.drawing(f"E_in {e_in:.2%}, E_out {e_out:.2%}")


def gather_replay(run: PlottedRun) -> dict[int, Drawing]:
    """Return drawings of a linear model by their iterations, which are spaced geometrically."""
    iterations = run.snapshots["steps"]
    wanted = (np.geomspace(iterations[-1] + 1, 1, run.replay_frames) - 1).round()
    rows = ShownRows(run)
    frames = {}
    for snapshot in np.unique(np.searchsorted(iterations, wanted, "right") - 1):
        iteration = int(iterations[snapshot])
        weights = run.snapshots["weights"][snapshot]
        boundary = _Boundary(run, rows, LinearPredictor(weights), weights)
        frames[iteration] = boundary.drawing(f"Iteration {iteration:,}")
    return frames


@dataclass(frozen=True)
class _Boundary:
    """One model's boundary between the two classes that are shown."""

    run: PlottedRun
    rows: ShownRows
    predictor: Predictor
    weights: np.ndarray | None
    """The predictor's, if it is linear."""

    def drawing(self, detail: str) -> Drawing:
        run = self.run
        detail = run.seed_prefix + detail
        if run.has_two_features:
            scatter = self.rows.scatter_of_features()
            signal_grid = self._signal_over(scatter.plane)
        else:
            X = run.model.preparation(self.rows.features)
            scatter = self._projection(X)
            signal_grid = _signal_over_projection(scatter)
            detail += f"; a projection of {X.shape[1] - 1:,} features"
        detail += self.rows.thinning_note if run.is_binary else "; the most confused pair"
        return partial(draw, scatter, signal_grid, run.title, detail, is_logistic=_is_logistic(run))

    def _signal_over(self, plane: Plane) -> np.ndarray:
        """Return the signal on a grid over the two features. For a line, its corners will do."""
        is_line = self.weights is not None and self.run.model.preparation.is_affine
        side = 2 if is_line else _GRID_SIDE
        x, y = np.meshgrid(np.linspace(*plane.x_limits, side), np.linspace(*plane.y_limits, side))

        def signal_at(points: np.ndarray) -> np.ndarray:
            X = self.run.model.preparation.unchecked(points)
            # A transform need not be defined outside the rows.
            return self._signal(np.nan_to_num(X, posinf=0, neginf=0))

        return by_blocks(signal_at, np.column_stack([x.ravel(), y.ravel()])).reshape(side, side)

    def _projection(self, X: np.ndarray) -> Scatter:
        """Return the prepared rows with their signal as y, and their main direction as x."""
        if self.weights is None:
            w = np.zeros(X.shape[1])
            x_label = "main direction of the features"
            y_label = "signal"
        else:
            w = self._of_shown_pair(self.weights.T).astype(float)
            x_label = "main direction across w"
            y_label = "signal w·x"
        points = np.column_stack([project_across(X[:, 1:], w[1:]), self._signal(X)])
        plane = Plane(
            x_label=x_label,
            y_label=y_label,
            x_limits=_symmetric_limits(points[:, 0]),
            y_limits=_symmetric_limits(points[:, 1]),
        )
        return self.rows.scatter_at(points, plane)

    def _signal(self, X: np.ndarray) -> np.ndarray:
        """Return for each prepared row the signal of the first class against the second."""
        model = self.run.model
        width = signal_count(len(model.classes), model.predictor.voting)
        return by_slices(lambda rows: self._of_shown_pair(self.predictor.signals(rows)), X, width)

    def _of_shown_pair(self, signals: np.ndarray) -> np.ndarray:
        model = self.run.model
        pair = (self.rows.first_class, self.rows.second_class)
        return signal_between(signals, len(model.classes), model.predictor.voting, *pair)


def _symmetric_limits(values: np.ndarray) -> Limits:
    reach = round_up(1.02 * np.abs(values).max(), (1, 2, 3, 5))
    return Limits(-reach, reach)


def _signal_over_projection(scatter: Scatter) -> np.ndarray:
    """Return the signal at the corners of a projection. It is their y, unless all signals are 0."""
    if not scatter.points[:, 1].any():
        return np.zeros((2, 2))
    bottom, top = scatter.plane.y_limits
    return np.array([[bottom, bottom], [top, top]])


def _is_logistic(run: PlottedRun) -> bool:
    """Return whether the model's probability is the logistic function of its signal."""
    probability = run.spec.learner.probability
    if not run.is_binary or probability is None:
        return False
    return bool(np.isclose(probability(np.array([1.0]))[0], 1 / (1 + np.exp(-1))))


@styled
def draw(
    scatter: Scatter, signal_grid: np.ndarray, title: str, detail: str, *, is_logistic: bool = False
) -> Picture:
    """Draw the points on the regions where the signal is above and below 0.

    `signal_grid` is square, and covers the plane. A logistic model gets contours of probability.
    """
    sheet = sheet_for(scatter.plane)
    ax = sheet.blank()
    x = np.linspace(*scatter.plane.x_limits, len(signal_grid))
    y = np.linspace(*scatter.plane.y_limits, len(signal_grid))
    contours = contour_generator(x, y, signal_grid, line_type="Separate", fill_type="OuterCode")
    if signal_grid.any():
        _shade(ax, contours, Limits(0, np.inf), BLUE)
        _shade(ax, contours, Limits(-np.inf, 0), ORANGE)
    else:
        why = "The signal is 0 everywhere: no boundary, and every point is a mistake"
        ax.text(0.5, 0.96, why, ha="center", va="top", size=11, transform=ax.transAxes)

    probabilities = (0.5, 0.1, 0.25, 0.75, 0.9) if is_logistic else (0.5,)
    for probability in probabilities:
        for line in contours.lines(np.log(probability / (1 - probability))):
            _draw_contour(ax, np.asarray(line), probability, is_labelled=is_logistic)
    draw_points(ax, scatter)
    heading(ax, title, detail)
    return sheet.render()


def _shade(ax: Axes, contours: ContourGenerator, signals: Limits, colour: str) -> None:
    for outline, codes in zip(*contours.filled(signals.low, signals.high), strict=True):
        ax.add_artist(PathPatch(Path(outline, codes), color=colour, alpha=0.12, lw=0))


def _draw_contour(ax: Axes, line: np.ndarray, probability: float, is_labelled: bool) -> None:
    x, y = line.T
    if probability == 0.5:
        ax.plot(x, y, color=INK, zorder=2.5, lw=2.2)
    else:
        ax.plot(x, y, color=INK, zorder=2.5, lw=0.9, linestyle="--")
    if is_labelled:
        # Each label stands at another place along its line, so that they do not overlap.
        place = (0.15 + 0.7 * probability) * (len(line) - 1)
        label_x = float(np.interp(place, np.arange(len(line)), x))
        label_y = float(np.interp(place, np.arange(len(line)), y))
        background = {"facecolor": "white", "linewidth": 0, "pad": 1}
        ax.text(label_x, label_y, f"{probability:g}", size=10, ha="center", bbox=background)
