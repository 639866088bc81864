"""Telling ink from the page that it is on, whichever is the darker, and in uneven light."""

from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage

FAINTEST_INK = 0.03
"""The least share of the paper's light that ink takes away."""


def is_tiny(grey: np.ndarray) -> bool:
    """Return whether a picture has no pixels to spare for smoothing, nor room for ruled lines."""
    return max(grey.shape) <= 64


def border(pixels: np.ndarray) -> np.ndarray:
    """Return the pixels along the four sides."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def dark_on_light(grey: np.ndarray) -> np.ndarray:
    """Return the picture, or its negative if its strokes are lighter than their surroundings."""
    negative = grey.max() + grey.min() - grey
    if is_tiny(grey):
        is_dark_on_light = bool(np.median(border(grey)) >= (grey.max() + grey.min()) / 2)
    else:
        # Dark on light is the more common, so it wins a close call.
        is_dark_on_light = 1.5 * _dark_stroke_score(grey) >= _dark_stroke_score(negative)
    return grey if is_dark_on_light else negative


def _dark_stroke_score(grey: np.ndarray) -> float:
    """Return how much there is of dark marks. Long narrow ones count most; holes, corners least."""
    small = np.asarray(Image.fromarray(grey).reduce(max(grey.shape) // 200 + 1))
    side = max(small.shape)
    # Between light ruled lines, the whole page would be dark marks.
    unruled = ndimage.grey_opening(small, side // 40 + 1)
    scores = []
    for window in (side // 24 + 2, side // 8 + 2, side // 3 + 2):
        darkness = (_bare_paper(unruled, window) - small).clip(0)
        scores.append(float((darkness**2).sum()) / window**2.5)
    return sum(scores)


def is_close_crop(grey: np.ndarray) -> bool:
    """Return whether one mark fills the frame. Its bars would pass for shadows or ruled lines."""
    darkest, lightest = np.quantile(grey, [0.005, 0.9])
    lightness = (grey - darkest) / max(lightest - darkest, 1e-6)
    side = max(grey.shape)
    is_inked = lightness < 0.45
    labels, count = ndimage.label(ndimage.maximum_filter(is_inked, side // 25 + 2))
    if not count:
        return False
    largest = 1 + np.bincount(labels.ravel())[1:].argmax()
    mark = is_inked & (labels == largest)
    rows, columns = ndimage.find_objects(mark.astype(np.uint8))[0]
    height, width = grey.shape
    margins = np.array([[rows.start, height - rows.stop], [columns.start, width - columns.stop]])
    return bool(
        margins.sum(axis=1).min() < 0.15 * side
        and np.ptp(margins, axis=1).max() < 0.2 * side  # a band of shadow lies to one side
        and ndimage.distance_transform_cdt(lightness < 0.75).max() < 0.27 * side  # or is too deep
        and border(mark).mean() < 0.45  # a table under the page lines most of the frame
        and (lightness > 0.9).mean() > 0.2  # a scene has no plain paper
    )


def ink_of(grey: np.ndarray, window: int, is_cropped: bool) -> np.ndarray:
    """Return for each pixel the share of the light that is lost to marks narrower than `window`.

    What is dark at the frame goes on beyond it, as a shadow does, unless the picture is cropped.
    """
    paper = _bare_paper(grey, window, "maximum" if is_cropped else "edge")
    ink = np.where(_shadow_corners(grey, paper, window), 0, 1 - (grey + 1) / (paper + 1))
    # The closing rides on the noise's peaks, so bare paper lies a little above 0.
    paper_level = np.quantile(ink[::2, ::2], 0.2 if is_cropped else 0.4)
    return (ink - paper_level).clip(0)


def _shadow_corners(grey: np.ndarray, paper: np.ndarray, window: int) -> np.ndarray:
    """Return the corners of shadows. The window does not fit into one, so it would pass for ink.

    It is known by having the shade of the shadow beside it.
    """
    shade = ndimage.minimum_filter(paper, window + 2)
    is_corner = (shade < 0.85 * paper) & (np.abs(grey - shade) < 0.2 * (paper - shade))
    if is_corner.any():
        is_corner = ndimage.maximum_filter(ndimage.minimum_filter(is_corner, 5), 11)
    return is_corner & (grey > 0.8 * shade)


def _bare_paper(
    grey: np.ndarray, window: int, padding: Literal["edge", "maximum"] = "edge"
) -> np.ndarray:
    """Return the picture with its narrow dark marks filled in. A shadow keeps its edge."""
    half = window // 2 + 1
    closed = ndimage.grey_closing(np.pad(grey, half, padding), 2 * half + 1, mode="nearest")
    return closed[half:-half, half:-half]
