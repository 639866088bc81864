"""Which pictures a run gets, and the data for each.

The data is gathered where the run is evaluated; the drawing is left for the main thread.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from pipeline.features.extraction import as_images
from pipeline.learners.classes import contest
from pipeline.model import Model
from pipeline.parallel import by_blocks
from pipeline.plots import boundary, diagnostics, projection
from pipeline.plots.errors import errors
from pipeline.stages.evaluate import Evaluation

Drawing = Callable[[], Image.Image]
MOST_POINTS = 3000


def drawings(e: Evaluation) -> dict[str, Drawing]:
    run, title = e.run, e.run.name
    e_in, e_out = e.trace["E_in"][-1], e.trace["E_out"][-1]
    if not e.unit.classes:
        detail = f"Mean squared error: E_in {e_in:.4g}, E_out {e_out:.4g}"
        step, name = len(e.test) // MOST_POINTS + 1, e.model.schema.label
        points = e.test_signals[::step, 0], e.test.labels[::step]
        return {"fit.png": partial(diagnostics.fit, *points, name, title, detail)}

    detail = f"E_in {e_in:.2%}, E_out {e_out:.2%}"
    if (seeds := len(e.seeds["seed"])) > 1:
        detail += f" (median of {seeds:,} seeds; bands 5–95%)"
    if (optimum := e.figures.get("E_in_optimum")) is not None:
        detail += f"; E_in is {100 * (e_in - optimum):.2f} points above the optimum"
    rows = e.figures["rows_in"]
    pictures: dict[str, Drawing] = {
        "errors.png": partial(errors, e.trace, title, detail, rows, optimum)
    }

    scene = _Scene(e)
    first = f"E_in {e.seeds['E_in'][0]:.2%}, E_out {e.seeds['E_out'][0]:.2%}"
    first += f" (seed {e.unit.seed})" if seeds > 1 else ""
    pictures["boundary.png"] = scene.drawing(e.model, first)
    end = int(e.seeds["iterations"][0])
    if frames := run.extras.get("replay"):
        steps = e.trace["iteration"]
        wanted = np.geomspace(end + 1, 1, frames) - 1
        for step in np.unique(steps[np.searchsorted(steps, wanted.round(), "right") - 1]).tolist():
            drawing = scene.drawing(e.model_at(step), f"Iteration {step:,}")
            pictures[f"replay/{step:08}.png"] = drawing

    if e.unit.pair is None:
        names = e.unit.classes
        pictures["confusion.png"] = partial(
            diagnostics.confusion,
            e.confusion[:, :-1],
            names,
            title,
            f"Most confused: {confused(e)}",
        )
    elif hasattr(run.learner, "probability"):
        p = run.learner.probability(e.test_signals[:, 0])
        pictures["calibration.png"] = partial(
            diagnostics.calibration, p, e.test.labels == 0, e.unit.classes[0], title
        )
    if "gallery" in run.extras and e.model.schema.side:
        pictures["misclassified.png"] = _misclassified(e)
        if e.unit.pair and scene.is_plane:
            pictures["features.png"] = scene.features()
    return pictures


def confused(e: Evaluation) -> str:
    names, worst = e.unit.classes, e.most_confused[:5]
    return ", ".join(f"{names[a]}/{names[b]} ({n})" for a, b, n in worst if n) or "none"


class _Scene:
    """The training points of the run's two classes, or of the two that it confuses most."""

    def __init__(self, e: Evaluation) -> None:
        self.e, train = e, e.sample.train
        self.a, self.b = (0, 1) if e.unit.pair else e.most_confused[0][:2]
        originals = train.labels[: len(train) // e.unit.source.copies]
        rows = np.flatnonzero((originals == self.a) | (originals == self.b))
        self.rows = rows[:: len(rows) // MOST_POINTS + 1]
        self.share = f"; {len(self.rows):,} of {len(rows):,} rows" * (len(self.rows) < len(rows))
        self.is_plane = e.unit.source.width == 2

    def drawing(self, model: Model, detail: str) -> Drawing:
        e, linear = self.e, "w" in model.weights
        if self.is_plane:
            view = self._plane()
            straight = linear and model.preparation.transform == "none"
            side = 2 if straight else 160
            mesh = np.meshgrid(*(np.linspace(low, high, side) for low, high in view.limits))
            grid = np.column_stack([axis.ravel() for axis in mesh])
            surface = by_blocks(lambda some: self._signal(model, model.preparation(some)), grid)
            surface = surface.reshape(side, side)
        else:
            X = e.sample.train.X[self.rows]
            signal = self._signal(model, X)
            normal = np.zeros(X.shape[1])
            if linear:
                normal = contest(
                    model.weights["w"].T, len(model.classes), model.rule, self.a, self.b
                )
            points = np.column_stack([projection.across(X[:, 1:], normal[1:]), signal])
            axes = ("main direction across w", "signal w·x")
            axes = axes if linear else ("main direction of the features", "signal")
            reach = np.abs(points).max(axis=0)
            view = self._view(points, axes, np.column_stack([-reach, reach]).tolist())
            surface = np.array([view.limits[1]] * 2).T * signal.any()
            detail += f"; a projection of {X.shape[1] - 1:,} features"
        detail += self.share if e.unit.pair else "; the most confused pair"
        odds = e.unit.pair is not None and hasattr(e.run.learner, "probability")
        return partial(boundary.boundary, view, surface, e.run.name, detail, odds)

    def features(self) -> Drawing:
        """The scatter, with images of each class's most typical and most outlying rows."""
        e, view = self.e, self._plane()
        spread = (view.points - view.points.mean(axis=0)) / np.ptp(view.limits, axis=1)
        shown: list[int] = []
        for label in (0, 1):
            own = np.flatnonzero(view.labels == label)
            offset = spread[own] - np.median(spread[own], axis=0) if len(own) else spread[own]
            for score in (-(offset**2).sum(axis=1), *offset.T, *-offset.T) if len(own) else ():
                point = own[score.argmax()]
                if all(np.abs(spread[point] - spread[other]).max() > 0.1 for other in shown):
                    shown.append(int(point))
        source = e.unit.source
        inputs = source.train_inputs[e.sample.train.rows[self.rows[shown]]]
        images = dict(zip(shown, as_images(inputs, source.schema), strict=True))
        title = " against ".join(view.classes)
        return partial(boundary.features, view, images, title, "The training rows" + self.share)

    def _signal(self, model: Model, X: np.ndarray) -> np.ndarray:
        return contest(model.signals(X), len(model.classes), model.rule, self.a, self.b)

    def _plane(self) -> boundary.View:
        # The whole data set's extent, so that every pair is drawn on the same axes.
        source = self.e.unit.source
        x, y = source.names or ("feature 1", "feature 2")
        points = source.train.X[self.e.sample.train.rows[self.rows]]
        return self._view(points, (x, y), source.extent)

    def _view(
        self, points: np.ndarray, axes: tuple[str, str], extent: list[list[float]]
    ) -> boundary.View:
        labels = (self.e.sample.train.labels[self.rows] == self.b).astype(int)
        classes = [self.e.unit.classes[self.a], self.e.unit.classes[self.b]]
        limits = projection.round_limits(*extent[0]), projection.round_limits(*extent[1])
        return boundary.View(points, labels, classes, axes, limits)


def _misclassified(e: Evaluation) -> Drawing:
    wrong = np.flatnonzero(e.answers != e.test.labels)
    shown = wrong[: diagnostics.MOST_IMAGES]
    inputs = e.unit.source.test_inputs[e.test.rows[shown]]
    truths, answers = e.model.schema.classes, [*e.unit.classes, "?"]
    captions = [
        f"{truths[t]} → {answers[a]}" for t, a in zip(inputs.y, e.answers[shown], strict=True)
    ]
    detail = f"{len(wrong):,} of {len(e.test):,} test images are misclassified (truth → answer)"
    detail += f"; the first {len(shown)}" if len(shown) < len(wrong) else ""
    images = as_images(inputs.X, e.model.schema)
    return partial(diagnostics.misclassified, images, captions, e.run.name, detail)
