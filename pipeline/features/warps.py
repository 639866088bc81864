"""Affine warps of images: standing slanted digits upright, and making distorted copies."""

import numpy as np
from numba import njit


def deskew(images: np.ndarray) -> np.ndarray:
    """Shear each image so that its ink stands upright, and centre the ink."""
    ink = np.maximum(images + 1, 0)
    at = (np.arange(images.shape[1]) - (images.shape[1] - 1) / 2).astype(images.dtype)
    rows = ink.sum(axis=2)
    total = np.maximum(rows.sum(axis=1), 1e-9)
    moments = ink @ at
    y, x = rows @ at / total, moments.sum(axis=1) / total
    slant = (moments @ at / total - x * y) / np.maximum(rows @ at**2 / total - y**2, 1e-3)
    maps = np.tile(np.eye(2, 3), (len(images), 1, 1))
    maps[:, 1, 0], maps[:, 0, 2], maps[:, 1, 2] = np.clip(slant, -1.5, 1.5), y, x
    return _warp(images, maps)


def distort(images: np.ndarray, seed: int) -> np.ndarray:
    """Turn, stretch, shear and shift each image a little, at random."""
    shift = images.shape[1] / 16
    reach = np.array([[0.12, 0.18, shift], [0.18, 0.12, shift]])
    noise = np.random.default_rng(seed).uniform(-1, 1, (len(images), 2, 3))
    return _warp(images, np.eye(2, 3) + reach * noise)


@njit(cache=True, nogil=True)
def _warp(images: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """Pixel (y, x), measured from the centre, is interpolated at maps[n] · (y, x, 1)."""
    out = np.empty_like(images)
    side = images.shape[1]
    middle = (side - 1) / 2
    for n in range(len(images)):
        m = maps[n]
        for i in range(side):
            for j in range(side):
                y = m[0, 0] * (i - middle) + m[0, 1] * (j - middle) + m[0, 2] + middle
                x = m[1, 0] * (i - middle) + m[1, 1] * (j - middle) + m[1, 2] + middle
                top, left = int(np.floor(y)), int(np.floor(x))
                ink = 0.0
                for row in (top, top + 1):
                    for column in (left, left + 1):
                        if 0 <= row < side and 0 <= column < side:
                            weight = (1 - abs(y - row)) * (1 - abs(x - column))
                            ink += weight * (images[n, row, column] + 1)
                out[n, i, j] = ink - 1
    return out
