"""Which of the marks on a page are the digit, and whether they look like one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from pipeline.features.pictures.page import FAINTEST, rim

Box = tuple[slice, ...]
_STROKE = 0.3
"""The share of full ink from which a pixel is part of a stroke."""
_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Digit:
    ink: np.ndarray
    """The page with nothing else on it, from 0 to 1."""
    box: Box
    rest: float
    """The area of the marks that are neither the digit nor specks, as a share of the digit's."""
    cut: bool
    """It reaches the frame, in a picture that was not cropped to it."""

    @property
    def size(self) -> int:
        return _size(self.box)

    @cached_property
    def _inked(self) -> np.ndarray:
        """Its box, with a pencil's grain and a pen's skips filled in."""
        gap = 2 * (self.size // 35) + 1
        return ndimage.grey_closing(self.ink[self.box], gap) > _STROKE

    @cached_property
    def stroke(self) -> float:
        """The width of the pen: a stroke's area is that times half of its outline."""
        inked = np.pad(self._inked, 1)
        # Counted along the grid, an outline is about a quarter too long.
        outline = (np.diff(inked, axis=0).sum() + np.diff(inked, axis=1).sum()) / 1.25
        return float(2 * inked.sum() / outline)

    @cached_property
    def doubt(self) -> str:
        """Why this is not one digit; empty if it may be."""
        inked = self._inked
        height, width = inked.shape
        boxes = ndimage.find_objects(ndimage.label(inked, _TOUCHING)[0])
        tall = [across for down, across in boxes if down.stop - down.start > 0.7 * height]
        apart = any(b.start >= a.stop - 0.1 * height for a in tall for b in tall if a is not b)
        if self.rest > 0.35 or apart:
            return "it holds several marks"
        if self.cut:
            return "the mark runs off the picture"
        if width > 1.6 * height:
            return "the mark is much wider than it is tall"
        if self.stroke > 0.42 * self.size:
            return "the mark is a blot, not a stroke"
        if inked.sum() / self.stroke > 5 * self.size:
            return "the mark has too many strokes"
        return ""


def find_digit(ink: np.ndarray, may_touch: bool) -> Digit | None:
    """The largest mark, with the pieces that belong to it. None on a blank page."""
    # Dirt can be darker than pencil, so the largest mark says how dark ink is.
    labels, count = ndimage.label(ink > max(FAINTEST, 0.1 * ink.max()), _TOUCHING)
    if not count:
        return None
    full = float(np.quantile(ink[labels == _largest(labels, np.sqrt(ink))], 0.95))
    labels, count = ndimage.label(ink > _STROKE * full, _TOUCHING)
    sizes = np.array([0, *map(_size, ndimage.find_objects(labels))])
    own = np.arange(count + 1) == _largest(labels, np.sqrt(ink))
    while True:
        (box,) = ndimage.find_objects(own[labels].astype(np.uint8))
        away = ndimage.distance_transform_cdt(~own[labels])
        gaps = np.full(count + 1, np.inf)
        np.minimum.at(gaps, labels[labels > 0], away[labels > 0].astype(float))
        # A piece of a broken stroke lies closer than its own length, and a speck seldom does.
        near = gaps <= np.minimum(sizes + 1, 0.4 * _size(box))
        if not (near & ~own).any():
            break
        own |= near
    if _size(box) < max(ink.shape) / 50 or full < 1.5 * FAINTEST:
        return None
    areas = np.bincount(labels.ravel())
    rest = areas[~own & (sizes > _size(box) / 4)].sum() / areas[own].sum()
    # A stroke's soft edge is kept, as the training images have one.
    kept = (away <= 1 + _size(box) / 20) & (own[labels] | (labels == 0))
    cut = not may_touch and own[rim(labels)].any()
    return Digit(np.minimum(ink / full, 1) * kept, box, float(rest), bool(cut))


def _largest(labels: np.ndarray, weights: np.ndarray) -> int:
    masses = np.bincount(labels.ravel(), weights.ravel())
    # What the frame cuts is more often the table's edge or a finger than the digit.
    masses[rim(labels)] /= 4
    return 1 + int(masses[1:].argmax())


def _size(box: Box) -> int:
    return max(side.stop - side.start for side in box)
