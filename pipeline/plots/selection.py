"""The held-out error of each candidate, and the one that was chosen."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pipeline.plots import sheet
from pipeline.plots.projection import round_up
from pipeline.plots.sheet import INK, Picture, Sheet, styled
from pipeline.results.names import as_text
from pipeline.results.selection import ABSENT, Selection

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
def selection_plot(selection: Selection, title: str, rates: bool) -> Picture:
    key, ticks, series, chosen = _series(selection)
    measure = selection.metric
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


def _series(
    selection: Selection,
) -> tuple[str, list[str], dict[str, list[tuple[int, float]]], tuple[int, float]]:
    """For a plot: the key along x, its values, a line for each of the rest, and the winner."""
    columns = list(zip(*selection.values, strict=True))
    shared = [j for j, column in enumerate(columns) if ABSENT not in column]
    one_model = "model" not in selection.keys or len(shared) == len(columns)
    along = (
        [max(shared, key=lambda j: len({*map(as_text, columns[j])}))]
        if shared and one_model
        else []
    )

    def words(row: list[object], at: Sequence[int]) -> str:
        named = ((_short(selection.keys[j]), row[j]) for j in at if row[j] is not ABSENT)
        return " ".join(as_text(v) if isinstance(v, str) else f"{k}={as_text(v)}" for k, v in named)

    if along:
        (j,) = along
        ticks = [as_text(value) for value in columns[j]]
        lines = [words(row, [k for k in range(len(row)) if k != j]) for row in selection.values]
    else:  # the models have unlike options, so each candidate has a place of its own
        ticks = [words(row, range(len(row))) for row in selection.values]
        lines = [tick.partition(" ")[0] for tick in ticks]
    places = {tick: x for x, tick in enumerate(dict.fromkeys(ticks))}
    points = [(places[tick], error) for tick, error in zip(ticks, selection.errors, strict=True)]
    series: dict[str, list[tuple[int, float]]] = {}
    for line, point in zip(lines, points, strict=True):
        series.setdefault(line, []).append(point)
    return selection.keys[along[0]] if along else "", [*places], series, points[selection.winner]


def _short(key: str) -> str:
    return key.rpartition(".")[2]
