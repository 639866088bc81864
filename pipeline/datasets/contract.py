"""What `data` is to the rest of Pocketline, and the two ways to write one.

- A function `(*, options)` that returns `X_train, y_train, X_test, y_test`.
- A module of this folder, with `load(downloads, *, options) -> Dataset`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pipeline.code.options import Options, Parameters, as_declared, keywords
from pipeline.datasets.dataset import Dataset, Rows, Schema, looks_like_classes, of_images
from pipeline.errors import PocketlineError


@dataclass(frozen=True, kw_only=True)
class Loader:
    """A data set with its options set."""

    load: Callable[..., Dataset]
    """Takes the folder for downloads, and any options that are to differ, such as the seed."""
    classes: tuple[str, ...] = ()
    """If they are known without loading it."""
    synthetic: bool = False
    """Each seed draws new rows, where otherwise it would split the same ones."""
    repeatable: bool = True
    """Its options and code say all that it depends on. A user's function may read anything."""


def parameters(written: object) -> Parameters:
    return keywords(_entry(written))


def loader(written: object, options: Options) -> Loader:
    load = partial(_entry(written), **options)
    if isinstance(written, ModuleType):
        return as_declared(Loader(load=load), written, "load")
    synthetic = vars(sys.modules[written.__module__]).get("SYNTHETIC", False)
    return Loader(
        load=lambda downloads, **other: _of_arrays(load(**other)),
        synthetic=synthetic,
        repeatable=False,
    )


def _entry(written: object) -> Callable:
    function = vars(written).get("load") if isinstance(written, ModuleType) else written
    if not callable(function):
        raise PocketlineError("It is not a data set. Name a function that returns its arrays.")
    return function


def _of_arrays(arrays: object) -> Dataset:
    """Rows of shape (side, side) are images, and a few whole numbers are classes."""
    order = "Return X_train, y_train, X_test, y_test, in that order"
    if not isinstance(arrays, tuple | list) or len(arrays) != 4:
        raise PocketlineError(f"The data's function did not return four arrays. {order}.")
    X, y, X_test, y_test = map(np.asarray, arrays)
    if not (
        (y.shape, y_test.shape) == (X.shape[:1], X_test.shape[:1])
        and X.shape[1:] == X_test.shape[1:]
        and X.size
        and X_test.size
        and (X.ndim <= 2 or X.shape[2:] == X.shape[1:2])
    ):
        shapes = ", ".join(str(array.shape) for array in (X, y, X_test, y_test))
        raise PocketlineError(
            f"The data's function returned arrays of shapes {shapes}. {order}, with a label for "
            "each row. A row is a vector or a square image."
        )
    train, test = (_numbers(A.reshape(len(A), -1)) for A in (X, X_test))
    classes, targets = _targets(np.concatenate([y, y_test]))
    numbered = [f"x{j + 1}" for j in range(train.shape[1])]
    schema = Schema(classes, [*map(str, getattr(arrays[0], "columns", numbered))])
    schema = of_images(schema, train, []) if X.ndim == 3 else schema
    return Dataset(Rows(train, targets[: len(y)]), Rows(test, targets[len(y) :]), schema)


def _numbers(A: np.ndarray) -> np.ndarray:
    try:
        return np.asarray_chkfinite(A.astype(float))
    except (ValueError, TypeError):
        raise PocketlineError(
            "The data's function returned text, NaN or infinity where numbers belong. "
            "Fill or encode them there, or save the rows as a file and use data=table."
        ) from None


def _targets(y: np.ndarray) -> tuple[list[str], np.ndarray]:
    if y.dtype.kind == "f" and not looks_like_classes(y := _numbers(y)):
        return [], y
    names, positions = np.unique(y.astype(int) if y.dtype.kind == "f" else y, return_inverse=True)
    if len(names) < 2:
        raise PocketlineError("The data's function returned one class. Return at least two.")
    return [str(name) for name in names], positions
