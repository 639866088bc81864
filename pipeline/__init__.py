"""Pocketline: tracked experiments with linear models on handwritten digits.

This file holds the public names. To follow a run through the code, start at `stages/execute.py`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

import pipeline.storage.package  # noqa: F401  (notes how the files stand, before any is loaded)

if TYPE_CHECKING:
    from pipeline.commands.frames import load_curves, load_runs
    from pipeline.commands.run import run
    from pipeline.components.check_learner import check_learner
    from pipeline.errors import PocketlineError
    from pipeline.estimators import Perceptron, Pocket
    from pipeline.models.model import Model
    from pipeline.training.rules import rule

__all__ = [
    "Model",
    "Perceptron",
    "Pocket",
    "PocketlineError",
    "check_learner",
    "load_curves",
    "load_runs",
    "rule",
    "run",
]

_MODULE_OF = {
    "Model": "models.model",
    "Perceptron": "estimators",
    "Pocket": "estimators",
    "PocketlineError": "errors",
    "check_learner": "components.check_learner",
    "load_curves": "commands.frames",
    "load_runs": "commands.frames",
    "rule": "training.rules",
    "run": "commands.run",
}


def __getattr__(name: str) -> object:
    """Import a public name when it is first used.

    That way `--help` does not wait for Numba, nor do the estimators wait for Hydra.
    """
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    module = import_module(f"pipeline.{_MODULE_OF[name]}")
    return getattr(module, name)
