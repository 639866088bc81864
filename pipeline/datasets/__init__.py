"""Data sets. `loader.py` says how to write one."""
