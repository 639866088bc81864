"""From a data set's rows to features, the same way in training and in prediction.

`features` names a function `(images, *, options)`, called `extract` in a module of this folder.
Images have the shape (count, side, side), with paper at −1 and full ink at 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pipeline.code.options import Options, Parameters, as_declared, keywords
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.system.parallel import by_blocks
from pipeline.transforms.contract import as_matrix


@dataclass(frozen=True, kw_only=True)
class Features:
    """Features with their options set."""

    extract: Callable[[np.ndarray], object]
    names: tuple[str, ...] = ()
    keeps_columns: bool = False
    """It also applies to rows that are not images, and leaves them as they are."""

    def of(self, X: np.ndarray, schema: Schema, deskew: bool, copy: int = 0) -> np.ndarray:
        """The features of each row. Each `copy` above 0 is another random distortion of them."""
        if not schema.side:
            if deskew or copy or not self.keeps_columns:
                raise PocketlineError(
                    "These rows are not images, so only features=raw applies, without deskew or "
                    "augment. If a table's rows are square images, add data.image=true."
                )
            return X

        def block(rows: np.ndarray) -> np.ndarray:
            images = as_images(X[rows], schema)
            if deskew or copy:
                from pipeline.features import warps

                images = warps.deskew(images) if deskew else images
                images = warps.distort(images, copy * len(X) + int(rows[0])) if copy else images
            return as_matrix(self.extract(images), len(rows), "The features' function")

        return by_blocks(block, np.arange(len(X)))

    def names_for(self, schema: Schema) -> list[str]:
        """Names for axes; empty for features that have none."""
        return list(self.names) if schema.side else schema.encoded_columns


def parameters(written: object) -> Parameters:
    return keywords(_entry(written))


def features(written: object, options: Options) -> Features:
    part = Features(extract=partial(_entry(written), **options))
    return as_declared(part, written, "extract") if isinstance(written, ModuleType) else part


def _entry(written: object) -> Callable[..., object]:
    function = vars(written).get("extract") if isinstance(written, ModuleType) else written
    if not callable(function):
        raise PocketlineError("It does not make features. Name a function of images.")
    return function


def as_images(X: np.ndarray, schema: Schema) -> np.ndarray:
    """Rows in the source's units, as images with paper at −1 and ink at 1."""
    pixels = X.astype(np.float32 if X.dtype == np.uint8 else float)
    pixels -= (schema.ink + schema.paper) / 2
    pixels /= (schema.ink - schema.paper) / 2
    return pixels.reshape(-1, schema.side, schema.side)
