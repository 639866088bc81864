"""Rows of pixels in which paper and ink have changed places."""

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.features.extraction import as_images


def invert_if_negative(X: np.ndarray, schema: Schema, notes: list[str]) -> np.ndarray:
    """Return the rows, or their negatives if their edges have the colour of ink in training.

    A file is judged as a whole, so that one heavy image among many is left as it is.
    """
    if not schema.side or not len(X):
        return X
    is_edge = np.ones((schema.side, schema.side), bool)
    is_edge[1:-1, 1:-1] = False
    # The first rows are enough, and a copy of them all could be large.
    edge_colour = np.median(as_images(X[:1000], schema)[:, is_edge])
    if not 0.7 < edge_colour < 1.3:  # ink is 1
        return X
    notes.append(
        f"Paper is near {schema.ink:g} here, and was {schema.paper:g} in training, "
        "so the pixels were inverted."
    )
    return schema.paper + schema.ink - X
