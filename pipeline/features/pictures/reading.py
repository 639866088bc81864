"""From a picture's file to the ink of one digit."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from pipeline.errors import PocketlineError
from pipeline.features.pictures import page
from pipeline.features.pictures.marks import Digit, find_digit
from pipeline.features.pictures.ruling import Ruling

_WORKING_SIDE = 600
"""The longest side that is worked on, in pixels."""
_TRAINING_STROKE_WIDTH = 0.1
"""The width of a stroke in the training sets, roughly, as a share of the digit's size."""


class Reading(NamedTuple):
    """What was found in a picture."""

    ink: np.ndarray
    """The digit alone, from 0 to 1."""
    warning: str
    """Why it does not look like one digit; empty if it does."""


def read_digit(path: Path) -> Reading:
    """Return the digit in a picture's file."""
    picture = _open_grey(path)
    shrinkage = math.ceil(max(picture.size) / _WORKING_SIDE)
    digit = _digit_in(picture.reduce(shrinkage))
    if digit is None:
        raise PocketlineError(f"{path} looks blank. Give a picture of one digit.")
    warning = digit.warning
    if shrinkage > 1 and digit.size < 60:  # shrinking the whole page left too little of it
        larger = _digit_in(_close_up(picture, digit, shrinkage))
        if larger:
            digit = larger
    # A fine pen's line would all but vanish at the model's size.
    thickening = max(int(_TRAINING_STROKE_WIDTH * digit.size - digit.stroke_width), 0)
    ink = ndimage.maximum_filter(np.pad(digit.ink, thickening), thickening + 1)
    return Reading(ink, warning)


def _close_up(picture: Image.Image, digit: Digit, shrinkage: int) -> Image.Image:
    """Return the part of the picture around a digit that was found in a shrunken copy."""
    rows, columns = digit.box
    centre = shrinkage * np.array([columns.start + columns.stop, rows.start + rows.stop]) / 2
    radius = 1.5 * shrinkage * digit.size
    left, top = (centre - radius).clip(0, picture.size).astype(int).tolist()
    right, bottom = (centre + radius).clip(0, picture.size).astype(int).tolist()
    return picture.reduce(int(2 * radius // _WORKING_SIDE) + 1, (left, top, right, bottom))


def _digit_in(picture: Image.Image) -> Digit | None:
    """Return the digit of a close crop if that gives a likely one, or else that of a page."""
    grey = np.asarray(picture)
    if not page.is_tiny(grey):
        grey = ndimage.gaussian_filter(grey, 0.7)
    grey = page.dark_on_light(grey)
    if page.is_close_crop(grey):
        digit = _find_with_narrowing_window(grey, is_cropped=True)
        if digit and not digit.warning:
            return digit
    return _find_with_narrowing_window(grey, is_cropped=False)


def _find_with_narrowing_window(grey: np.ndarray, is_cropped: bool) -> Digit | None:
    """Return the digit, read with a window that closes in on the pen's width.

    Only marks narrower than the window count as ink, so this leaves out a shadow's corner.
    """
    side = max(grey.shape)
    fills_frame = page.is_tiny(grey) or is_cropped
    window = side // 2 if fills_frame else side // 3
    ruling = None if fills_frame else Ruling.find(grey)
    while True:
        ink = page.ink_of(grey, window, is_cropped)
        if ruling:
            ink = ruling.erase(ink)
        digit = find_digit(ink, may_touch_frame=fills_frame)
        if digit is None or page.is_tiny(grey):
            return digit
        narrower = int(2.5 * digit.stroke_width) + 5
        if digit.is_cut_off:  # what the frame cuts may be a shadow, and no guide
            narrower = min(narrower, max(window // 2, side // 10))
        if narrower > 0.85 * window:
            return digit
        window = narrower


def _open_grey(path: Path) -> Image.Image:
    """Return the picture upright, in shades of grey from 0 to 255."""
    try:
        with Image.open(path) as file:
            file.draft("L", file.size)  # a JPEG's colours are then not decoded
            picture = ImageOps.exif_transpose(file)
    except (OSError, Image.DecompressionBombError) as error:
        raise PocketlineError(f"Cannot read {path} ({error}). Save it as PNG or JPEG.") from None
    return _on_paper(picture) if picture.has_transparency_data else picture.convert("F")


def _on_paper(picture: Image.Image) -> Image.Image:
    """Return the picture in grey, with paper behind whatever is transparent."""
    channels = np.asarray(picture.convert("RGBA").convert("LA"), np.float32)
    grey = channels[:, :, 0]
    alpha = channels[:, :, 1] / 255
    solid = grey[alpha >= alpha.max() / 2]
    shade = float(np.median(solid))
    # Solid pixels of one shade are the strokes; otherwise they include their own paper.
    if np.ptp(solid) > 100:
        paper = shade
    elif shade < 128:
        paper = 255
    else:
        paper = 0
    return Image.fromarray(alpha * grey + (1 - alpha) * paper)
