"""The pocket algorithm with ratchet: weights must earn a look by a long run of right answers.

PLA is shown random points. Its weights replace those in the pocket once they have been right more
times in a row than the pocket's were, and (this is the ratchet) only if their E_in is lower too.

Gallant, "Perceptron-based learning algorithms", IEEE Transactions on Neural Networks 1, 1990.
"""

import numpy as np

from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.training.rule_walk import Init, walk
from pipeline.training.trajectory import Trajectory

ANYTIME = True


def learn(problem: Problem, *, init: Init, margin: Margin) -> Trajectory:
    """Run PLA on random points, and report the weights in the pocket."""
    path = walk(problem, pla, pick="any", init=init, margin=margin)
    e_in = path.training_errors()
    # Each of PLA's weight vectors is right from the iteration that made it until the next update.
    made_at = path.changes
    runs = np.append(made_at[1:] - 1, path.iterations) - made_at
    has_run = runs > 0

    pocket = [0]  # each weight vector that has been in it, by the iteration that made it
    pocketed_at = [0]
    pocket_run = 0
    for t, run in zip(made_at[has_run].tolist(), runs[has_run].tolist(), strict=True):
        if run > pocket_run and e_in[t] < e_in[pocket[-1]]:
            pocket_run += 1  # they go in at the very answer that beats the pocket's run
            pocket.append(t)
            pocketed_at.append(t + pocket_run)
    if path.converged and e_in[-1] < e_in[pocket[-1]]:
        # Weights that are never wrong would beat any run, so the walk need not wait for it.
        pocket.append(path.iterations)
        pocketed_at.append(path.iterations)
    return path.holding(np.array(pocket), since=np.array(pocketed_at))
