"""From what was measured of each seed to a run's curves and figures."""

from dataclasses import dataclass

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.results.run_result import RECENT
from pipeline.stages.features import copies
from pipeline.storage.arrays import Arrays
from pipeline.training import theory
from pipeline.training.classes import decide
from pipeline.training.curves import Curve, quantile_curves
from pipeline.training.metrics import ranking_figures
from pipeline.training.predictors import LinearPredictor, Predictor
from pipeline.training.split import Split
from pipeline.transforms.preparation import Preparation


@dataclass(frozen=True)
class FirstSeed:
    """A run stores, draws and reports row by row only its first seed's model."""

    splits: dict[str, Split]
    preparation: Preparation
    model: Predictor
    snapshots: Arrays


@dataclass(frozen=True)
class SeedResult:
    """What is kept of one seed until every seed is done."""

    iterations: np.ndarray | None
    """Where its curves have their points; None if that is at every iteration."""
    curves: dict[str, Curve]
    finals: dict[str, float]
    test_losses: np.ndarray | None
    weights: np.ndarray
    """The final weights, if they are few."""
    first: FirstSeed | None


@dataclass(frozen=True)
class Evaluation:
    """All the numbers of a run, on their way into its folder. `RunResult` describes them."""

    trace: Arrays
    seed_figures: Arrays
    figures: dict[str, float]
    answers: Arrays
    snapshots: Arrays
    mean_weights: np.ndarray
    preparation: Preparation
    model: Predictor


def summarise(spec: RunSpec, seeds: list[SeedResult]) -> Evaluation:
    """Put the seeds of one run together."""
    first = seeds[0].first
    assert first
    if all(_are_equal(seed, seeds[0]) for seed in seeds[1:]):
        seeds = seeds[:1]  # a median of one value would pass for a result that had been repeated
    trace = _trace(seeds)
    seed_figures = {key: np.array([seed.finals[key] for seed in seeds]) for key in seeds[0].finals}

    figures = _figures_over_seeds(seed_figures, trace)
    figures |= _counts(first.splits, trace)
    if first.splits["out"].task.is_binary:
        figures |= _binary_figures(spec, first, trace, len(seeds))
    weights = [seed.weights for seed in seeds if seed.weights.shape == seeds[0].weights.shape]
    return Evaluation(
        trace=trace,
        seed_figures=seed_figures,
        figures={key: float(value) for key, value in figures.items()},
        answers=_answers(first, seeds),
        snapshots=first.snapshots,
        mean_weights=np.mean(weights, axis=0),
        preparation=first.preparation,
        model=first.model,
    )


def _are_equal(one: SeedResult, other: SeedResult) -> bool:
    if one.test_losses is None or other.test_losses is None:
        return False
    if not np.array_equal(one.test_losses, other.test_losses, equal_nan=True):
        return False
    return np.array_equal(one.weights, other.weights) and all(
        np.array_equal(curve.between(), other.curves[name].between(), equal_nan=True)
        for name, curve in one.curves.items()
    )


def _trace(seeds: list[SeedResult]) -> Arrays:
    """Return one seed's curves; or their medians over the seeds, with the 5% and 95% curves."""
    longest = max(seeds, key=lambda seed: seed.finals["iterations"])
    iterations = longest.iterations
    if iterations is None:
        iterations = np.arange(longest.finals["iterations"] + 1)
    trace = {"iteration": iterations}
    for name, curve in seeds[0].curves.items():
        if len(seeds) == 1:
            trace[name] = curve.between()
        else:
            for suffix, values in quantile_curves([seed.curves[name] for seed in seeds]).items():
                trace[name + suffix] = values
    return trace


def _figures_over_seeds(seed_figures: Arrays, trace: Arrays) -> dict[str, float]:
    """Return the median of each figure that has no curve; and, with several seeds, every mean."""
    measured = [key for key in seed_figures if key not in ("seed", "converged")]
    figures = {key: np.median(seed_figures[key]) for key in measured if key not in trace}
    figures["iterations_done"] = figures.pop("iterations")
    figures["converged"] = seed_figures["converged"].mean()
    figures["gap"] = trace["E_out"][-1] - trace["E_in"][-1]
    if len(seed_figures["seed"]) > 1:
        figures |= {f"{key}_mean": seed_figures[key].mean() for key in measured}
    return figures


def _counts(splits: dict[str, Split], trace: Arrays) -> dict[str, float]:
    """Return the size of each split; and for classes, its errors and the interval of E_out."""
    test = splits["out"]
    figures: dict[str, float] = {}
    for suffix, split in splits.items():
        figures[f"rows_{suffix}"] = len(split)
        if test.task.classes:
            figures[f"errors_{suffix}"] = round(trace[f"E_{suffix}"][-1] * len(split), 1)
    if test.task.classes:
        low, high = theory.wilson_interval(trace["E_out"][-1], len(test))
        figures |= {"E_out_low": low, "E_out_high": high}
    return figures


def _binary_figures(
    spec: RunSpec, first: FirstSeed, trace: Arrays, seed_count: int
) -> dict[str, float]:
    ranking = ranking_figures(first.model, first.splits["out"])
    figures = {f"{name}_out": value for name, value in ranking.items()}
    recent = trace["E_out"][-RECENT - 1 :]
    if seed_count == 1 and len(recent) > RECENT:
        figures["E_out_recent_low"] = recent.min()
        figures["E_out_recent_high"] = recent.max()
    if isinstance(first.model, LinearPredictor):
        rows, dimension = first.splits["in"].X.shape
        # Distorted copies are not independent draws, so the bound does not count them.
        slack = theory.vc_slack(rows // copies(spec.extraction), dimension)
        figures["vc_dimension"] = dimension
        figures["vc_bound"] = trace["E_in"][-1] + slack
    return figures


def _answers(first: FirstSeed, seeds: list[SeedResult]) -> Arrays:
    """Return the contents of `answers.npz`."""
    test = first.splits["out"]
    predictions = first.model.predict(test)
    losses = [seed.test_losses for seed in seeds if seed.test_losses is not None]
    answers = {
        "row": test.positions,
        "label": test.labels,
        "answer": predictions,
        "loss": np.mean(losses, axis=0),
    }
    if test.task.classes:
        answers["commonest"] = np.array(np.bincount(first.splits["in"].labels).argmax())
    if test.task.is_binary:
        answers["answer"] = decide(predictions[:, None], 2, "ovo")
        answers["signal"] = predictions
    return {key: _in_32_bits(values) for key, values in answers.items()}


def _in_32_bits(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int32) if values.dtype.kind == "i" else values
