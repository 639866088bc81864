"""Which pictures a run gets, and the data for each. They come from what the run stored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pipeline.analysis.confusion import confusion, most_confused, spell_confused
from pipeline.datasets.dataset import Rows
from pipeline.features.extraction import as_images
from pipeline.models.model import Model
from pipeline.plots import boundary, diagnostics, projection, studies
from pipeline.plots.errors import errors
from pipeline.plots.selection import selection_plot
from pipeline.plots.sheet import Picture
from pipeline.plots.thinning import MOST_DRAWN
from pipeline.plots.titles import run_title
from pipeline.results.run_result import RECENT, RunResult
from pipeline.results.selection import Selection
from pipeline.storage.folders import Arrays
from pipeline.system.parallel import by_blocks, by_slices
from pipeline.training.classes import signal_between, signal_count
from pipeline.training.predictors import LinearPredictor
from pipeline.training.rules import Probability

Drawing = Callable[[], Picture]


@dataclass(frozen=True, kw_only=True)
class PlottedRun:
    result: RunResult
    extra_figures: dict[str, float]
    selection: Selection | None
    model: Model
    model_options: list[str]
    is_binary: bool
    is_untransformed: bool
    probability: Probability | None
    features: np.ndarray
    """Of the data set's training rows. The run's own are `rows`, with `labels`."""
    rows: np.ndarray
    labels: np.ndarray
    names: list[str]
    extent: list[list[float]]
    inputs: Callable[[str], Rows]

    @cached_property
    def title(self) -> str:
        return run_title(self.result.params, self.model_options)

    @cached_property
    def trace(self) -> Arrays:
        return self.result.trace

    @cached_property
    def seeds(self) -> Arrays:
        return self.result.seed_figures or {key: curve[-1:] for key, curve in self.trace.items()}

    @cached_property
    def answers(self) -> Arrays:
        return self.result.answers

    @cached_property
    def snapshots(self) -> Arrays:
        return self.result.snapshots

    @cached_property
    def figures(self) -> dict[str, float]:
        return self.result.record["figures"] | self.extra_figures


def drawings(run: PlottedRun, frames: int, gallery: bool) -> dict[str, Drawing]:
    title, classes, answers, seeds = run.title, run.model.classes, run.answers, run.seeds
    pictures: dict[str, Drawing] = {}
    if run.selection and run.selection.keys:
        pictures["selection"] = partial(selection_plot, run.selection, title, bool(classes))
    if gallery and len(seeds["E_in"]) > 1:
        pictures["seeds"] = partial(studies.histograms, seeds, title, bool(classes))
    # Every picture of a model is of the first seed's, and gives that model's own errors.
    e_in = seeds["E_in"][0]
    e_out = seeds["E_out"][0]
    seed = _seed_prefix(run)
    if not classes:
        detail = f"{seed}Mean squared error: E_in {e_in:.4g}, E_out {e_out:.4g}"
        step, name = len(answers["row"]) // MOST_DRAWN + 1, run.model.schema.label
        points = answers["answer"][::step], answers["label"][::step]
        return pictures | {"fit": partial(diagnostics.fit, *points, name, title, detail)}

    optimum = run.figures.get("E_in_optimum")
    pictures["errors"] = partial(
        errors, run.trace, title, _outcome(run), run.figures["rows_in"], optimum
    )
    scene = _Scene(run)
    first = f"{seed}E_in {e_in:.2%}, E_out {e_out:.2%}"
    pictures["boundary"] = scene.drawing(run.model.predictor.signals, scene.weights, first)
    if frames and run.snapshots:
        steps, weights = run.snapshots["steps"], run.snapshots["weights"]
        wanted = (np.geomspace(steps[-1] + 1, 1, frames) - 1).round()
        for k in np.unique(np.searchsorted(steps, wanted, "right") - 1):
            detail = f"{seed}Iteration {steps[k]:,}"
            drawing = scene.drawing(LinearPredictor(weights[k]).signals, weights[k], detail)
            pictures[f"replay/{steps[k]:08}"] = drawing

    if not run.is_binary:
        counts, worst = confusion(answers, len(classes))[:, :-1], spell_confused(answers, classes)
        pictures["confusion"] = partial(
            diagnostics.confusion, counts, classes, title, f"{seed}Most confused: {worst}"
        )
    elif run.probability:
        p, positive = run.probability(answers["signal"]), answers["label"] == 0
        detail = f"{seed}Calibration in ten bins, with the rows in each. On the diagonal is ideal"
        pictures["calibration"] = partial(
            diagnostics.calibration, p, positive, classes[0], title, detail
        )
    if gallery and run.model.schema.side:
        pictures["misclassified"] = _misclassified(run)
        if run.is_binary and scene.is_plane:
            pictures["features"] = scene.features()
    return pictures


def _seed_prefix(run: PlottedRun) -> str:
    """Return the words that tell whose model a picture shows, if the run has several seeds."""
    if len(run.seeds["E_in"]) == 1:
        return ""
    return f"Seed {run.seeds['seed'][0]:.0f}. "


def _outcome(run: PlottedRun) -> str:
    figures, e_in = run.figures, run.trace["E_in"][-1]
    detail = f"E_in {e_in:.2%}, E_out {run.trace['E_out'][-1]:.2%}"
    if (seeds := len(run.seeds["E_in"])) > 1:
        detail += f" (median of {seeds:,} seeds; bands 5–95%)"
    elif (low := figures.get("E_out_recent_low", 0)) < (
        high := figures.get("E_out_recent_high", 0)
    ):
        detail += f" ({100 * low:.1f}–{high:.1%} in the last {RECENT} iterations)"
    if "above_optimum" in figures:
        detail += f"; optimum {figures['E_in_optimum']:.2%}"
    return detail


class _Scene:
    """The training points of the run's two classes, or of the two that it confuses most."""

    def __init__(self, run: PlottedRun) -> None:
        self.run, self.model = run, run.model
        worst = (0, 1) if run.is_binary else most_confused(run.answers, len(run.model.classes))[0]
        self.a, self.b = worst[:2]
        among = np.flatnonzero((run.labels == self.a) | (run.labels == self.b))
        shown = among[:: len(among) // MOST_DRAWN + 1]
        self.rows, self.labels = run.rows[shown], (run.labels[shown] == self.b).astype(int)
        self.share = f"; {len(shown):,} of {len(among):,} rows" if len(shown) < len(among) else ""
        self.is_plane = run.features.shape[1] == 2
        self.weights = run.snapshots["weights"][-1] if run.snapshots else None

    def drawing(
        self, signals: Callable[[np.ndarray], np.ndarray], W: np.ndarray | None, detail: str
    ) -> Drawing:
        """`W` holds the weights behind the `signals`, if they are linear."""
        run, prepare = self.run, self.model.preparation
        width = signal_count(len(self.model.classes), self.model.predictor.voting)
        signal_of = partial(by_slices, lambda X: self._contest(signals(X)), width=width)
        if self.is_plane:
            view = self._plane()
            straight = W is not None and run.is_untransformed
            side = 2 if straight else 160
            mesh = np.meshgrid(*(np.linspace(low, high, side) for low, high in view.limits))
            grid = np.column_stack([axis.ravel() for axis in mesh])
            # A transform need not be defined outside the rows.
            surface = by_blocks(
                lambda some: signal_of(np.nan_to_num(prepare.unchecked(some), posinf=0, neginf=0)),
                grid,
            ).reshape(side, side)
        else:
            X = prepare(run.features[self.rows])
            signal = signal_of(X)
            normal = np.zeros(X.shape[1]) if W is None else self._contest(W.T).astype(float)
            points = np.column_stack([projection.across(X[:, 1:], normal[1:]), signal])
            axes = ("main direction across w", "signal w·x")
            axes = axes if W is not None else ("main direction of the features", "signal")
            x, y = (projection.round_up(1.02 * r, (1, 2, 3, 5)) for r in np.abs(points).max(axis=0))
            view = self._view(points, axes, ((-x, x), (-y, y)))
            surface = np.array([view.limits[1]] * 2).T * signal.any()
            detail += f"; a projection of {X.shape[1] - 1:,} features"
        detail += self.share if run.is_binary else "; the most confused pair"
        odds = run.is_binary and run.probability is not None
        if odds and run.probability:
            p = run.probability(np.array([1.0]))[0]
            odds = bool(np.isclose(p, 1 / (1 + np.exp(-1))))  # the contours are the logistic ones
        return partial(boundary.boundary, view, surface, run.title, detail, odds)

    def features(self) -> Drawing:
        """The scatter, with images of each class's most typical and most outlying rows."""
        view = self._plane()
        spread = (view.points - view.points.mean(axis=0)) / np.ptp(view.limits, axis=1)
        shown: list[int] = []
        for label in (0, 1):
            own = np.flatnonzero(view.labels == label)
            offset = spread[own] - np.median(spread[own], axis=0) if len(own) else spread[own]
            for score in (-(offset**2).sum(axis=1), *offset.T, *-offset.T) if len(own) else ():
                point = own[score.argmax()]
                if all(np.abs(spread[point] - spread[other]).max() > 0.1 for other in shown):
                    shown.append(int(point))
        inputs = self.run.inputs("train").X[self.rows[shown]]
        images = dict(zip(shown, as_images(inputs, self.model.schema), strict=True))
        title = " against ".join(view.classes)
        return partial(boundary.features, view, images, title, "The training rows" + self.share)

    def _contest(self, signals: np.ndarray) -> np.ndarray:
        return signal_between(
            signals, len(self.model.classes), self.model.predictor.voting, self.a, self.b
        )

    def _plane(self) -> boundary.View:
        # The whole data set's extent, so that every pair is drawn on the same axes.
        x, y = self.run.names or ("feature 1", "feature 2")
        across, up = (projection.round_limits(*extent) for extent in self.run.extent)
        points = self.model.preparation.filled(self.run.features[self.rows])
        return self._view(points, (x, y), (across, up))

    def _view(
        self, points: np.ndarray, axes: tuple[str, str], limits: boundary.Limits
    ) -> boundary.View:
        classes = [self.model.classes[self.a], self.model.classes[self.b]]
        return boundary.View(points, self.labels, classes, axes, limits)


def _misclassified(run: PlottedRun) -> Drawing:
    answers, schema = run.answers, run.model.schema
    wrong = np.flatnonzero(answers["answer"] != answers["label"])
    shown = wrong[: diagnostics.MOST_IMAGES]
    inputs, names = run.inputs("test")[answers["row"][shown]], [*run.model.classes, "?"]
    given = zip(inputs.y, answers["answer"][shown], strict=True)
    captions = [f"{schema.classes[truth]} → {names[answer]}" for truth, answer in given]
    detail = (
        f"{len(wrong):,} of {len(answers['row']):,} test images are misclassified (truth → answer)"
    )
    detail += f"; the first {len(shown)}" if len(shown) < len(wrong) else ""
    return partial(
        diagnostics.misclassified,
        as_images(inputs.X, schema),
        captions,
        run.title,
        _seed_prefix(run) + detail,
    )
