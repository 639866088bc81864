"""What a linear learner is given."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from pipeline.training.points import Points
from pipeline.training.walk import Walk


@dataclass(frozen=True)
class Problem:
    """Training points, a budget of iterations, and a seed."""

    points: Points
    iterations: int
    seed: int
    walks: dict[Hashable, Walk] = field(default_factory=dict)
    """The walks that have been made on it. PLA and Pocket read the same one."""
