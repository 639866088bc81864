"""From a data set's rows to features, the same way in training and in prediction."""

from typing import Any

import numpy as np

from pipeline.components import find, options_of
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.parallel import by_blocks


def as_images(X: np.ndarray, schema: Schema) -> np.ndarray:
    """Rows in the source's units, as images with paper at −1 and ink at 1."""
    pixels = X.astype(np.float32 if X.dtype == np.uint8 else float)
    pixels -= (schema.ink + schema.paper) / 2
    pixels /= (schema.ink - schema.paper) / 2
    return pixels.reshape(-1, schema.side, schema.side)


def features_of(
    X: np.ndarray, schema: Schema, features: dict[str, Any], deskew: bool, copy: int = 0
) -> np.ndarray:
    """The features of each row. Each `copy` above 0 is another random distortion of the rows."""
    module = find("features", features["name"])
    if not schema.side:
        if deskew or copy or not getattr(module, "KEEPS_COLUMNS", False):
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
            images = warps.distort(images, seed=copy * len(X) + int(rows[0])) if copy else images
        return module.extract(images, **options_of(features))

    return by_blocks(block, np.arange(len(X)))


def feature_names(schema: Schema, features: dict[str, Any]) -> list[str]:
    """Names for axes; empty for features that have none."""
    module = find("features", features["name"])
    return list(getattr(module, "NAMES", [] if schema.side else schema.encoded_columns))
