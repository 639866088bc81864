"""Made-up photographs of a data set's digits, each kind with one thing that real ones have."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

Generator = np.random.Generator
Kind = Callable[[np.ndarray, Generator], np.ndarray]
"""Turns a page's ink, from 0 to 1, into the light that each pixel gives back, from 0 to 1."""


def placed(digit: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page's ink: the digit, 80 to 200 pixels wide, somewhere on a page of 300 to 500."""
    side = int(rng.integers(80, 200))
    height, width = rng.integers(300, 500, 2)
    top = rng.integers(20, height - side - 20)
    left = rng.integers(20, width - side - 20)
    enlarged = Image.fromarray(digit.astype("f4")).resize((side, side), Image.Resampling.BILINEAR)
    ink = np.zeros((height, width))
    ink[top : top + side, left : left + side] = np.asarray(enlarged)
    return ink


def clean(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return dark ink on white paper, in even light."""
    return 1 - 0.8 * ink


def shading(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page in a pool of light, half as bright at the far corner."""
    distance = np.hypot(_signed_distances(ink, rng, 0), _signed_distances(ink, rng, np.pi / 2))
    return clean(ink, rng) * (1 - 0.5 * (distance / distance.max()) ** 2)


def falling_light(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page whose light falls by 40% from one side to the other."""
    along = _signed_distances(ink, rng, rng.uniform(0, 2 * np.pi))
    return clean(ink, rng) * (1 - 0.4 * (along - along.min()) / np.ptp(along))


def shadow(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page with a shadow that takes half of the light.

    Its edge is hard, and at any angle. One shadow in two has a corner.
    """
    angle = rng.uniform(0, 2 * np.pi)
    depth = _signed_distances(ink, rng, angle)
    if rng.integers(2):
        depth = np.minimum(depth, _signed_distances(ink, rng, angle + np.pi / 2))
    return clean(ink, rng) * (1 - 0.5 * np.clip(depth / 2, 0, 1))


def specks(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page with up to 12 black specks, 2 to 6 pixels wide."""
    page = clean(ink, rng)
    for width in rng.integers(2, 7, rng.integers(1, 13)):
        top, left = rng.integers(page.shape)
        page[top : top + width, left : left + width] = 0
    return page


def pencil(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page whose strokes are grainy, and on average 18% darker than the paper."""
    return 1 - 0.18 * ink * rng.uniform(0.4, 1.6, ink.shape)


def ruled(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return ruled paper. One page in three is squared.

    The lines are up to 5° from level, and half as dark as ink or less.
    """
    page = clean(ink, rng)
    tilt = np.radians(rng.uniform(-5, 5))
    spacing = rng.uniform(40, 110)
    width = rng.uniform(1, 3)
    darkness = rng.uniform(0.15, 0.4)
    is_squared = rng.integers(3) == 0
    angles = [tilt + np.pi / 2, tilt] if is_squared else [tilt + np.pi / 2]
    for angle in angles:
        distance_to_line = np.abs(_signed_distances(ink, rng, angle) % spacing - spacing / 2)
        page *= 1 - darkness * np.clip(width / 2 + 0.5 - distance_to_line, 0, 1)
    return page


def broken(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page on which the pen skips for 3 pixels in every 30."""
    distances = _signed_distances(ink, rng, rng.uniform(0, np.pi))
    is_skipped = distances % 30 <= 3
    return clean(np.where(is_skipped, 0, ink), rng)


def thin(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page with only the middle of each stroke, about 4 pixels wide."""
    depth = ndimage.distance_transform_edt(ink > 0.4)
    ridge = (ndimage.gaussian_laplace(depth, 1.5) < -0.25) & (depth > 0)
    return clean(ndimage.gaussian_filter(ridge.astype(float), 0.7), rng)


def chalk(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return light strokes on a dark board, in falling light."""
    return (0.2 + 0.8 * ink) * falling_light(np.zeros_like(ink), rng)


def everything(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a page that is ruled and specked, in falling light and a shadow."""
    blank = np.zeros_like(ink)
    return ruled(ink, rng) * specks(blank, rng) * falling_light(blank, rng) * shadow(blank, rng)


def table(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the whole sheet, a little askew, on a plain dark table."""
    sheet = ndimage.rotate(clean(ink, rng), rng.uniform(-8, 8), order=1, cval=0.3)
    return np.pad(sheet, rng.integers(10, 50), constant_values=0.3)


KINDS: list[Kind] = [
    clean,
    shading,
    shadow,
    falling_light,
    specks,
    pencil,
    ruled,
    broken,
    thin,
    chalk,
    table,
    everything,
]


def save(page: np.ndarray, path: Path, rng: Generator) -> Path:
    """Save the page as a camera would, off-white and noisy, and return the path."""
    grey = 225 * page + rng.normal(0, 2, page.shape)
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(path, quality=85)
    return path


def _signed_distances(page: np.ndarray, rng: Generator, angle: float) -> np.ndarray:
    """Return each pixel's signed distance from a random point, in the direction of `angle`."""
    height, width = page.shape
    y = np.arange(height) - rng.uniform(0.1, 0.9) * height
    x = np.arange(width) - rng.uniform(0.1, 0.9) * width
    return y[:, None] * np.sin(angle) + x * np.cos(angle)
