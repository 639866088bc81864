"""Plots: data in, picture out. Draw from the main thread only, as Matplotlib requires.

`run.py` lists the pictures of a run, and says how to add one. `summary.py` has those that compare
a command's runs, and `report_charts.py` those of the report.
"""
