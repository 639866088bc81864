"""The pocket algorithm: run PLA, and keep the weights with the lowest E_in so far."""

import numpy as np
from numba import njit

from pipeline.learners.history import Steps, Walk
from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.learners.walking import Init, Pick, walk

ANYTIME = True


def learn(problem: Problem, *, pick: Pick, init: Init, margin: Margin) -> Steps:
    return pocket(problem, walk(problem, pla, pick=pick, init=init, margin=margin))


def pocket(problem: Problem, path: Walk) -> Steps:
    """The best weights so far, along the walk of any rule."""
    return path.held_from(problem.points, improvements(problem.mistakes(path)))


@njit(cache=True, nogil=True)
def improvements(e_in: np.ndarray) -> np.ndarray:
    """The iterations whose weights go in the pocket. The start does, and a tie does not."""
    pocketed = [0]
    for t in range(1, len(e_in)):
        if e_in[t] < e_in[pocketed[-1]]:
            pocketed.append(t)
    return np.array(pocketed)
