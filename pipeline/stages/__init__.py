"""The five stages of dvc.yaml: `download`, `features`, `train`, `evaluate` and `track`.

Start at `execute.py`, which takes a command's runs through them.
"""
