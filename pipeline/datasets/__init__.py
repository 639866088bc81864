"""Data sets. `contract.py` says how to write one."""
