"""Nonlinear transforms z = Φ(x). `contract.py` says how to write one."""
