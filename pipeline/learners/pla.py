"""The perceptron learning algorithm: pick a mistake, w ← w + y·x, repeat."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from pipeline.learners import kernels
from pipeline.learners.history import Walk
from pipeline.learners.problem import Problem
from pipeline.learners.regression import least_squares

Pick = Literal["mistake", "any", "cyclic"]
Init = Literal["zeros", "regression"]
Margin = Annotated[float, Ge(0)]

_PICKS = {"mistake": kernels.MISTAKE, "any": kernels.ANY, "cyclic": kernels.CYCLIC}


def learn(problem: Problem, *, pick: Pick, init: Init, margin: Margin) -> Walk:
    """Update on points with y·(w·x) ≤ margin, until none is left or the budget is spent."""
    rule = (pick, init, float(margin))
    if rule not in problem.walks:
        p = problem.points
        start = np.zeros(p.width) if init == "zeros" else least_squares(p.X, p.y, ridge=0)
        w, used = start.copy(), np.empty(problem.iterations, np.int32)
        done, converged = kernels.walk(
            w, p.pool, p.members, p.y, p.plane, _PICKS[pick], float(margin), problem.seed, used
        )
        problem.walks[rule] = Walk(start, used[:done], converged)
    return problem.walks[rule]
