"""What a learner that is a function is given: `problem.points`, `.iterations` and `.seed`."""

from pipeline.training.problem import Problem

__all__ = ["Problem"]
