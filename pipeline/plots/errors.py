"""Error against iteration."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pipeline.plots.projection import round_up
from pipeline.plots.sheet import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    Picture,
    Sheet,
    caption,
    heading,
    new_axes,
    percent,
    styled,
)
from pipeline.plots.thinning import thin

_LINES: dict[str, dict[str, Any]] = {
    "out": {"color": ORANGE, "linestyle": (0, (4, 1.2))},
    "val": {"color": GREEN, "linestyle": (0, (1, 1))},
    "in": {"color": BLUE, "linestyle": "-"},
}


def log_errors(ax: Axes, floor: float, from_zero: bool = True) -> None:
    """A logarithmic axis of error rates from `floor` up, with a place for zero below it."""
    ax.set_yscale("symlog", linthresh=floor, linscale=0.3)
    decades = [floor * 10**k for k in range(round(-math.log10(floor)) + 1)]
    between = (2, 3, 5) if len(decades) < 3 else (3,) if len(decades) < 6 else ()
    ticks = [0, *decades, *(m * d for d in decades[:-1] for m in between)]
    ax.set_yticks(ticks, [percent(tick) for tick in ticks])
    ax.set_ylim(-floor / 8 if from_zero else floor, 1.1)
    ax.grid(axis="y")


def floor_for(rows: float) -> float:
    """The power of ten near the rate of one error."""
    return 10.0 ** -max(2, round(math.log10(rows)))


@lru_cache(maxsize=32)
def _sheet(
    end: int, scale: tuple[float, bool], keys: tuple[str, ...], optimum: bool, sparse: bool
) -> Sheet:
    ax = new_axes("iteration", "error rate (log scale)")
    log_errors(ax, *scale)
    if sparse:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(0, end)
    else:
        ax.set_xlim(-end / 100, end)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    handles = [Line2D([], [], lw=2, label=f"E_{key}", **_LINES[key]) for key in reversed(keys)]
    if optimum:
        handles.append(Line2D([], [], color=INK, linestyle="-.", lw=1, label="optimum"))
    ax.legend(
        handles=handles, loc="lower right", bbox_to_anchor=(1.03, 1.105), ncols=4,
        columnspacing=0.8, handlelength=1.6, handletextpad=0.4, fontsize=12,
    )  # fmt: skip
    return Sheet(ax)


@styled
def errors(
    trace: dict[str, np.ndarray], title: str, detail: str, rows: float, optimum: float | None
) -> Picture:
    steps = trace["iteration"]
    keys = tuple(key for key in _LINES if f"E_{key}" in trace)
    sparse = steps[-1] >= len(steps)
    lowest = min(values.min() for key, values in trace.items() if key.startswith("E_"))
    lowest = lowest if optimum is None else min(lowest, optimum)
    # A hard problem's curves would be squeezed at the top of an axis that went down to zero.
    scale = (0.1, False) if lowest > 0.11 else (floor_for(rows), True)
    end = math.ceil(round_up(int(steps[-1]), (1, 1.5, 2, 3, 4, 5, 7)))
    sheet = _sheet(end, scale, keys, optimum is not None, sparse)
    ax, note = sheet.blank(), ""
    for key in keys:
        values, style = trace[f"E_{key}"], _LINES[key]
        if len(steps) == 1:  # solved at once
            ax.plot([0, 1], values.repeat(2), lw=2.2, **style)
            continue
        kept = thin(values, 1400)
        busy = np.count_nonzero(np.diff(values[kept])) > 150
        low, high = (trace.get(f"E_{key}{end}", values) for end in ("_p05", "_p95"))
        starts = np.arange(0, len(steps), len(steps) // 200 + 1)
        # One curve's spikes would be a wall before the other.
        if dense := busy and len(steps) > 2001:
            whole, last = values[: starts[-1]].reshape(len(starts) - 1, -1), values[starts[-1] :]
            medians = np.append(np.median(whole, axis=1), np.median(last))
            ax.plot(steps[starts], medians, lw=1.8, **style)
            note = "lines: each stretch's median; bands: its range"
        else:
            style = style | ({"lw": 0.8, "linestyle": "-", "alpha": 0.8} if busy else {"lw": 2.2})
            held = "default" if sparse or busy else "steps-post"
            dots = "." if sparse else ""
            ax.plot(steps[kept], values[kept], drawstyle=held, marker=dots, **style)
        if dense or low is not values:
            low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
            x = np.append(steps[starts], steps[-1])
            outline = np.r_[low, low[-1], high[-1], high[::-1]]
            band = np.column_stack([np.r_[x, x[::-1]], outline])
            ax.add_artist(Polygon(band, color=style["color"], alpha=0.18, lw=0))
    if note:
        caption(ax, 0.93, 0.135, note, ha="right", size=10, color="#555555")
    if optimum is not None:
        ax.plot(ax.get_xlim(), [optimum] * 2, color=INK, linestyle="-.", lw=1)
    heading(ax, title, detail)
    return sheet.render()
