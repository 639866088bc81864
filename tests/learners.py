"""Learners that a user might write, and a way to show that no learner is trained."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from pipeline.training.learner import Learner

MODULE = '''
"""Two learners."""
import numpy as np
from helper import scale
from pipeline.learners.history import Steps

TABLE = {"shift": 0.0}
TABLE["shift"] = 0.0
UNUSED = TABLE.setdefault("unused", 1)

def centroid(problem):
    X, y = problem.points.X, problem.points.y
    w = scale() * (X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0))
    w[0] = TABLE["shift"] - w @ X.mean(axis=0)
    return Steps.solved(w)

def constant(problem):
    return Steps.solved(np.full(problem.points.width, 7.0))
'''
HELPER = "SIGN = 1\ndef scale():\n    return SIGN\ndef other():\n    return 2\n"


def write_centroids(project):
    """Give the project the learners `centroid` and `constant`."""
    project.write("mine.py", MODULE)
    project.write("helper.py", HELPER)
    for name in ("centroid", "constant"):
        project.write(f"conf/model/{name}.yaml", f"{name}:\n  _target_: mine.{name}\n")


@contextmanager
def training_forbidden():
    """Within the block, every kind of learner fails if it is asked to train."""
    failure = AssertionError("A learner was trained.")
    with ExitStack() as stack:
        for kind in _subclasses(Learner):
            stack.enter_context(mock.patch.object(kind, "train", side_effect=failure))
        yield


def _subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
