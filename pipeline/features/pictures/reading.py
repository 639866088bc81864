"""From a picture's file to the ink of one digit."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from pipeline.errors import PocketlineError
from pipeline.features.pictures import page
from pipeline.features.pictures.marks import Digit, find_digit
from pipeline.features.pictures.ruling import Ruling

_WORKING = 600
"""The longest side that is worked on, in pixels."""
_PEN = 0.1
"""The width of a stroke in the training sets, roughly, as a share of the digit's size."""


def read_digit(path: Path) -> tuple[np.ndarray, str]:
    """The digit's ink, from 0 to 1; and why it does not look like one digit, or nothing."""
    picture = _grey(path)
    shrink = -(-max(picture.size) // _WORKING)
    digit = _digit(np.asarray(picture.reduce(shrink)))
    if digit is None:
        raise PocketlineError(f"{path} looks blank. Give a picture of one digit.")
    doubt = digit.doubt
    if shrink > 1 and digit.size < 60:  # shrinking the whole page left too little of it
        centre = shrink * np.array([(side.start + side.stop) / 2 for side in digit.box[::-1]])
        reach = 1.5 * shrink * digit.size
        box = np.r_[centre - reach, centre + reach].clip(0, picture.size * 2).astype(int)
        closer = picture.reduce(int(2 * reach // _WORKING) + 1, tuple(box.tolist()))
        digit = _digit(np.asarray(closer)) or digit
    # A fine pen's line would all but vanish at the model's size.
    extra = max(int(_PEN * digit.size - digit.stroke), 0)
    return ndimage.maximum_filter(np.pad(digit.ink, extra), extra + 1), doubt


def _digit(grey: np.ndarray) -> Digit | None:
    side = max(grey.shape)
    grey = page.dark_on_light(ndimage.gaussian_filter(grey, 0.7 * (side > page.DRAWING)))
    whole = _narrowing(grey, cropped=True) if page.is_close_crop(grey) else None
    return whole if whole and not whole.doubt else _narrowing(grey, cropped=False)


def _narrowing(grey: np.ndarray, cropped: bool) -> Digit | None:
    """Read with a window that closes in on the pen's width, to leave out a shadow's corner."""
    side = max(grey.shape)
    small = side <= page.DRAWING
    window = side // (2 if small or cropped else 3)
    ink = page.ink_of(grey, window, cropped)
    rules = None if small or cropped else Ruling.on(grey)
    while digit := find_digit(rules.erase(ink) if rules else ink, may_touch=small or cropped):
        narrower = int(2.5 * digit.stroke) + 5
        if digit.cut:  # what the frame cuts may be a shadow, and no guide
            narrower = min(narrower, max(window // 2, side // 10))
        if small or narrower > 0.85 * window:
            break
        window, ink = narrower, page.ink_of(grey, narrower, cropped)
    return digit


def _grey(path: Path) -> Image.Image:
    """Upright, and with paper behind whatever is transparent."""
    try:
        with Image.open(path) as file:
            file.draft("L", file.size)  # a JPEG's colours are then not decoded
            picture = ImageOps.exif_transpose(file)
    except (OSError, Image.DecompressionBombError) as error:
        raise PocketlineError(f"Cannot read {path} ({error}). Save it as PNG or JPEG.") from None
    if not picture.has_transparency_data:
        return picture.convert("F")
    grey, alpha = np.moveaxis(np.asarray(picture.convert("RGBA").convert("LA"), "f4"), 2, 0)
    alpha = alpha / 255
    solid = grey[alpha >= alpha.max() / 2]
    # Solid pixels of one shade are the strokes; otherwise they include their own paper.
    shade = float(np.median(solid))
    paper = shade if np.ptp(solid) > 100 else 255 * (shade < 128)
    return Image.fromarray(alpha * grey + (1 - alpha) * paper)
