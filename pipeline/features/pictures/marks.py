"""Which of the marks on a page are the digit, and whether they look like one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pipeline.features.pictures.page import FAINTEST_INK, border

Box = tuple[slice, ...]
"""Some rows and some columns."""
_STROKE_INK = 0.3
"""The share of full ink from which a pixel is part of a stroke."""
_NEIGHBOURS = np.ones((3, 3), bool)
"""Pixels that touch only at a corner belong to one mark too."""


@dataclass(frozen=True, kw_only=True)
class Digit:
    """The marks on a page that were taken for the digit."""

    ink: np.ndarray
    """The page with nothing else on it, from 0 to 1."""
    box: Box
    other_marks: float
    """The area of the marks that are neither the digit nor specks, as a share of the digit's."""
    is_cut_off: bool
    """It reaches the frame, in a picture that was not cropped to it."""

    @property
    def size(self) -> int:
        return _longer_side(self.box)

    @cached_property
    def stroke_width(self) -> float:
        """The width of the pen: a stroke's area is that times half of its outline."""
        is_inked = np.pad(self._is_inked, 1)
        # Counted along the grid, an outline is about a quarter too long.
        outline = (np.diff(is_inked, axis=0).sum() + np.diff(is_inked, axis=1).sum()) / 1.25
        return float(2 * is_inked.sum() / outline)

    @cached_property
    def warning(self) -> str:
        """Why this does not look like one digit; empty if it does."""
        height, width = self._is_inked.shape
        if self.other_marks > 0.35 or self._has_marks_side_by_side():
            return "it holds several marks"
        if self.is_cut_off:
            return "the mark runs off the picture"
        if width > 1.6 * height:
            return "the mark is much wider than it is tall"
        if self.stroke_width > 0.42 * self.size:
            return "the mark is a blot, not a stroke"
        stroke_length = self._is_inked.sum() / self.stroke_width
        if stroke_length > 5 * self.size:
            return "the mark has too many strokes"
        return ""

    @cached_property
    def _is_inked(self) -> np.ndarray:
        """The pixels of its box, with a pencil's grain and a pen's skips filled in."""
        widest_skip = 2 * (self.size // 35) + 1
        return ndimage.grey_closing(self.ink[self.box], widest_skip) > _STROKE_INK

    def _has_marks_side_by_side(self) -> bool:
        """Return whether two marks of nearly its full height stand beside each other."""
        height = len(self._is_inked)
        labels, _ = ndimage.label(self._is_inked, _NEIGHBOURS)
        spans = []
        for rows, columns in ndimage.find_objects(labels):
            if rows.stop - rows.start > 0.7 * height:
                spans.append(columns)
        overlap = 0.1 * height
        return any(right.start >= left.stop - overlap for left, right in permutations(spans, 2))


def find_digit(ink: np.ndarray, may_touch_frame: bool) -> Digit | None:
    """Return the largest mark with the pieces that belong to it, or None for a blank page."""
    full_ink = _full_ink(ink)
    if full_ink < 1.5 * FAINTEST_INK:
        return None
    # Each pixel is labelled with the number of its mark, or with 0 for paper.
    labels, _ = ndimage.label(ink > _STROKE_INK * full_ink, _NEIGHBOURS)
    sizes = np.array([0] + [_longer_side(box) for box in ndimage.find_objects(labels)])
    pieces = _join_pieces(labels, sizes, _largest_mark(labels, ink))
    size = _longer_side(pieces.box)
    if size < max(ink.shape) / 50:
        return None

    areas = np.bincount(labels.ravel())
    is_other_mark = ~pieces.is_member & (sizes > size / 4)
    # A stroke's soft edge is kept, as the training images have one.
    is_kept = (pieces.distances <= 1 + size / 20) & (pieces.is_member[labels] | (labels == 0))
    touches_frame = bool(pieces.is_member[border(labels)].any())
    return Digit(
        ink=np.where(is_kept, np.minimum(ink / full_ink, 1), 0),
        box=pieces.box,
        other_marks=float(areas[is_other_mark].sum() / areas[pieces.is_member].sum()),
        is_cut_off=touches_frame and not may_touch_frame,
    )


def _full_ink(ink: np.ndarray) -> float:
    """Return how dark the largest mark is, or 0 without any. Dirt can be darker than pencil."""
    labels, count = ndimage.label(ink > max(FAINTEST_INK, 0.1 * ink.max()), _NEIGHBOURS)
    if not count:
        return 0.0
    return float(np.quantile(ink[labels == _largest_mark(labels, ink)], 0.95))


class _Pieces(NamedTuple):
    is_member: np.ndarray
    """For each label, whether its mark belongs to the digit."""
    box: Box
    distances: np.ndarray
    """From each pixel to the nearest member."""


def _join_pieces(labels: np.ndarray, sizes: np.ndarray, first: int) -> _Pieces:
    """Start from one mark, and add those near the members until there are no more."""
    is_member = np.arange(len(sizes)) == first
    is_marked = labels > 0
    while True:
        (box,) = ndimage.find_objects(is_member[labels].astype(np.uint8))
        distances = ndimage.distance_transform_cdt(~is_member[labels])
        mark_distances = np.full(len(sizes), np.inf)
        np.minimum.at(mark_distances, labels[is_marked], distances[is_marked].astype(float))
        # A piece of a broken stroke lies closer than its own length, and a speck seldom does.
        is_near = mark_distances <= np.minimum(sizes + 1, 0.4 * _longer_side(box))
        if not (is_near & ~is_member).any():
            return _Pieces(is_member, box, distances)
        is_member |= is_near


def _largest_mark(labels: np.ndarray, ink: np.ndarray) -> int:
    """Return the label of the largest mark. Its area counts for more than its darkness."""
    masses = np.bincount(labels.ravel(), np.sqrt(ink).ravel())
    # What the frame cuts is more often the table's edge or a finger than the digit.
    masses[border(labels)] /= 4
    return 1 + int(masses[1:].argmax())


def _longer_side(box: Box) -> int:
    return max(side.stop - side.start for side in box)
