"""The pocket algorithm: run PLA, and keep the weights with the lowest E_in so far."""

import numpy as np

from pipeline.learners import pla
from pipeline.learners.history import Steps, weights_at
from pipeline.learners.problem import Problem


def learn(problem: Problem, *, pick: pla.Pick, init: pla.Init, margin: pla.Margin) -> Steps:
    walk = pla.learn(problem, pick=pick, init=init, margin=margin)
    e_in = problem.mistakes(walk)
    best = np.minimum.accumulate(e_in)
    # The start goes in the pocket; after that, a tie keeps the earlier weights.
    pocketed = np.concatenate([[True], best[1:] < best[:-1]]).nonzero()[0]
    pocket = weights_at(walk, problem.points, pocketed)
    return Steps(pocket, pocketed, walk.iterations, walk.converged)
