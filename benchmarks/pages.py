"""Made-up photographs of a data set's digits, each kind with one thing that real ones have."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

Generator = np.random.Generator
Kind = Callable[[np.ndarray, Generator], np.ndarray]
"""From a page's ink, 0 to 1, to how much light each pixel gives back, 0 to 1."""


def placed(digit: np.ndarray, rng: Generator) -> np.ndarray:
    """The digit, 80 to 200 pixels wide, somewhere on a page of 300 to 500."""
    side, page = int(rng.integers(80, 200)), np.zeros(rng.integers(300, 500, 2))
    top, left = (rng.integers(20, length - side - 20) for length in page.shape)
    large = Image.fromarray(digit.astype("f4")).resize((side, side), Image.Resampling.BILINEAR)
    page[top : top + side, left : left + side] = np.asarray(large)
    return page


def clean(ink: np.ndarray, rng: Generator) -> np.ndarray:
    return 1 - 0.8 * ink


def shading(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """A pool of light, half as bright at the far corner."""
    away = np.hypot(_across(ink, rng, 0), _across(ink, rng, np.pi / 2))
    return clean(ink, rng) * (1 - 0.5 * (away / away.max()) ** 2)


def falling_light(ink: np.ndarray, rng: Generator) -> np.ndarray:
    along = _across(ink, rng, rng.uniform(0, 2 * np.pi))
    return clean(ink, rng) * (1 - 0.4 * (along - along.min()) / np.ptp(along))


def shadow(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """It takes half of the light, behind a hard edge at any angle. Every other one has a corner."""
    angle = rng.uniform(0, 2 * np.pi)
    depth = _across(ink, rng, angle)
    if rng.integers(2):
        depth = np.minimum(depth, _across(ink, rng, angle + np.pi / 2))
    return clean(ink, rng) * (1 - 0.5 * np.clip(depth / 2, 0, 1))


def specks(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Up to 12, black, and 2 to 6 pixels wide."""
    page = clean(ink, rng)
    for width in rng.integers(2, 7, rng.integers(1, 13)):
        top, left = rng.integers(page.shape)
        page[top : top + width, left : left + width] = 0
    return page


def pencil(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Grainy, and on average 18% darker than the paper."""
    return 1 - 0.18 * ink * rng.uniform(0.4, 1.6, ink.shape)


def ruled(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Lines up to 5° from level, and half as dark as ink or less. Every third page is squared."""
    page, tilt = clean(ink, rng), np.radians(rng.uniform(-5, 5))
    gap, width, darkness = rng.uniform(40, 110), rng.uniform(1, 3), rng.uniform(0.15, 0.4)
    for angle in [tilt + np.pi / 2, tilt][: 1 + (rng.integers(3) == 0)]:
        away = np.abs(_across(ink, rng, angle) % gap - gap / 2)
        page *= 1 - darkness * np.clip(width / 2 + 0.5 - away, 0, 1)
    return page


def broken(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """The pen skips for 3 pixels in every 30."""
    return clean(ink * (_across(ink, rng, rng.uniform(0, np.pi)) % 30 > 3), rng)


def thin(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Only the middle of each stroke, about 4 pixels wide."""
    depth = ndimage.distance_transform_edt(ink > 0.4)
    ridge = (ndimage.gaussian_laplace(depth, 1.5) < -0.25) & (depth > 0)
    return clean(ndimage.gaussian_filter(ridge.astype(float), 0.7), rng)


def chalk(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Light on dark, in falling light."""
    return (0.2 + 0.8 * ink) * falling_light(0 * ink, rng)


def everything(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Ruled and specked, in falling light and a shadow."""
    blank = 0 * ink
    return ruled(ink, rng) * specks(blank, rng) * falling_light(blank, rng) * shadow(blank, rng)


def table(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """The whole sheet, a little askew, on a plain dark table."""
    sheet = ndimage.rotate(clean(ink, rng), rng.uniform(-8, 8), order=1, cval=0.3)
    return np.pad(sheet, rng.integers(10, 50), constant_values=0.3)


KINDS: list[Kind] = [
    clean, shading, shadow, falling_light, specks, pencil, ruled, broken, thin, chalk, table,
    everything,
]  # fmt: skip


def save(page: np.ndarray, path: Path, rng: Generator) -> Path:
    """As a camera would: off-white and noisy."""
    grey = 225 * page + rng.normal(0, 2, page.shape)
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(path, quality=85)
    return path


def _across(page: np.ndarray, rng: Generator, angle: float) -> np.ndarray:
    """Each pixel's signed distance, in the direction of `angle`, from a random point."""
    y, x = (np.arange(length) - rng.uniform(0.1, 0.9) * length for length in page.shape)
    return y[:, None] * np.sin(angle) + x * np.cos(angle)
