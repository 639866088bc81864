"""What a task is, and what it makes of one seed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.classes import Voting
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import by_blocks
from pipeline.tasks.sample import Sample

FRAMES = 200
"""A run keeps its weights at up to this many iterations, for pictures of how it learned."""


@dataclass(frozen=True)
class Outcome:
    steps: np.ndarray
    curves: Arrays
    """A value for each of `steps`; NaN where it was not measured."""
    converged: bool
    model: Fitted
    """From prepared rows to their signals, after the last step."""
    counts: Mapping[str, float] = field(default_factory=dict)
    """Final figures that have no curve."""
    snapshots: Callable[[], Arrays] = dict
    """`steps`, and the `weights` at each."""
    verdicts: Arrays = field(default_factory=dict)
    """The model's verdicts on those splits on which it has been run already."""


class Task(Protocol):
    """How one learner is trained and scored. One training serves all the `budgets`."""

    def voting(self, sample: Sample) -> Voting:
        """How the model's signals decide on a class."""

    def solve(self, sample: Sample, budgets: list[Budget]) -> list[Fitted]:
        """Only the final model for each budget. It sees no held-out rows."""

    def train(self, sample: Sample, budgets: list[Budget]) -> Arrays:
        """All that `evaluate` needs, as plain arrays. It sees no held-out rows."""

    def evaluate(self, trained: Arrays, sample: Sample, budgets: list[Budget]) -> list[Outcome]:
        """An outcome for each budget."""


def linear(W: np.ndarray) -> Fitted:
    """The model whose signals are w·x, for each row w of W."""

    def signals(Z: np.ndarray) -> np.ndarray:
        return by_blocks(lambda rows: rows @ W.T, Z, values=2**16)

    return Fitted(signals, lambda: {"w": W}, is_linear=True)
