"""The two features of Learning From Data: how much ink there is, and how symmetric it is."""

import numpy as np

NAMES = ("intensity", "symmetry")


def extract(images: np.ndarray) -> np.ndarray:
    p = images.astype(float)
    intensity = (p.mean(axis=(1, 2)) + 1) / 2
    left_right = np.abs(p - p[:, :, ::-1]).mean(axis=(1, 2))
    up_down = np.abs(p - p[:, ::-1, :]).mean(axis=(1, 2))
    return np.column_stack([intensity, -4 * (left_right + up_down)])
