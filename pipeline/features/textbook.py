"""The two features of Learning From Data: how much ink there is, and how symmetric it is."""

import numpy as np

NAMES = ("intensity", "symmetry")


def extract(images: np.ndarray) -> np.ndarray:
    """Return each image's intensity and symmetry."""
    pixels = images.astype(float)
    intensity = (pixels.mean(axis=(1, 2)) + 1) / 2
    left_right_asymmetry = np.abs(pixels - pixels[:, :, ::-1]).mean(axis=(1, 2))
    up_down_asymmetry = np.abs(pixels - pixels[:, ::-1, :]).mean(axis=(1, 2))
    symmetry = -4 * (left_right_asymmetry + up_down_asymmetry)
    return np.column_stack([intensity, symmetry])
