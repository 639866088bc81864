"""What a linear learner is given."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from pipeline.learners.history import History, Walk
from pipeline.learners.points import Points


@dataclass(frozen=True)
class Problem:
    """Training points, a budget and a seed. Learners given the same problem share their walks."""

    points: Points
    iterations: int
    seed: int
    walks: dict[Hashable, Walk] = field(default_factory=dict)
    counted: dict[History, np.ndarray] = field(default_factory=dict)

    def mistakes(self, history: History) -> np.ndarray:
        """N·E_in at every iteration of `history`."""
        if history not in self.counted:
            self.counted[history] = history.curve(self.points, self.points)
        return self.counted[history]
