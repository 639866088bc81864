"""python -m benchmarks.one_walk FILE ITERATIONS CORES: times Pocket with both curves.

`walks.py` runs it with today's `pipeline` on the path, and with the first release's.
"""

import json
import os
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_of
from pipeline.learners import pocket
from pipeline.learners.problem import Problem

IS_RELEASE = find_spec("pipeline.training") is None
history = import_module("pipeline.learners.history")
points = import_module("pipeline.learners.points" if IS_RELEASE else "pipeline.training.points")


def count_both_curves(arrays: list[np.ndarray], iterations: int) -> list[int]:
    """Run Pocket, and return the sums of PLA's training mistakes and of the pocket's test ones."""
    X, y, X_test, y_test = arrays
    train = points.Points.of(X, y)
    test = points.Points.of(X_test, y_test)
    problem = Problem(train, iterations, 0)
    pocketed = pocket.learn(problem, pick="mistake", init="zeros", margin=0)
    (walk,) = problem.walks.values()
    if IS_RELEASE:
        on_train = problem.mistakes(walk)  # type: ignore[attr-defined]
        on_test = history.curve(pocketed, train, test.mistakes, len(test))
    else:
        on_train = walk.mistakes(train)
        on_test = pocketed.mistakes(test)  # type: ignore[attr-defined]
    return [int(on_train.sum()), int(on_test.sum())]


def main(file: str, iterations: str, cores: str) -> None:
    """Print the fields of a `walks.Timing` as JSON."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    work = partial(count_both_curves, list(np.load(file).values()), int(iterations))
    with threadpool_limits(1):
        print(json.dumps({"seconds": best_of(work), "counts": work()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
