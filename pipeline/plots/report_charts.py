"""The report's charts, each of which draws on many runs."""

import numpy as np
from matplotlib.axes import Axes

from pipeline.plots import style
from pipeline.plots.picture import Picture, render


@style.styled
def swept(
    lines: dict[str, list[tuple[int, float]]],
    values: list[str],
    axes: tuple[str, str],
    title: str,
    detail: str,
    rates: bool,
) -> Picture:
    """Draw a metric against the `values` of a setting. A point is a value's place and the metric.

    The values are evenly spaced, which suits words, zero and powers of ten alike.
    """
    ax = style.new_axes(*axes)
    for number, (name, points) in enumerate(lines.items()):
        x, y = np.transpose(points)
        colour = style.series_colour(number)
        marker = style.series_marker(number)
        ax.plot(x, y, color=colour, marker=marker, lw=2, label=style.shorten(name, 60))
    places = range(0, len(values), len(values) // 12 + 1)
    ax.set_xticks(places, [style.shorten(values[place], 12) for place in places])
    ax.margins(y=0.15)
    if rates:
        ax.yaxis.set_major_formatter(style.percent)
    ax.legend(fontsize=11)
    style.heading(ax, title, detail)
    return render(ax.figure)


@style.styled
def pair_by_pair(
    errors: dict[str, tuple[float, float]], names: tuple[str, str], detail: str
) -> Picture:
    """Draw each pair's E_out under a rival (y) against its E_out under the baseline (x)."""
    baseline, rival = names
    ax = style.new_axes(f"E_out of {baseline}", f"E_out of {rival}")
    points = np.array(list(errors.values()))
    top = 1.08 * points.max() if points.any() else 0.01
    ax.plot([0, top], [0, top], color=style.INK, linestyle="--", lw=1)
    ax.plot(*points.T, "o", color=style.BLUE, alpha=0.7, clip_on=False)
    _name_largest_differences(ax, errors, top)
    ax.set(xlim=(0, top), ylim=(0, top))
    ax.xaxis.set_major_formatter(style.percent)
    ax.yaxis.set_major_formatter(style.percent)
    style.heading(ax, "E_out, pair by pair", detail)
    return render(ax.figure)


def _name_largest_differences(ax: Axes, errors: dict[str, tuple[float, float]], top: float) -> None:
    """Name the five pairs that are furthest from the diagonal, but for names that would overlap."""
    name_size = np.array([top / 10, top / 20])
    named: list[np.ndarray] = []
    for pair in sorted(errors, key=lambda pair: -np.ptp(errors[pair]))[:5]:
        x, y = errors[pair]
        point = np.array([x, y])
        overlaps = any((np.abs(other - point) <= name_size).all() for other in named)
        if x == y or overlaps:
            continue
        named.append(point)
        name = style.shorten(pair, 16)
        if x > y:
            ax.annotate(name, (x, y), (6, -4), textcoords="offset points", ha="left")
        else:
            ax.annotate(name, (x, y), (-6, -4), textcoords="offset points", ha="right")
