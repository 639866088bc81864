"""Learners: arrays in, weights out.

Each `model=NAME` is a module here. A linear learner has `learn(problem, **options) -> History`.
A reference that is not linear has `fit` and `signals` instead; see `pipeline.tasks.reference`.
"""
