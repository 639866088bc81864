"""The machinery under the learners. It works on arrays, and knows nothing of files or settings.

A `Learner` (`learner.py`) is trained on a `Split` (`split.py`) and returns a `Trajectory`
(`trajectory.py`), which gives a `Predictor` (`predictors.py`) for any iteration.
"""
