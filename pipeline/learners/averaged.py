"""The averaged perceptron: run PLA, and report the mean of its weights after each iteration.

Freund and Schapire, "Large margin classification using the perceptron algorithm", Machine
Learning 37, 1999.
"""

from dataclasses import replace

import numpy as np

from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.training.loops.record import NO_POINT
from pipeline.training.rule_walk import Init, Pick, walk
from pipeline.training.walk import Walk

ANYTIME = True
READOUT = "average"


def learn(problem: Problem, *, pick: Pick, init: Init, margin: Margin) -> Walk:
    """Run PLA, and report the mean of its weights so far."""
    return average(problem, walk(problem, pla, pick=pick, init=init, margin=margin))


def average(problem: Problem, path: Walk) -> Walk:
    """Return the mean of the weights so far, along the walk of any rule, for the whole budget.

    Once the walk has ended, by convergence or by its `tolerance`, its last weights go on counting.
    The mean keeps moving towards them, so it has never converged itself.
    """
    used = np.full(problem.iterations, NO_POINT, path.used.dtype)
    used[: path.iterations] = path.used
    return replace(path, used=used, converged=False, averaged=True)
