"""How long a learner may train."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """A number of iterations, or of epochs: passes over however many points there are."""

    amount: int
    in_epochs: bool

    def iterations_for(self, points: int) -> int:
        """Return the budget in iterations, where an epoch has so many `points`."""
        return self.amount * points if self.in_epochs else self.amount
