"""What `data` is to the rest of Pocketline, and the two ways to write one.

- A function `(*, options)` that returns `X_train, y_train, X_test, y_test`.
- A module of this folder, with `load(downloads, *, options) -> Dataset`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from pipeline.code.options import Options, Parameters, option_parameters, with_declarations
from pipeline.datasets.arrays import dataset_from_arrays
from pipeline.datasets.dataset import Dataset
from pipeline.errors import PocketlineError


@dataclass(frozen=True, kw_only=True)
class Loader:
    """A data set with its options set."""

    load: Callable[..., Dataset]
    """Takes the folder for downloads, and any options that are to differ, such as the seed."""
    classes: tuple[str, ...] = ()
    """The class names, if they are known without loading the data."""
    synthetic: bool = False
    """Each seed draws new rows, where otherwise it would split the same ones."""
    repeatable: bool = True
    """Its options and code say all that it depends on. A user's function may read anything."""


def parameters(definition: object) -> Parameters:
    """Return the options that a data set's module or function takes."""
    return option_parameters(_load_function(definition))


def loader(definition: object, options: Options) -> Loader:
    """Return the loader for a data set's module or function, with these options set."""
    load = partial(_load_function(definition), **options)
    if isinstance(definition, ModuleType):
        return with_declarations(Loader(load=load), definition, "load")

    def load_arrays(downloads: Path, **changed_options: object) -> Dataset:
        return dataset_from_arrays(load(**changed_options))

    module = sys.modules[definition.__module__]
    is_synthetic = vars(module).get("SYNTHETIC", False)
    return Loader(load=load_arrays, synthetic=is_synthetic, repeatable=False)


def _load_function(definition: object) -> Callable:
    """Return a module's `load`, or the function itself."""
    function = vars(definition).get("load") if isinstance(definition, ModuleType) else definition
    if not callable(function):
        raise PocketlineError("It is not a data set. Name a function that returns its arrays.")
    return function
