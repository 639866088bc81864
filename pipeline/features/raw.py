"""The pixels themselves. A table that holds no images gives its columns."""

import numpy as np

KEEPS_COLUMNS = True


def extract(images: np.ndarray) -> np.ndarray:
    """Return each image as one row of pixels."""
    return images.reshape(len(images), -1)
