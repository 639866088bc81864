"""The held-out error of each candidate, and the one that was chosen."""

from functools import lru_cache

import numpy as np

from pipeline.plots import sheet
from pipeline.plots.projection import round_up
from pipeline.plots.sheet import INK, Picture, Sheet, styled

Point = tuple[int, float]


@lru_cache(maxsize=16)
def _sheet(axes: tuple[str, str], ticks: tuple[str, ...], top: float, rates: bool) -> Sheet:
    """The candidates are evenly spaced, which suits words, zero and powers of ten alike."""
    ax, every = sheet.new_axes(*axes), len(ticks) // 25 + 1
    shown = [sheet.short(tick, 30) for tick in ticks[::every]]
    if len(shown) * (1 + max(map(len, shown))) > 85:
        room = min(0.34, 0.09 + 0.011 * max(map(len, shown)))
        ax.set_position((0.125, room + 0.03, 0.82, 0.81 - room))
        style: dict = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    else:
        style = {}
    ax.set_xticks(range(0, len(ticks), every), shown, size=10.5, **style)
    ax.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-top / 40, top))
    ax.grid(axis="y")
    if rates:
        ax.yaxis.set_major_formatter(sheet.percent)
    return Sheet(ax)


@styled
def selection(
    key: str, ticks: list[str], series: dict[str, list[Point]], chosen: Point,
    measure: str, title: str, rates: bool,
) -> Picture:  # fmt: skip
    errors = np.array([error for points in series.values() for _, error in points])
    # A hopeless candidate would flatten the rest.
    most = min(np.nanmax(errors), max(10 * chosen[1], 2 * np.nanmedian(errors))) * 1.25
    top = round_up(min(max(most, 0.005), 1) if rates else most, (1, 1.5, 2, 3, 5, 7))
    paper = _sheet((key, measure), tuple(ticks), top, rates)
    ax = paper.blank()
    for k, (name, points) in enumerate(series.items()):
        x, y = np.transpose(points)
        look: dict = {"color": sheet.PALETTE[k % 7], "lw": 2 if len(series) < 8 else 1}
        ax.plot(x, y, marker=sheet.SHAPES[k % 7], label=sheet.short(name, 28), **look)
    ax.plot(*chosen, "o", color=INK, markerfacecolor="none", markersize=17, markeredgewidth=2)
    if 1 < len(series) < 8:
        ax.legend(fontsize=10.5, loc="upper center", ncols=3)
    best = f"{chosen[1]:.2%}" if rates else f"{chosen[1]:.4g}"
    above = f"; {count} above the plot" if (count := (~(errors <= top)).sum()) else ""
    sheet.heading(
        ax,
        title,
        f"Chosen by {measure}, without the test set: {ticks[chosen[0]]}, at {best}{above}",
    )
    return paper.render()
