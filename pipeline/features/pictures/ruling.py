"""Finding the lines of ruled or squared paper, and erasing them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from pipeline.features.pictures.page import FAINTEST_INK, ink_of

_STEEPEST_SLOPE = 0.2
"""Of a ruled line: 11°."""


@dataclass(frozen=True)
class Ruling:
    """The darkness of the thin lines that cross the page, and 0 between them."""

    horizontal: np.ndarray
    vertical: np.ndarray

    @classmethod
    def find(cls, grey: np.ndarray) -> Self:
        """Return the ruling of a page."""
        ink = ink_of(grey, max(grey.shape) // 6, is_cropped=False)
        return cls(horizontal=_horizontal_lines(ink), vertical=_horizontal_lines(ink.T).T)

    def erase(self, ink: np.ndarray) -> np.ndarray:
        """Return the ink without the lines, but with the strokes that cross them whole."""
        remaining = (ink - 1.2 * (self.horizontal + self.vertical)).clip(0)
        remaining = _rejoin_strokes(remaining, ink, self.horizontal > 0)
        return _rejoin_strokes(remaining.T, ink.T, self.vertical.T > 0).T


def _rejoin_strokes(remaining: np.ndarray, ink: np.ndarray, is_erased: np.ndarray) -> np.ndarray:
    """Give back the ink of strokes that go on above and below an erased horizontal line."""
    if not is_erased.any():
        return remaining
    # Down each column, these are by turns the top and the bottom of a line.
    edges = np.flatnonzero(np.diff(is_erased.T, prepend=False, append=False))
    thickness = int(np.quantile(edges[1::2] - edges[::2], 0.9))
    joined = ndimage.grey_closing(remaining, (thickness + 3, 1))
    return np.where(is_erased, np.minimum(joined, ink), remaining)


def _horizontal_lines(ink: np.ndarray) -> np.ndarray:
    """Return for each pixel the darkness of the nearly horizontal line through it.

    It is a Hough transform: for each slope, the inked pixels are counted along parallel lines.
    """
    height, width = ink.shape
    lines = np.zeros_like(ink)
    thickened = ndimage.maximum_filter1d(ink, 3, axis=0)
    thin_ink = thickened - ndimage.grey_opening(thickened, (height // 25 + 3, 1))
    y, x = np.nonzero(thickened > FAINTEST_INK)
    if not len(y):
        return lines
    is_thin = thin_ink[y, x] > FAINTEST_INK
    darkness = np.where(is_thin, thin_ink[y, x], 0)

    on_full_line = np.zeros(len(y))
    on_partial_line = np.zeros(len(y))
    greatest_rise = int(_STEEPEST_SLOPE * width)
    for rise in range(-greatest_rise, greatest_rise + 1, 2):
        column_shifts = greatest_rise + rise * np.arange(width) // width
        line_of_pixel = y + column_shifts[x]
        # A tilted line may leave by the top or the bottom, and is then shorter.
        lengths = np.convolve(np.bincount(column_shifts), np.ones(height))
        thin_counts = np.bincount(line_of_pixel, is_thin, len(lengths))
        is_line = (thin_counts > 0.5 * lengths) & (lengths > width / 4)
        if not is_line.any():
            continue
        total_darkness = np.bincount(line_of_pixel, darkness, len(lengths))
        mean_darkness = np.where(is_line, total_darkness / np.maximum(thin_counts, 1), 0)
        is_full = np.bincount(line_of_pixel, minlength=len(lengths)) > 0.9 * lengths
        on_full_line = np.maximum(on_full_line, np.where(is_full, mean_darkness, 0)[line_of_pixel])
        # No digit has four horizontal bars, so that many need not reach the frame.
        separate_lines = np.count_nonzero(is_line[1:] & ~is_line[:-1])
        if separate_lines >= 4:
            on_partial_line = np.maximum(on_partial_line, mean_darkness[line_of_pixel])
    lines[y, x] = on_full_line if on_full_line.any() else on_partial_line
    return lines
