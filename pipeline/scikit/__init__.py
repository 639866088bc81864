"""Fitting scikit-learn estimators by a seed, and storing them safely with skops."""
