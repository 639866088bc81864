"""Pocketline: tracked experiments with linear models on handwritten digits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.errors import PocketlineError
    from pipeline.estimators import Perceptron, Pocket
    from pipeline.launch import run
    from pipeline.model import Model

__all__ = ["Model", "Perceptron", "Pocket", "PocketlineError", "run"]

_HOMES = {
    "Model": "model",
    "Perceptron": "estimators",
    "Pocket": "estimators",
    "PocketlineError": "errors",
    "run": "launch",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: `--help` must not wait for Numba, nor the estimators for Hydra.
    if name not in _HOMES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(import_module(f"pipeline.{_HOMES[name]}"), name)
