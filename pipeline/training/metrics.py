"""What is measured of a trajectory: its curves, and the figures of its final model.

To log another metric along the curve, write a function like `cross_entropy`, and list it in
`CURVE_METRICS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.training.learner import Learner
from pipeline.training.predictors import Predictor
from pipeline.training.split import Split, Task
from pipeline.training.trajectory import Trajectory

UsersMetric = Callable[[np.ndarray, np.ndarray], float]
"""A function of the targets and the signals, which `+metrics.NAME=…` names."""

_METRIC_ITERATIONS = np.r_[:1000, np.outer(10 ** np.arange(2, 7), np.arange(10, 100)).ravel()]
"""Every iteration up to 1,000, and then 90 for each power of ten.

A metric costs fifty times what a count of errors does, so a long run has it at ever fewer points.
"""


@dataclass(frozen=True)
class CurveMetric:
    applies: Callable[[Learner, Task], bool]
    """Whether a run of this learner on this task logs it."""
    measure: Callable[[Learner, Split, np.ndarray], float]
    """Its value at one iteration, given the model's predictions for the split."""


def cross_entropy(learner: Learner, split: Split, signals: np.ndarray) -> float:
    """Return the mean of −ln P(y | x), where P(y | x) is the probability of the signal y·(w·x)."""
    assert learner.probability
    probabilities = learner.probability(split.points.y * signals)
    return -np.log(np.maximum(probabilities, np.finfo(float).tiny)).mean()


def _has_probabilities(learner: Learner, task: Task) -> bool:
    return task.is_binary and learner.probability is not None


CURVE_METRICS = {"cross_entropy": CurveMetric(_has_probabilities, cross_entropy)}
"""Each is logged as NAME_in and NAME_out, and as NAME_val if there are validation rows."""

RESERVED_NAMES = ("E", "errors", "rows", "precision", "recall", "roc_auc", *CURVE_METRICS)
"""A user's metric cannot have one of these names, as Pocketline logs NAME_out itself."""


def metric_curves(
    learner: Learner, trajectory: Trajectory, split: Split, end: int
) -> dict[str, np.ndarray]:
    """Return each metric at `trajectory.curve_iterations(end)`; NaN where it is not measured."""
    metrics = {
        name: metric
        for name, metric in CURVE_METRICS.items()
        if metric.applies(learner, split.task)
    }
    if not metrics:
        return {}
    iterations = trajectory.curve_iterations(end)
    is_measured = np.isin(iterations, _METRIC_ITERATIONS)
    is_measured[-1] = True
    positions = np.flatnonzero(is_measured)
    curves = {name: np.full(len(iterations), np.nan) for name in metrics}
    all_predictions = trajectory.predictions_at(split, iterations[positions])
    for position, predictions in zip(positions, all_predictions, strict=True):
        for name, metric in metrics.items():
            curves[name][position] = metric.measure(learner, split, predictions)
    return curves


def ranking_figures(model: Predictor, split: Split) -> dict[str, float]:
    """Return the precision, recall and ROC area of a binary task, for its first class.

    A figure that is not defined, such as the precision of a model that never says +1, is left out.
    """
    is_positive = split.labels == 0
    says_positive = model.predict(split) > 0
    true_positives = (is_positive & says_positive).sum()
    scores = model.ranking_scores(split)
    positives = scores[is_positive]
    negatives = np.sort(scores[~is_positive])

    figures = {}
    if says_positive.any():
        figures["precision"] = true_positives / says_positive.sum()
    if len(positives):
        figures["recall"] = true_positives / len(positives)
    if len(positives) and len(negatives):
        # The share of pairs of a positive and a negative that are in order. A tie counts for half.
        below = negatives.searchsorted(positives, "left").sum()
        below_or_tied = negatives.searchsorted(positives, "right").sum()
        figures["roc_auc"] = (below + below_or_tied) / (2 * len(positives) * len(negatives))
    return figures
