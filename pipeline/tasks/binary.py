"""Two classes and a linear learner: errors at every iteration."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from pipeline.folders import Arrays
from pipeline.learners.budget import Budget
from pipeline.learners.history import History, Steps, Walk, curve, weights_at
from pipeline.learners.points import Points
from pipeline.tasks.outcome import SUFFIXES, Outcome
from pipeline.tasks.sample import Prepared, Sample


def train(
    sample: Sample, learner: ModuleType, options: dict[str, Any], budgets: list[Budget], seed: int
) -> Arrays:
    """One history serves every budget, because a short run is the start of a long one."""
    problem = sample.problem(max(b.iterations_for(len(sample.train)) for b in budgets), seed)
    history = learner.learn(problem, **options)
    fields = {key: np.asarray(value) for key, value in vars(history).items()}
    return fields | {"mistakes": problem.mistakes(history)}


def evaluate(
    trained: Arrays,
    sample: Sample,
    splits: dict[str, Prepared],
    learner: ModuleType,
    budgets: list[Budget],
) -> list[Outcome]:
    fields: Any = {k: v if v.ndim else v.item() for k, v in trained.items() if k != "mistakes"}
    history: History = Walk(**fields) if "used" in fields else Steps(**fields)
    train = sample.train.points

    curves = {}
    for split, rows in splits.items():
        if split == "train":
            mistakes = trained["mistakes"]
        else:
            mistakes = curve(history, train, rows.points.mistakes, len(rows))
        curves[f"E_{SUFFIXES[split]}"] = mistakes / len(rows)
    if hasattr(learner, "probability"):
        for split, rows in splits.items():
            loss = curve(history, train, partial(_cross_entropy, rows.points), len(rows))
            curves[f"cross_entropy_{SUFFIXES[split]}"] = loss

    def within(limit: int) -> Outcome:
        end = min(limit, history.iterations) + 1
        return Outcome(
            np.arange(end),
            {key: values[:end] for key, values in curves.items()},
            history.converged and history.iterations <= limit,
            lambda step: {"w": weights_at(history, train, [step])},
        )

    return [within(budget.iterations_for(len(train))) for budget in budgets]


def _cross_entropy(points: Points, W: np.ndarray) -> np.ndarray:
    Z = points.X * points.y[:, None]
    return np.array([np.logaddexp(0, -Z @ w).mean() for w in W])
