"""Learners: arrays in, weights out. Start with `pla.py` and `pocket.py`.

`rules.py` says what a rule is, and `contract.py` what else can be a `model`.
"""
