"""Telling ink from the page that it is on, whichever is the darker, and in uneven light."""

from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage

FAINTEST = 0.03
"""The least share of the paper's light that ink takes away."""
DRAWING = 64
"""A picture this small has no pixels to spare for smoothing, nor room for ruled lines."""


def rim(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def dark_on_light(grey: np.ndarray) -> np.ndarray:
    """The picture, or its negative if its strokes are lighter than their surroundings."""
    negative = grey.max() + grey.min() - grey
    if max(grey.shape) <= DRAWING:
        return grey if np.median(rim(grey)) >= (grey.max() + grey.min()) / 2 else negative
    # Dark on light is the more common, so it wins a close call.
    return grey if 1.5 * _strokes(grey) >= _strokes(negative) else negative


def _strokes(grey: np.ndarray) -> float:
    """How much there is of dark marks. Long narrow ones count most; holes and corners little."""
    tone = np.asarray(Image.fromarray(grey).reduce(max(grey.shape) // 200 + 1))
    side = max(tone.shape)
    # Between light ruled lines, the whole page would be dark marks.
    unruled = ndimage.grey_opening(tone, side // 40 + 1)
    windows = (side // share + 2 for share in (24, 8, 3))
    return sum(float(((_paper(unruled, w) - tone).clip(0) ** 2).sum()) / w**2.5 for w in windows)


def is_close_crop(grey: np.ndarray) -> bool:
    """Whether one mark fills the frame. Its bars would pass for shadows or ruled lines."""
    darkest, lightest = np.quantile(grey, [0.005, 0.9])
    tone, side = (grey - darkest) / max(lightest - darkest, 1e-6), max(grey.shape)
    inked = tone < 0.45
    labels, count = ndimage.label(ndimage.maximum_filter(inked, side // 25 + 2))
    if not count:
        return False
    mark = inked & (labels == 1 + np.bincount(labels.ravel())[1:].argmax())
    (box,) = ndimage.find_objects(mark.astype(np.uint8))
    margins = np.array([(s.start, n - s.stop) for s, n in zip(box, grey.shape, strict=True)])
    return bool(
        margins.sum(axis=1).min() < 0.15 * side
        and np.ptp(margins, axis=1).max() < 0.2 * side  # a band of shadow lies to one side
        and ndimage.distance_transform_cdt(tone < 0.75).max() < 0.27 * side  # or is too deep
        and rim(mark).mean() < 0.45  # a table under the page lines most of the frame
        and (tone > 0.9).mean() > 0.2  # a scene has no plain paper
    )


def ink_of(grey: np.ndarray, window: int, cropped: bool) -> np.ndarray:
    """The share of the light that is lost to marks narrower than `window`.

    What is dark at the frame goes on beyond it, as a shadow does, unless the picture is `cropped`.
    """
    paper = _paper(grey, window, "maximum" if cropped else "edge")
    # The window does not fit into a shadow's corner, which is known by having the shadow's shade.
    shade = ndimage.minimum_filter(paper, window + 2)
    corner = (shade < 0.85 * paper) & (np.abs(grey - shade) < 0.2 * (paper - shade))
    if corner.any():
        corner = ndimage.maximum_filter(ndimage.minimum_filter(corner, 5), 11)
    ink = np.where(corner & (grey > 0.8 * shade), 0, 1 - (grey + 1) / (paper + 1))
    # The closing rides on the noise's peaks, so bare paper lies a little above 0.
    return (ink - np.quantile(ink[::2, ::2], 0.2 if cropped else 0.4)).clip(0)


def _paper(
    grey: np.ndarray, window: int, beyond: Literal["edge", "maximum"] = "edge"
) -> np.ndarray:
    """The picture with its narrow dark marks filled in. A shadow keeps its edge."""
    half = window // 2 + 1
    closed = ndimage.grey_closing(np.pad(grey, half, beyond), 2 * half + 1, mode="nearest")
    return closed[half:-half, half:-half]
