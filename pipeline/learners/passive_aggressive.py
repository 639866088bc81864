"""PA-I (Crammer et al., 2006): the least step that gives the point a margin of 1, but at most C."""

from typing import Annotated

from annotated_types import Gt

from pipeline.training.rules import rule


@rule
def passive_aggressive(s: float, xx: float, t: int, *, C: Annotated[float, Gt(0)]) -> float:
    return min(C, (1 - s) / xx) if s < 1 else 0.0
