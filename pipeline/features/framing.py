"""Cropping, scaling and centring a picture the way a data set's own images were."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

_INKED = 0.15
"""The share of full ink from which a pixel counts as part of the digit."""


@dataclass(frozen=True)
class Framing:
    size: float
    """The longer side of a digit, in pixels."""
    by_mass: bool
    """Whether digits are placed by their centre of mass, or by the middle of their box."""
    centre: list[float]

    @classmethod
    def measure(cls, images: np.ndarray) -> "Framing":
        """Read the convention off training images: the steadier anchor is the one it used."""
        inks = [ink for ink in (images[:: len(images) // 300 + 1] + 1) / 2 if ink.max() > _INKED]
        boxes = np.array([_box(ink) for ink in inks or [np.ones(images.shape[1:])]])
        middles = boxes.mean(axis=2)
        masses = np.array([_mass(ink) for ink in inks]) if inks else middles
        by_mass = bool(masses.var(axis=0).sum() < middles.var(axis=0).sum())
        size = float(np.median(np.diff(boxes).max(axis=1)))
        return cls(size, by_mass, (masses if by_mass else middles).mean(axis=0).round(3).tolist())

    def apply(self, ink: np.ndarray, side: int) -> np.ndarray:
        """A side × side image of `ink`, with values from 0 to 1."""
        box = _box(ink, level=0.3)
        ink = ink[slice(*box[0]), slice(*box[1])]
        scale = max(ink.shape) / self.size
        anchor = _mass(ink) if self.by_mass else np.array(ink.shape) / 2
        top, left = np.round(anchor - scale * np.array(self.centre)).astype(int).tolist()
        reach = round(scale * side)
        square = Image.fromarray(ink.astype(np.float32)).crop(
            (left, top, left + reach, top + reach)
        )
        small = np.asarray(square.resize((side, side), Image.Resampling.BOX), float)
        return small / max(small.max(), 1e-9)


def _box(ink: np.ndarray, level: float = _INKED) -> np.ndarray:
    """[[top, bottom], [left, right]] of the inked pixels."""
    inked = ink > level
    return np.array([np.flatnonzero(inked.any(axis=a))[[0, -1]] + [0, 1] for a in (1, 0)])


def _mass(ink: np.ndarray) -> np.ndarray:
    profiles = (ink.sum(axis=1), ink.sum(axis=0))
    return np.array([np.average(np.arange(len(p)) + 0.5, weights=p) for p in profiles])
