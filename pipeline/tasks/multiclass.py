"""All classes from a linear learner's binary problems: errors at checkpoints."""

from types import ModuleType
from typing import Any

import numpy as np

from pipeline.folders import Arrays
from pipeline.learners.budget import Budget
from pipeline.learners.classes import decide
from pipeline.learners.history import History, weights_at
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.model import linear_signals
from pipeline.parallel import by_blocks, parallel_map
from pipeline.tasks.outcome import SUFFIXES, Outcome
from pipeline.tasks.sample import Prepared, Sample

CHECKPOINTS = np.array([0, *(m * 10**e for e in range(8) for m in (1, 2, 5))])


def train(
    sample: Sample, learner: ModuleType, options: dict[str, Any], budgets: list[Budget], seed: int
) -> Arrays:
    """Steps count the iterations of the largest problem; in epochs, the others keep pace."""
    budget = max(budgets, key=lambda b: b.amount)
    problems = sample.classes(budget, seed).binary_problems()
    limits = np.array([b.iterations_for(max(map(len, problems))) for b in budgets])
    longest = int(limits.max())
    steps = np.union1d(CHECKPOINTS[longest > CHECKPOINTS], limits)

    def solve(shared: Points) -> tuple[np.ndarray, int, bool]:
        # A copy of the handle, so that what scoring caches on it is freed with this problem.
        points = Points(shared.pool, shared.members, shared.y)
        own = budget.iterations_for(len(points))
        history: History = learner.learn(Problem(points, own, seed), **options)
        weights = weights_at(history, points, steps * own // max(longest, 1))
        return weights, -(-history.iterations * longest // max(own, 1)), history.converged

    weights, ends, converged = zip(*parallel_map(solve, problems), strict=True)
    last = int(np.searchsorted(steps, max(ends)))
    return {
        "steps": np.minimum(steps[: last + 1], max(ends)),
        "weights": np.stack(weights, axis=1)[: last + 1],
        "limits": limits,
        "converged": np.array(all(converged)),
    }


def evaluate(
    trained: Arrays,
    sample: Sample,
    splits: dict[str, Prepared],
    learner: ModuleType,
    budgets: list[Budget],
) -> list[Outcome]:
    steps, W = trained["steps"], trained["weights"]
    measured = {f"E_{SUFFIXES[split]}": rows for split, rows in splits.items()}
    stacked = W.reshape(-1, W.shape[2]).T.astype(sample.train.X.dtype)

    def answers(X: np.ndarray) -> np.ndarray:
        return decide((X @ stacked).reshape(len(X), *W.shape[:2]), sample.count, sample.rule)

    curves = {
        key: (by_blocks(answers, rows.X) != rows.labels[:, None]).mean(axis=0)
        for key, rows in measured.items()
    }

    def within(limit: int) -> Outcome:
        last = int(np.searchsorted(steps, min(limit, steps[-1])))
        kept = [*np.flatnonzero(np.isin(steps[:last], CHECKPOINTS)), last]
        own = {key: values[kept] for key, values in curves.items()}
        # The last point is in double precision, as the stored model will answer.
        for key, rows in measured.items():
            final = decide(linear_signals(W[last], rows.X), sample.count, sample.rule)
            own[key][-1] = (final != rows.labels).mean()
        converged = bool(trained["converged"]) and last == len(steps) - 1
        return Outcome(
            steps[kept], own, converged, lambda t: {"w": W[np.searchsorted(steps, t, "right") - 1]}
        )

    return [within(limit) for limit in trained["limits"]]
