"""Finding the lines of ruled or squared paper, and erasing them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from pipeline.features.pictures.page import FAINTEST, ink_of

_TILT = 0.2
"""The steepest slope of a ruled line, 11°."""


@dataclass(frozen=True)
class Ruling:
    """The darkness of the thin lines that cross the page, and 0 between them."""

    level: np.ndarray
    upright: np.ndarray

    @classmethod
    def on(cls, grey: np.ndarray) -> Self:
        ink = ink_of(grey, max(grey.shape) // 6, cropped=False)
        return cls(_lines(ink), _lines(ink.T).T)

    def erase(self, ink: np.ndarray) -> np.ndarray:
        left = (ink - 1.2 * (self.level + self.upright)).clip(0)
        return _rejoin(_rejoin(left, ink, self.level > 0).T, ink.T, self.upright.T > 0).T


def _rejoin(left: np.ndarray, ink: np.ndarray, erased: np.ndarray) -> np.ndarray:
    """Give back the ink of strokes that go on above and below a level line."""
    if not erased.any():
        return left
    steps = np.flatnonzero(np.diff(erased.T, prepend=False, append=False))
    thickness = int(np.quantile(steps[1::2] - steps[::2], 0.9))
    joined = ndimage.grey_closing(left, (thickness + 3, 1))
    return np.where(erased, np.minimum(joined, ink), left)


def _lines(ink: np.ndarray) -> np.ndarray:
    """For each pixel, the darkness of the level line through it. A Hough transform finds them."""
    height, width = ink.shape
    rules = np.zeros_like(ink)
    tall = ndimage.maximum_filter1d(ink, 3, axis=0)
    thin = tall - ndimage.grey_opening(tall, (height // 25 + 3, 1))
    y, x = np.nonzero(tall > FAINTEST)
    if not len(y):
        return rules
    narrow = thin[y, x] > FAINTEST
    darkness = thin[y, x] * narrow
    whole, partial = np.zeros((2, len(y)))
    most = int(_TILT * width)
    for rise in range(-most, most + 1, 2):
        drop = most + rise * np.arange(width) // width
        line = y + drop[x]
        # A tilted line may leave by the top or the bottom, and is then shorter.
        length = np.convolve(np.bincount(drop), np.ones(height))
        inked, slim = (np.bincount(line, w, len(length)) for w in (None, narrow))
        long = (slim > 0.5 * length) & (length > width / 4)
        if long.any():
            mean = long * np.bincount(line, darkness, len(length)) / np.maximum(slim, 1)
            whole = np.maximum(whole, (mean * (inked > 0.9 * length))[line])
            # No digit has four level bars, so that many need not reach the frame.
            if np.count_nonzero(long[1:] > long[:-1]) >= 4:
                partial = np.maximum(partial, mean[line])
    rules[y, x] = whole if whole.any() else partial
    return rules
