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
    count, side, _ = images.shape
    p = np.pad(images.astype(np.float32), ((0, 0), (1, 1), (1, 1)), constant_values=-1)
    across, down = p[:, :, 2:] - p[:, :, :-2], p[:, 2:] - p[:, :-2]
    gx = (across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]).ravel()  # Sobel
    gy = (down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]).ravel()

    # Each gradient's strength is shared between the two directions nearest to its own.
    edge = np.flatnonzero((gx != 0) | (gy != 0))
    gx, gy = gx[edge], gy[edge]
    strength = np.sqrt(gx * gx + gy * gy)
    turn = (np.arctan2(gy, gx) + np.float32(np.pi)) * np.float32(directions / (2 * np.pi))
    lower = np.floor(turn)
    share = strength * (turn - lower)
    planes = np.zeros((directions, count * side * side), np.float32)
    planes[lower.astype(int) % directions, edge] = strength - share
    planes[(lower.astype(int) + 1) % directions, edge] = share

    cell = side / grid
    offsets = np.arange(side)[:, None] + 0.5 - cell * (np.arange(grid) + 0.5)
    bell = np.exp(-2 * (offsets / cell) ** 2).astype(np.float32)
    pooled = bell.T @ (planes.reshape(-1, side) @ bell).reshape(-1, side, grid)
    features = np.sqrt(pooled.reshape(directions, count, -1).swapaxes(0, 1).reshape(count, -1))
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
