"""From each seed's outcome to a run's numbers."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.learners.classes import Voting, decide
from pipeline.learners.contract import Linear
from pipeline.learners.scikit import Signals
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.tasks import theory
from pipeline.tasks.contract import Outcome
from pipeline.tasks.curves import Curve
from pipeline.tasks.sample import Sample
from pipeline.tasks.training import Training
from pipeline.transforms.preparation import Preparation

FEW_WEIGHTS = 10
RECENT = 100
"""The range of E_out over this many last iterations shows how much its last value is luck."""


@dataclass(frozen=True)
class Scored:
    """What is kept of one seed at one budget."""

    steps: np.ndarray | None
    """None for every iteration."""
    curves: dict[str, Curve]
    finals: dict[str, float]
    losses: np.ndarray | None
    """Of each test row, unless every seed has other rows."""
    w: np.ndarray
    """The final weights, if they are few; in the features' own units, if there is no transform."""
    first: tuple[Sample, Outcome] | None
    """Only the first seed's rows and model are wanted."""


@dataclass(frozen=True)
class Evaluation:
    """A run's numbers. Its model, and what is measured row by row, are its first seed's."""

    trace: Arrays
    seeds: Arrays
    """Each seed's final figures."""
    figures: dict[str, float]
    answers: Arrays
    """For each test row: its position, label and answer, and its mean `loss` over the seeds."""
    snapshots: Arrays
    mean_w: np.ndarray
    preparation: Preparation
    model: Fitted
    voting: Voting


def score(training: Training, sample: Sample, trained: Arrays, same_rows: bool) -> list[Scored]:
    """One seed, at each budget. With `same_rows`, all the seeds are tested on these rows."""
    task, sampling, splits = training.task, sample.sampling, sample.splits
    is_first, voting = sample.seed == training.seeds[0], task.voting(sample)
    scored = []
    for outcome in task.evaluate(trained, sample, training.budgets):
        wanted = splits if training.metrics else ["out"] if same_rows or is_first else []
        model, verdicts = outcome.model, dict(outcome.verdicts)
        for suffix in [suffix for suffix in wanted if suffix not in verdicts]:
            verdicts[suffix] = sampling.verdicts(model, splits[suffix].X, voting)
        finals = {"seed": sample.seed, "iterations": outcome.steps[-1]}
        finals |= {"converged": int(outcome.converged), **outcome.counts}
        finals |= {key: values[-1] for key, values in outcome.curves.items()}
        signals = verdicts
        if training.metrics and sampling.count and not sampling.pair:
            signals = {suffix: model.apply(rows.X) for suffix, rows in splits.items()}
        elif training.metrics and sampling.pair and isinstance(model.apply, Signals):
            signals = {suffix: model.apply.pair_signal(rows.X) for suffix, rows in splits.items()}
        for name, metric in training.metrics.items():
            for suffix, rows in splits.items():
                y = rows.points.y if sampling.pair else rows.labels
                finals[f"{name}_{suffix}"] = float(metric(y.copy(), signals[suffix].copy()))
        losses = None
        if same_rows or is_first:
            losses = sampling.losses(verdicts["out"], splits["out"].labels)
        few = isinstance(training.learner, Linear) and sample.train.X.shape[1] <= FEW_WEIGHTS
        w = model.arrays()["w"] if few else np.zeros((0, 0))
        if few and sampling.transform.is_identity:
            w = sample.preparation.unstandardized(w)  # each seed may have a scaling of its own
        first = (sample, replace(outcome, verdicts={"out": verdicts["out"]})) if is_first else None
        steps = outcome.steps if len(outcome.steps) <= outcome.steps[-1] else None
        curves = {
            key: Curve.of(values, len(splits[key.rpartition("_")[2]]))
            for key, values in outcome.curves.items()
        }
        scored.append(Scored(steps, curves, finals, losses, w, first))
    return scored


def summarise(training: Training, each: list[Scored]) -> Evaluation:
    if all(_same(seed, each[0]) for seed in each[1:]):
        each = each[:1]  # a median of one value would pass for a result that had been repeated
    assert each[0].first
    (sample, outcome), sampling = each[0].first, training.sampling
    seeds = {key: np.array([seed.finals[key] for seed in each]) for key in each[0].finals}
    trace = trace_of(each) if len(each) > 1 else {"iteration": outcome.steps, **outcome.curves}
    e_in, e_out = trace["E_in"][-1], trace["E_out"][-1]

    measured = [key for key in seeds if key not in ("seed", "converged")]
    figures = {key: np.median(seeds[key]) for key in measured if key not in trace}
    figures["iterations_done"] = figures.pop("iterations")
    figures |= {"converged": seeds["converged"].mean(), "gap": e_out - e_in}
    if len(each) > 1:
        figures |= {f"{key}_mean": seeds[key].mean() for key in measured}
    for suffix, rows in sample.splits.items():
        figures[f"rows_{suffix}"] = len(rows)
        if sampling.count:
            figures[f"errors_{suffix}"] = round(trace[f"E_{suffix}"][-1] * len(rows), 1)

    test, voting = sample.splits["out"], training.task.voting(sample)
    verdicts = outcome.verdicts["out"]
    losses = np.mean([seed.losses for seed in each if seed.losses is not None], axis=0)
    answers = {"row": test.rows, "label": test.labels, "answer": verdicts, "loss": losses}
    if sampling.count:
        figures["E_out_low"], figures["E_out_high"] = theory.wilson_interval(e_out, len(test))
        answers["commonest"] = np.bincount(sample.train.labels).argmax()
    if sampling.pair:
        answers["answer"], answers["signal"] = decide(verdicts[:, None], 2, "ovo"), verdicts
        scores = verdicts
        if isinstance(outcome.model.apply, Signals):
            scores = outcome.model.apply.ranking_scores(test.X)
        figures |= _ranking(verdicts, scores, test.labels == 0)
    if sampling.pair and len(each) == 1 and (late := trace["E_out"][-RECENT - 1 :]).size > RECENT:
        figures["E_out_recent_low"], figures["E_out_recent_high"] = late.min(), late.max()
    if sampling.pair and isinstance(training.learner, Linear):
        count, dimension = sample.train.X.shape
        slack = theory.vc_slack(count // sampling.copies, dimension)
        figures |= {"vc_dimension": dimension, "vc_bound": e_in + slack}

    return Evaluation(
        trace,
        seeds,
        {key: float(value) for key, value in figures.items()},
        answers,
        outcome.snapshots(),
        np.mean([seed.w for seed in each if seed.w.shape == each[0].w.shape], axis=0),
        sample.preparation,
        outcome.model,
        voting,
    )


def _same(one: Scored, other: Scored) -> bool:
    pairs = [(one.w, other.w), (one.losses, other.losses)]
    pairs += [(curve.between(), other.curves[key].between()) for key, curve in one.curves.items()]
    return one.losses is not None and all(np.array_equal(a, b, True) for a, b in pairs)  # type: ignore[arg-type]


def trace_of(each: list[Scored]) -> Arrays:
    """The median of each curve, with its 5% and 95% curves. A seed that stopped stays put."""
    longest = max(each, key=lambda seed: seed.finals["iterations"])
    steps = np.arange(longest.finals["iterations"] + 1) if longest.steps is None else longest.steps
    trace, block = {"iteration": steps}, max(1, 2**22 // len(each))
    for key in each[0].curves:
        curves = [seed.curves[key] for seed in each]
        starts = range(0, len(steps), block)
        bands = [_quantiles(curves, start, min(start + block, len(steps))) for start in starts]
        trace |= dict(zip((key, f"{key}_p05", f"{key}_p95"), np.hstack(bands), strict=True))
    return trace


def _quantiles(curves: list[Curve], start: int, stop: int) -> np.ndarray:
    """As np.quantile gives them, but from one sort for all three."""
    stack = np.empty((stop - start, len(curves)))
    stack[:] = [curve.last for curve in curves]
    for seed, curve in enumerate(curves):
        if curve.length > start:
            stack[: curve.length - start, seed] = curve.between(start, stop)
    stack.sort(axis=1)
    low, part = np.divmod(np.array([0.5, 0.05, 0.95]) * (len(curves) - 1), 1)
    below, above = stack[:, low.astype(int)], stack[:, low.astype(int) + 1]
    return np.where(np.isnan(stack[:, -1]), np.nan, (below + part * (above - below)).T)


def _ranking(signal: np.ndarray, scores: np.ndarray, positive: np.ndarray) -> dict[str, float]:
    """Return the precision and recall of the signal's sign, and the ROC area of the scores.

    A figure that is not defined is left out.
    """
    plus = scores[positive]
    minus = np.sort(scores[~positive])
    found = (signal[positive] > 0).sum()
    called = (signal > 0).sum()
    # Twice the pairs that are in the right order, with a tie counting for half.
    ordered = minus.searchsorted(plus, "left").sum() + minus.searchsorted(plus, "right").sum()
    ratios = {
        "precision_out": (found, called),
        "recall_out": (found, len(plus)),
        "roc_auc_out": (ordered, 2 * len(plus) * len(minus)),
    }
    return {name: part / whole for name, (part, whole) in ratios.items() if whole}
