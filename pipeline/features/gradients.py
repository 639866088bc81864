"""How much edge runs in each direction, near each point of a coarse grid."""

from typing import Annotated

import numpy as np
from annotated_types import Interval


def extract(
    images: np.ndarray,
    *,
    directions: Annotated[int, Interval(ge=2, le=36)],
    grid: Annotated[int, Interval(ge=1, le=16)],
) -> np.ndarray:
    """Return for each image a vector of length 1, with `directions` × `grid` × `grid` entries."""
    count, side, _ = images.shape
    strengths = _strength_by_direction(images, directions)
    pooled = _pool(strengths.reshape(-1, side, side), grid)
    by_image = pooled.reshape(directions, count, -1).swapaxes(0, 1).reshape(count, -1)
    features = np.sqrt(by_image)
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)


def _strength_by_direction(images: np.ndarray, directions: int) -> np.ndarray:
    """Return a row for each direction, with a column for each pixel of each image.

    A gradient's strength is shared between the two directions that are nearest to its own.
    """
    padded = np.pad(images.astype(np.float32), ((0, 0), (1, 1), (1, 1)), constant_values=-1)
    across = padded[:, :, 2:] - padded[:, :, :-2]
    down = padded[:, 2:] - padded[:, :-2]
    sobel_x = (across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]).ravel()
    sobel_y = (down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]).ravel()

    on_edge = np.flatnonzero((sobel_x != 0) | (sobel_y != 0))
    dx = sobel_x[on_edge]
    dy = sobel_y[on_edge]
    strength = np.sqrt(dx * dx + dy * dy)
    direction = (np.arctan2(dy, dx) + np.float32(np.pi)) * np.float32(directions / (2 * np.pi))
    lower = np.floor(direction)
    upper_share = strength * (direction - lower)
    strengths = np.zeros((directions, images.size), np.float32)
    strengths[lower.astype(int) % directions, on_edge] = strength - upper_share
    strengths[(lower.astype(int) + 1) % directions, on_edge] = upper_share
    return strengths


def _pool(planes: np.ndarray, grid: int) -> np.ndarray:
    """Return each square plane's sums around the points of a grid, under Gaussian weights."""
    side = planes.shape[1]
    cell = side / grid
    offsets = np.arange(side)[:, None] + 0.5 - cell * (np.arange(grid) + 0.5)
    gaussian = np.exp(-2 * (offsets / cell) ** 2).astype(np.float32)
    pooled_across = (planes.reshape(-1, side) @ gaussian).reshape(-1, side, grid)
    return gaussian.T @ pooled_across
