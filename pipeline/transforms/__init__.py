"""Nonlinear transforms z = Φ(x). `transform.py` says how to write one."""
