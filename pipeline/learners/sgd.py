"""Logistic regression by stochastic gradient descent on the loss ln(1 + e⁻ˢ).

Abu-Mostafa, Magdon-Ismail and Lin, Learning from Data, 2012, section 3.3.2.
"""

from math import exp
from typing import Annotated

from annotated_types import Gt

from pipeline.learners.logistic import probability
from pipeline.training.rules import rule

BUILT_IN_AS = "pipeline.learners.sgd"
"""See `Rule.is_built_in`. A copy of this file can leave it out."""


@rule(probability=probability)
def sgd(s: float, xx: float, t: int, *, rate: Annotated[float, Gt(0)]) -> float:
    """Return the step down the gradient, which at this point is −y·x / (1 + eˢ)."""
    return rate / (1 + exp(s))
