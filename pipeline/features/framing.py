"""Cropping, scaling and centring a picture the way a data set's own images were."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

_INKED = 0.15
"""The share of full ink from which a pixel counts as part of the digit."""


@dataclass(frozen=True)
class Framing:
    """How digits stand in a data set's images. Models store it under these fields' names."""

    size: float
    """The longer side of a digit, in pixels."""
    by_mass: bool
    """Whether digits are placed by their centre of mass, or by the middle of their box."""
    centre: list[float]
    """The row and the column at which that point is placed."""

    @classmethod
    def measure(cls, images: np.ndarray) -> "Framing":
        """Return the framing of training images. They were placed by the point that varies less."""
        sample = images[:: len(images) // 300 + 1]
        inks = [ink for ink in (sample + 1) / 2 if ink.max() > _INKED]
        if not inks:
            side = images.shape[1]
            return cls(size=float(side), by_mass=False, centre=[side / 2, side / 2])
        boxes = np.array([_bounding_box(ink, _INKED) for ink in inks])
        middles = boxes.mean(axis=2)
        centres_of_mass = np.array([_centre_of_mass(ink) for ink in inks])
        by_mass = bool(centres_of_mass.var(axis=0).sum() < middles.var(axis=0).sum())
        anchors = centres_of_mass if by_mass else middles
        longer_sides = np.diff(boxes).max(axis=1)
        return cls(
            size=float(np.median(longer_sides)),
            by_mass=by_mass,
            centre=anchors.mean(axis=0).round(3).tolist(),
        )

    def apply(self, ink: np.ndarray, side: int) -> np.ndarray:
        """Return a side × side image of the digit in `ink`, with values from 0 to 1."""
        rows, columns = _bounding_box(ink, level=0.3)
        digit = ink[slice(*rows), slice(*columns)]
        scale = max(digit.shape) / self.size
        anchor = _centre_of_mass(digit) if self.by_mass else np.array(digit.shape) / 2
        top, left = np.round(anchor - scale * np.array(self.centre)).astype(int).tolist()
        length = round(scale * side)
        picture = Image.fromarray(digit.astype(np.float32))
        square = picture.crop((left, top, left + length, top + length))
        small = np.asarray(square.resize((side, side), Image.Resampling.BOX), float)
        return small / max(small.max(), 1e-9)


def _bounding_box(ink: np.ndarray, level: float) -> np.ndarray:
    """Return [[top, bottom], [left, right]] around the pixels above this level."""
    is_inked = ink > level
    rows = np.flatnonzero(is_inked.any(axis=1))
    columns = np.flatnonzero(is_inked.any(axis=0))
    return np.array([[rows[0], rows[-1] + 1], [columns[0], columns[-1] + 1]])


def _centre_of_mass(ink: np.ndarray) -> np.ndarray:
    height, width = ink.shape
    y = np.average(np.arange(height) + 0.5, weights=ink.sum(axis=1))
    x = np.average(np.arange(width) + 0.5, weights=ink.sum(axis=0))
    return np.array([y, x])
