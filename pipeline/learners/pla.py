"""The perceptron learning algorithm (PLA): pick a misclassified point, and w ← w + y·x.

Rosenblatt, "The perceptron", Psychological Review 65, 1958.
Abu-Mostafa, Magdon-Ismail and Lin, Learning from Data, 2012, section 1.1.2.
"""

from typing import Annotated

from annotated_types import Ge

from pipeline.training.rules import rule

BUILT_IN_AS = "pipeline.learners.pla"
"""See `Rule.is_built_in`. A copy of this file can leave it out."""

Margin = Annotated[float, Ge(0)]


@rule
def pla(s: float, xx: float, t: int, *, margin: Margin) -> float:
    """Return the step in w ← w + step·y·x, given s = y·(w·x), which is positive if w is right."""
    return 1.0 if s <= margin else 0.0


def steps_only_at_wrong_points(*, margin: float) -> bool:
    """Declare when the walk may look for mistakes by counting errors, which is faster.

    Only the built-in rules are asked, so a copy of this file can leave it out.
    """
    return margin == 0
