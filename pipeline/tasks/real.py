"""A real-valued target: the error is the mean squared error."""

from types import ModuleType
from typing import Any

import numpy as np

from pipeline.folders import Arrays
from pipeline.learners.budget import Budget
from pipeline.learners.history import weights_at
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.tasks.outcome import SUFFIXES, Outcome
from pipeline.tasks.sample import Prepared, Sample


def train(
    sample: Sample, learner: ModuleType, options: dict[str, Any], budgets: list[Budget], seed: int
) -> Arrays:
    points = Points.of(sample.train.X, sample.train.labels)
    history = learner.learn(Problem(points, budgets[0].amount, seed), **options)
    return {"w": weights_at(history, points, [history.iterations])}


def evaluate(
    trained: Arrays,
    sample: Sample,
    splits: dict[str, Prepared],
    learner: ModuleType,
    budgets: list[Budget],
) -> list[Outcome]:
    curves = {
        f"E_{SUFFIXES[split]}": ((rows.X @ trained["w"][0] - rows.labels) ** 2).mean(keepdims=True)
        for split, rows in splits.items()
    }
    return [Outcome(np.zeros(1, int), curves, True, lambda step: trained)] * len(budgets)
