"""A learner that is not linear: one result, with no history.

Its module has `fit(classes, **options)`, which returns arrays, and `signals(arrays, X)`.
"""

from types import ModuleType
from typing import Any

import numpy as np

from pipeline.folders import Arrays
from pipeline.learners.budget import Budget
from pipeline.learners.classes import Rule, decide
from pipeline.tasks.outcome import SUFFIXES, Outcome
from pipeline.tasks.sample import Prepared, Sample


def rule_of(learner: ModuleType, sample: Sample) -> Rule:
    return "ovr" if getattr(learner, "ONE_SIGNAL_A_CLASS", False) else sample.rule


def train(
    sample: Sample, learner: ModuleType, options: dict[str, Any], budgets: list[Budget], seed: int
) -> Arrays:
    return learner.fit(sample.classes(budgets[0], seed), **options)


def evaluate(
    trained: Arrays,
    sample: Sample,
    splits: dict[str, Prepared],
    learner: ModuleType,
    budgets: list[Budget],
) -> list[Outcome]:
    curves = {}
    for split, rows in splits.items():
        answers = decide(learner.signals(trained, rows.X), sample.count, rule_of(learner, sample))
        curves[f"E_{SUFFIXES[split]}"] = (answers != rows.labels).mean(keepdims=True)
    return [Outcome(np.zeros(1, int), curves, True, lambda step: trained)] * len(budgets)
