"""Gallant's pocket with ratchet: weights must earn a look by a long run of right answers."""

import numpy as np

from pipeline.learners import pla
from pipeline.learners.history import Steps, weights_at
from pipeline.learners.problem import Problem


def learn(problem: Problem, *, init: pla.Init, margin: pla.Margin) -> Steps:
    points = problem.points
    walk = pla.learn(problem, pick="any", init=init, margin=margin)
    e_in = problem.mistakes(walk)
    born = walk.changes
    streaks = np.append(born[1:] - 1, walk.iterations) - born

    pocket, pocketed, record = [0], [0], 0
    for t, streak in zip(born[streaks > 0].tolist(), streaks[streaks > 0].tolist(), strict=True):
        if streak > record and e_in[t] < e_in[pocket[-1]]:
            record += 1  # they go in at the very answer that beats the record
            pocket.append(t)
            pocketed.append(t + record)
    if walk.converged and e_in[-1] < e_in[pocket[-1]]:
        # Weights that are never wrong would beat any record, so the walk need not wait for it.
        pocket.append(walk.iterations)
        pocketed.append(walk.iterations)
    weights = weights_at(walk, points, pocket)
    return Steps(weights, np.array(pocketed), walk.iterations, walk.converged)
