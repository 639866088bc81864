"""The averaged perceptron: run PLA, and report the mean of its weights after each iteration."""

from dataclasses import replace

from pipeline.learners import pla
from pipeline.learners.history import Walk
from pipeline.learners.problem import Problem


def learn(problem: Problem, *, pick: pla.Pick, init: pla.Init, margin: pla.Margin) -> Walk:
    return replace(pla.learn(problem, pick=pick, init=init, margin=margin), averaged=True)
