"""Two classes in a plane, with the regions that a model gives to each."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from pipeline.plots.sheet import (
    BLUE,
    INK,
    ORANGE,
    Picture,
    Sheet,
    caption,
    heading,
    new_axes,
    short,
    styled,
)

Limits = tuple[tuple[float, float], tuple[float, float]]
_MARKS: tuple[dict[str, Any], ...] = (
    {"marker": "o", "color": BLUE, "markerfacecolor": "none", "markersize": 4.5},
    {"marker": "x", "color": ORANGE, "markersize": 4.5},
)


@dataclass(frozen=True)
class View:
    points: np.ndarray
    labels: np.ndarray
    """0 for the first class, 1 for the second."""
    classes: list[str]
    axes: tuple[str, str]
    limits: Limits


@lru_cache(maxsize=32)
def _sheet(axes: tuple[str, str], limits: Limits) -> Sheet:
    ax = new_axes(*axes)
    ax.set(xlim=limits[0], ylim=limits[1])
    return Sheet(ax)


@styled
def boundary(
    view: View, signal: np.ndarray, title: str, detail: str, probabilities: bool = False
) -> Picture:
    """`signal` is sampled on a square grid over the view; its corners are enough for a line."""
    sheet = _sheet(view.axes, view.limits)
    ax = sheet.blank()
    across, up = (np.linspace(low, high, len(signal)) for low, high in view.limits)
    contours: Any = contour_generator(
        across,
        up,
        signal,
        line_type="SeparateCode",
        fill_type="OuterCode",
    )
    if signal.any():
        for (low, high), colour in (((0, np.inf), BLUE), ((-np.inf, 0), ORANGE)):
            for outline, codes in zip(*contours.filled(low, high), strict=True):
                ax.add_artist(PathPatch(Path(outline, codes), color=colour, alpha=0.12, lw=0))
    else:
        why = "The signal is 0 everywhere: no boundary, and every point is a mistake"
        ax.text(0.5, 0.96, why, ha="center", va="top", size=11, transform=ax.transAxes)
    for p in (0.5, 0.1, 0.25, 0.75, 0.9) if probabilities else (0.5,):
        for line in contours.lines(np.log(p / (1 - p)))[0]:
            style: Any = {"lw": 2.2} if p == 0.5 else {"lw": 0.9, "linestyle": "--"}
            ax.plot(*line.T, color=INK, zorder=2.5, **style)
            if probabilities:
                along = (0.15 + 0.7 * p) * (len(line) - 1)
                x, y = (np.interp(along, np.arange(len(line)), axis) for axis in line.T)
                ax.text(x, y, f"{p:g}", size=10, ha="center", bbox={"fc": "w", "lw": 0, "pad": 1})
    _scatter(ax, view)
    heading(ax, title, detail)
    return sheet.render()


@styled
def features(view: View, images: dict[int, np.ndarray], title: str, detail: str) -> Picture:
    """The points alone, with `images` of a few of them."""
    sheet = _sheet(view.axes, view.limits)
    ax = sheet.blank()
    _scatter(ax, view)
    for point, image in images.items():
        colour = _MARKS[view.labels[point]]["color"]
        picture = OffsetImage(-image, zoom=26 / len(image), cmap="gray", interpolation="nearest")
        frame = {"edgecolor": colour, "linewidth": 1.5}
        ax.add_artist(AnnotationBbox(picture, tuple(view.points[point]), pad=0.1, bboxprops=frame))
    heading(ax, title, detail)
    return sheet.render()


def _scatter(ax: Axes, view: View) -> None:
    for label, marks in enumerate(_MARKS):
        ax.plot(*view.points[view.labels == label].T, linestyle="", markeredgewidth=0.9, **marks)
        x = 0.96 - (1 - label) * (0.057 + 0.021 * len(short(view.classes[1], 12)))
        name = f"{'○×'[label]} {short(view.classes[label], 12)}"
        caption(ax, x, 0.945, name, ha="right", color=marks["color"], size=14)
