"""The pocket algorithm: run PLA, and keep the weights with the lowest E_in so far.

Gallant, "Perceptron-based learning algorithms", IEEE Transactions on Neural Networks 1, 1990, in
the form of Abu-Mostafa, Magdon-Ismail and Lin, Learning from Data, 2012, section 3.1.
"""

import numpy as np
from numba import njit

from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.training.rule_walk import Init, Pick, walk
from pipeline.training.trajectory import Trajectory

ANYTIME = True
READOUT = "pocket"


def learn(problem: Problem, *, pick: Pick, init: Init, margin: Margin) -> Trajectory:
    """Run PLA, and report its best weights so far."""
    return pocket(walk(problem, pla, pick=pick, init=init, margin=margin))


def pocket(trajectory: Trajectory) -> Trajectory:
    """Return the model with the lowest E_in so far, at each iteration of any trajectory."""
    iterations = trajectory.curve_iterations(trajectory.iterations)
    pocketed = iterations[improvements(trajectory.training_errors())]
    return trajectory.holding(pocketed, since=pocketed)


@njit(cache=True, nogil=True)
def improvements(e_in: np.ndarray) -> np.ndarray:
    """Return where the pocket is replaced. The start goes in, and a tie does not."""
    pocketed = [0]
    for t in range(1, len(e_in)):
        if e_in[t] < e_in[pocketed[-1]]:
            pocketed.append(t)
    return np.array(pocketed)
