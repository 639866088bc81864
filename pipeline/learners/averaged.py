"""The averaged perceptron: run PLA, and report the mean of its weights after each iteration."""

from dataclasses import replace

from pipeline.learners.history import Walk
from pipeline.learners.pla import Margin, pla
from pipeline.learners.problem import Problem
from pipeline.learners.walking import Init, Pick, walk

ANYTIME = True


def learn(problem: Problem, *, pick: Pick, init: Init, margin: Margin) -> Walk:
    return average(problem, walk(problem, pla, pick=pick, init=init, margin=margin))


def average(problem: Problem, path: Walk) -> Walk:
    """The mean of the weights so far, along the walk of any rule."""
    return replace(path, averaged=True)
