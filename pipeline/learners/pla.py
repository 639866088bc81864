"""The perceptron learning algorithm: pick a misclassified point, and w ← w + y·x."""

from typing import Annotated

from annotated_types import Ge

from pipeline.training.rules import rule

Margin = Annotated[float, Ge(0)]


@rule
def pla(s: float, xx: float, t: int, *, margin: Margin) -> float:
    """s = y·(w·x) is positive where w is right. The answer is the step in w ← w + step·y·x."""
    return 1.0 if s <= margin else 0.0


def steps_only_at_wrong_points(*, margin: float) -> bool:
    """Declare when the walk may look for mistakes by counting errors, which is faster.

    Only the built-in rules are asked, so a copy of this file can leave it out.
    """
    return margin == 0
