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
        problem.walks[rule] = _walk(problem, *rule)
    return problem.walks[rule]


def _walk(problem: Problem, pick: Pick, init: Init, margin: float) -> Walk:
    p, seed = problem.points, problem.seed
    start = np.zeros(p.width) if init == "zeros" else least_squares(p.X, p.y, ridge=0)
    w = start.copy()
    used, scratch = np.empty(problem.iterations, np.int32), np.empty(len(p), np.int64)
    if (p.width, pick, margin) == (kernels.PLANE, "mistake", 0):
        mistakes = np.empty(len(used) + 1, np.int32)
        done = kernels.walk_in_plane(w, p.plane, seed, used, mistakes, scratch)
        walk = Walk(start, used[:done], w, converged=bool(mistakes[done] == 0))
        problem.counted[walk] = mistakes[: done + 1]
        return walk
    done, converged = kernels.walk(
        w, p.pool, p.members, p.y, _PICKS[pick], margin, seed, used, scratch
    )
    return Walk(start, used[:done], w, converged)
