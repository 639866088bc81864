"""Affine warps of images: standing slanted digits upright, and making distorted copies."""

import numpy as np
from numba import njit


def deskew(images: np.ndarray) -> np.ndarray:
    """Shear each image so that its ink stands upright, and centre the ink."""
    ink = np.maximum(images + 1, 0)
    side = images.shape[1]
    offsets = (np.arange(side) - (side - 1) / 2).astype(images.dtype)
    row_ink = ink.sum(axis=2)
    row_moments = ink @ offsets
    total = np.maximum(row_ink.sum(axis=1), 1e-9)
    mean_y = row_ink @ offsets / total
    mean_x = row_moments.sum(axis=1) / total
    covariance = row_moments @ offsets / total - mean_x * mean_y
    variance_y = row_ink @ offsets**2 / total - mean_y**2
    slant = covariance / np.maximum(variance_y, 1e-3)

    maps = np.tile(np.eye(2, 3), (len(images), 1, 1))
    maps[:, 1, 0] = np.clip(slant, -1.5, 1.5)
    maps[:, 0, 2] = mean_y
    maps[:, 1, 2] = mean_x
    return _warp(images, maps)


def distort(images: np.ndarray, seed: int) -> np.ndarray:
    """Turn, stretch, shear and shift each image a little, at random."""
    shift = images.shape[1] / 16
    largest_change = np.array([[0.12, 0.18, shift], [0.18, 0.12, shift]])
    noise = np.random.default_rng(seed).uniform(-1, 1, (len(images), 2, 3))
    return _warp(images, np.eye(2, 3) + largest_change * noise)


@njit(cache=True, nogil=True)
def _warp(images: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """Return images whose pixel (y, x), from the centre, is the old one's at map · (y, x, 1)."""
    warped = np.empty_like(images)
    side = images.shape[1]
    middle = (side - 1) / 2
    for number in range(len(images)):
        affine = maps[number]
        for row in range(side):
            for column in range(side):
                y = row - middle
                x = column - middle
                source_y = affine[0, 0] * y + affine[0, 1] * x + affine[0, 2] + middle
                source_x = affine[1, 0] * y + affine[1, 1] * x + affine[1, 2] + middle
                warped[number, row, column] = _interpolate(images, number, source_y, source_x)
    return warped


@njit(inline="always")
def _interpolate(images: np.ndarray, number: int, y: float, x: float) -> float:
    """Return an image's value between its pixels, bilinearly. Outside it there is paper."""
    side = images.shape[1]
    top = int(np.floor(y))
    left = int(np.floor(x))
    ink = 0.0
    for row in (top, top + 1):
        for column in (left, left + 1):
            if 0 <= row < side and 0 <= column < side:
                weight = (1 - abs(y - row)) * (1 - abs(x - column))
                ink += weight * (images[number, row, column] + 1)
    return ink - 1
