"""PA-I: take the least step that gives the point a margin of 1, but at most C.

Crammer, Dekel, Keshet, Shalev-Shwartz and Singer, "Online passive-aggressive algorithms", Journal
of Machine Learning Research 7, 2006.
"""

from typing import Annotated

from annotated_types import Gt

from pipeline.training.rules import rule

BUILT_IN_AS = "pipeline.learners.passive_aggressive"
"""See `Rule.is_built_in`. A copy of this file can leave it out."""


@rule
def passive_aggressive(s: float, xx: float, t: int, *, C: Annotated[float, Gt(0)]) -> float:
    """Return the paper's τ = min(C, loss / ‖x‖²), where the hinge loss is max(0, 1 − s)."""
    return min(C, (1 - s) / xx) if s < 1 else 0.0
