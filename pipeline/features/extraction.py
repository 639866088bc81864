"""From a data set's rows to features, the same way in training and in prediction.

`features` names a function `(images, *, options)`, called `extract` in a module of this folder.
Images have the shape (count, side, side), with paper at −1 and full ink at 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pipeline.code.options import Options, Parameters, option_parameters, with_declarations
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.system.blocks import by_blocks
from pipeline.transforms.transform import as_matrix


@dataclass(frozen=True, kw_only=True)
class Features:
    """Features with their options set."""

    extract: Callable[[np.ndarray], object]
    names: tuple[str, ...] = ()
    keeps_columns: bool = False
    """It also applies to rows that are not images, and leaves them as they are."""

    def of(self, X: np.ndarray, schema: Schema, deskew: bool, copy: int = 0) -> np.ndarray:
        """Return the features of each row. Each `copy` above 0 is another random distortion."""
        if not schema.side:
            if deskew or copy or not self.keeps_columns:
                raise PocketlineError(
                    "These rows are not images, so only features=raw applies, without deskew or "
                    "augment. If a table's rows are square images, add data.image=true."
                )
            return X

        def extract_block(positions: np.ndarray) -> np.ndarray:
            images = as_images(X[positions], schema)
            if deskew or copy:
                from pipeline.features import warps  # only now, as it loads Numba

                if deskew:
                    images = warps.deskew(images)
                if copy:
                    images = warps.distort(images, seed=copy * len(X) + int(positions[0]))
            return as_matrix(self.extract(images), len(positions), "The features' function")

        return by_blocks(extract_block, np.arange(len(X)))

    def names_for(self, schema: Schema) -> list[str]:
        """Return the features' names, or an empty list if they have none."""
        return list(self.names) if schema.side else schema.encoded_columns


def parameters(source: object) -> Parameters:
    """Return the options that a module or function of features takes."""
    return option_parameters(_extract_function(source))


def features(source: object, options: Options) -> Features:
    """Return the features that a module or function makes with these options."""
    with_defaults = Features(extract=partial(_extract_function(source), **options))
    if isinstance(source, ModuleType):
        return with_declarations(with_defaults, source, "extract")
    return with_defaults


def _extract_function(source: object) -> Callable[..., object]:
    function = vars(source).get("extract") if isinstance(source, ModuleType) else source
    if not callable(function):
        raise PocketlineError("It does not make features. Name a function of images.")
    return function


def as_images(X: np.ndarray, schema: Schema) -> np.ndarray:
    """Return rows in the data set's own units as images, with paper at −1 and ink at 1."""
    pixels = X.astype(np.float32 if X.dtype == np.uint8 else float)
    pixels -= (schema.ink + schema.paper) / 2
    pixels /= (schema.ink - schema.paper) / 2
    return pixels.reshape(-1, schema.side, schema.side)
