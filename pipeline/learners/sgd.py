"""Logistic regression by stochastic gradient descent on the loss ln(1 + e⁻ˢ)."""

from math import exp
from typing import Annotated

from annotated_types import Gt

from pipeline.learners.logistic import probability
from pipeline.training.rules import rule


@rule(probability=probability)
def sgd(s: float, xx: float, t: int, *, rate: Annotated[float, Gt(0)]) -> float:
    return rate / (1 + exp(s))
