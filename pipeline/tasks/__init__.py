"""A learner on a sample: its curves, its figures and its model.

This folder and all that it uses is the shared core, which is part of every run's identity.
"""
