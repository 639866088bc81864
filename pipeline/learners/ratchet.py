"""Gallant's pocket with ratchet: weights must earn a look by a long run of right answers."""

import numpy as np

from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.training.rule_walk import Init, walk
from pipeline.training.trajectory import Trajectory

ANYTIME = True


def learn(problem: Problem, *, init: Init, margin: Margin) -> Trajectory:
    path = walk(problem, pla, pick="any", init=init, margin=margin)
    e_in = path.training_errors()
    born = path.changes
    streaks = np.append(born[1:] - 1, path.iterations) - born

    pocket, pocketed, record = [0], [0], 0
    for t, streak in zip(born[streaks > 0].tolist(), streaks[streaks > 0].tolist(), strict=True):
        if streak > record and e_in[t] < e_in[pocket[-1]]:
            record += 1  # they go in at the very answer that beats the record
            pocket.append(t)
            pocketed.append(t + record)
    if path.converged and e_in[-1] < e_in[pocket[-1]]:
        # Weights that are never wrong would beat any record, so the walk need not wait for it.
        pocket.append(path.iterations)
        pocketed.append(path.iterations)
    return path.holding(np.array(pocket), since=np.array(pocketed))
