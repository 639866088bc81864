"""The evaluate stage: measure each seed's trajectory on the training and the held-out rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.stages.live import Watch
from pipeline.stages.outputs.evaluation import Evaluation, FirstSeed, SeedResult, summarise
from pipeline.stages.sample import Sample
from pipeline.stages.sharing import (
    Outcomes,
    Training,
    attempt,
    for_each_seed,
    one_by_one,
    trainings_by_rows,
)
from pipeline.stages.train import SavedTraining, train
from pipeline.storage.arrays import Arrays
from pipeline.training.curves import Curve
from pipeline.training.metrics import metric_curves
from pipeline.training.predictors import LinearPredictor, Predictor
from pipeline.training.split import Split
from pipeline.training.trajectory import Trajectory

FEW_WEIGHTS = 10
"""Up to this many weights are printed."""
MOST_SNAPSHOTS = 200
"""A run keeps its weights at up to this many iterations, for pictures of how it learned."""


def train_and_evaluate(
    specs: list[RunSpec], inputs: Inputs, watch: Watch, *, retrain: bool
) -> Outcomes[Evaluation]:
    """Return each spec's evaluation.

    Each seed is trained and then measured at once, so that only one trajectory is in memory at a
    time. If the train stage has saved the seed's trajectory, that is used instead.
    """

    @cache
    def saved(training: Training) -> SavedTraining:
        return SavedTraining(training, inputs)

    def evaluate_seed(training: Training, sample: Sample) -> list[SeedResult]:
        with watch.working_on(training.specs):
            arrays = None if retrain else saved(training).of_seed(sample.seed)
            arrays = arrays or train(training, sample)
            trajectory = training.learner.restore_trajectory(arrays, sample.train)
            splits = training.sampler.splits(sample)
            return [
                measure(TrainedSeed(spec, sample, splits, trajectory, trajectory.end_of(budget)))
                for spec, budget in zip(training.specs, training.budgets, strict=True)
            ]

    evaluations: Outcomes[Evaluation] = {}
    for trainings in trainings_by_rows(specs, inputs):
        for spec, of_seeds in for_each_seed(trainings, one_by_one(evaluate_seed), inputs).items():
            if isinstance(of_seeds, Exception):
                evaluations[spec] = of_seeds
            else:
                evaluations[spec] = attempt(summarise, spec, of_seeds)
        saved.cache_clear()
    return evaluations


@dataclass(frozen=True)
class TrainedSeed:
    """One seed of one spec, ready to be measured."""

    spec: RunSpec
    sample: Sample
    splits: dict[str, Split]
    """By the suffix of the figures that are measured on each: `in`, `out`, and perhaps `val`."""
    trajectory: Trajectory
    end: int
    """The iteration at which the spec's budget ends. The trajectory may go on."""


def measure(trained: TrainedSeed) -> SeedResult:
    """Return one seed's curves and final figures."""
    spec = trained.spec
    trajectory = trained.trajectory
    end = trained.end
    test = trained.splits["out"]
    is_first = trained.sample.seed == spec.seeds.first

    curves = {}
    for suffix, split in trained.splits.items():
        curves[f"E_{suffix}"] = Curve.of(trajectory.errors(split, end), len(split))
    for suffix, split in trained.splits.items():
        for name, values in metric_curves(spec.learner, trajectory, split, end).items():
            curves[f"{name}_{suffix}"] = Curve.of(values, len(split))

    model = trajectory.model_at(end)
    finals: dict[str, float] = {
        "seed": trained.sample.seed,
        "iterations": end,
        "converged": int(trajectory.converged and end == trajectory.iterations),
        **trajectory.counts(end),
        **model.counts(),
        **{name: curve.last for name, curve in curves.items()},
        **_users_metrics(trained, model),
    }
    # If each seed has data of its own, its losses cannot be set beside the others'.
    has_comparable_rows = is_first or spec.data_seed is None
    iterations = trajectory.curve_iterations(end)
    first = None
    if is_first:
        snapshots = _snapshots(trained, model)
        first = FirstSeed(trained.splits, trained.sample.preparation, model, snapshots)
    return SeedResult(
        iterations=None if len(iterations) == end + 1 else iterations,
        curves=curves,
        finals=finals,
        test_losses=test.losses(model.predict(test)) if has_comparable_rows else None,
        weights=_few_weights(trained, model),
        first=first,
    )


def _users_metrics(trained: TrainedSeed, model: Predictor) -> dict[str, float]:
    if not trained.spec.metrics:
        return {}
    signals = {suffix: model.signals_for_metrics(split) for suffix, split in trained.splits.items()}
    figures = {}
    for name, metric in trained.spec.metrics.items():
        for suffix, split in trained.splits.items():
            # Copies, as the function may change what it is given.
            figures[f"{name}_{suffix}"] = float(metric.part(split.y.copy(), signals[suffix].copy()))
    return figures


def _few_weights(trained: TrainedSeed, model: Predictor) -> np.ndarray:
    """Return the final weights if they are few: in the features' own units, where that can be."""
    if not isinstance(model, LinearPredictor) or model.weights.shape[1] > FEW_WEIGHTS:
        return np.zeros((0, 0))
    preparation = trained.sample.preparation
    if preparation.is_affine:
        return preparation.weights_for_features(model.weights)
    return model.weights


def _snapshots(trained: TrainedSeed, model: Predictor) -> Arrays:
    """Return a linear classifier's weights at some iterations, closer together at the start."""
    if not isinstance(model, LinearPredictor) or not trained.sample.train.task.classes:
        return {}
    iterations = trained.trajectory.curve_iterations(trained.end)
    if len(iterations) == trained.end + 1:
        spaced = np.geomspace(trained.end + 1, 1, MOST_SNAPSHOTS) - 1
        iterations = np.unique(spaced.round().astype(int))
    models = trained.trajectory.models_at(iterations)
    weights = np.array([each.as_arrays()["w"] for each in models])
    # They are only for pictures, so single precision will do.
    return {"steps": iterations, "weights": weights.clip(-3e38, 3e38).astype(np.float32)}
