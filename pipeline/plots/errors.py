"""errors.png: the error rates against the iteration."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pipeline.plots.picture import Drawing, Picture
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.scales import least_error_rate, round_up, set_log_error_axis
from pipeline.plots.sheet import Sheet
from pipeline.plots.style import BLUE, GREEN, GREY, INK, ORANGE, caption, heading, new_axes, styled
from pipeline.plots.thinning import thin
from pipeline.results.run_result import RECENT
from pipeline.storage.arrays import Arrays


class _Look(NamedTuple):
    colour: str
    dashes: Literal["-"] | tuple[float, tuple[float, float]]


_CURVES = {
    "E_out": _Look(ORANGE, (0, (4, 1.2))),
    "E_val": _Look(GREEN, (0, (1, 1))),
    "E_in": _Look(BLUE, "-"),
}
"""In the order in which they are drawn, so E_in lies on top."""


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """All that the empty axes depend on."""

    last_iteration: int
    has_checkpoints: bool
    """The curves have points at only some iterations, and so get a logarithmic x axis."""
    floor: float
    shows_zero: bool
    curves: tuple[str, ...]
    has_optimum: bool


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the run's curves."""
    rows = run.figures["rows_in"]
    optimum = run.figures.get("E_in_optimum")
    return partial(draw, run.trace, run.title, _final_errors(run), rows=rows, optimum=optimum)


def _final_errors(run: PlottedRun) -> str:
    figures = run.figures
    detail = f"E_in {run.trace['E_in'][-1]:.2%}, E_out {run.trace['E_out'][-1]:.2%}"
    low = figures.get("E_out_recent_low", 0)
    high = figures.get("E_out_recent_high", 0)
    if run.seed_count > 1:
        detail += f" (median of {run.seed_count:,} seeds; bands 5–95%)"
    elif low < high:
        detail += f" ({100 * low:.1f}–{high:.1%} in the last {RECENT} iterations)"
    if "above_optimum" in figures:
        detail += f"; optimum {figures['E_in_optimum']:.2%}"
    return detail


@styled
def draw(trace: Arrays, title: str, detail: str, *, rows: float, optimum: float | None) -> Picture:
    """Draw each curve of a trace. `optimum` is the least E_in possible on the `rows`, if known."""
    layout = _layout(trace, rows, optimum)
    sheet = _sheet(layout)
    ax = sheet.blank()
    were_smoothed = [_draw_curve(ax, trace, name, layout) for name in layout.curves]
    if any(were_smoothed):
        note = "lines: each stretch's median; bands: its range"
        caption(ax, 0.93, 0.135, note, align="right", size=10, color=GREY)
    if optimum is not None:
        ax.plot(ax.get_xlim(), [optimum, optimum], color=INK, linestyle="-.", lw=1)
    heading(ax, title, detail)
    return sheet.render()


def _layout(trace: Arrays, rows: float, optimum: float | None) -> _Layout:
    iterations = trace["iteration"]
    lowest = min(values.min() for name, values in trace.items() if name.startswith("E_"))
    if optimum is not None:
        lowest = min(lowest, optimum)
    # A hard problem's curves would be squeezed at the top of an axis that went down to zero.
    is_hard = lowest > 0.11
    return _Layout(
        last_iteration=math.ceil(round_up(int(iterations[-1]), (1, 1.5, 2, 3, 4, 5, 7))),
        has_checkpoints=iterations[-1] >= len(iterations),
        floor=0.1 if is_hard else least_error_rate(rows),
        shows_zero=not is_hard,
        curves=tuple(name for name in _CURVES if name in trace),
        has_optimum=optimum is not None,
    )


@lru_cache(maxsize=32)
def _sheet(layout: _Layout) -> Sheet:
    ax = new_axes("iteration", "error rate (log scale)")
    set_log_error_axis(ax, layout.floor, layout.shows_zero)
    if layout.has_checkpoints:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(0, layout.last_iteration)
    else:
        ax.set_xlim(-layout.last_iteration / 100, layout.last_iteration)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))

    handles = []
    for name in reversed(layout.curves):
        look = _CURVES[name]
        handles.append(Line2D([], [], color=look.colour, linestyle=look.dashes, lw=2, label=name))
    if layout.has_optimum:
        handles.append(Line2D([], [], color=INK, linestyle="-.", lw=1, label="optimum"))
    ax.legend(
        handles=handles,
        loc="lower right",
        bbox_to_anchor=(1.03, 1.105),
        ncols=4,
        columnspacing=0.8,
        handlelength=1.6,
        handletextpad=0.4,
        fontsize=12,
    )
    return Sheet(ax)


def _draw_curve(ax: Axes, trace: Arrays, name: str, layout: _Layout) -> bool:
    """Draw one curve, with a band if it has several seeds. Return whether it was smoothed."""
    iterations = trace["iteration"]
    values = trace[name]
    look = _CURVES[name]
    plot = partial(ax.plot, color=look.colour, linestyle=look.dashes, lw=2.2)
    if len(iterations) == 1:  # solved at once
        plot([0, 1], values.repeat(2))
        return False

    kept = thin(values, 1400)
    is_noisy = np.count_nonzero(np.diff(values[kept])) > 150
    # The spikes of a long and noisy curve would be a wall in front of the other curves.
    is_smoothed = bool(is_noisy and len(iterations) > 2001)
    stretch_starts = np.arange(0, len(iterations), len(iterations) // 200 + 1)
    marker = "." if layout.has_checkpoints else ""
    if is_smoothed:
        plot(iterations[stretch_starts], _stretch_medians(values, stretch_starts), lw=1.8)
    elif is_noisy:
        plot(iterations[kept], values[kept], marker=marker, linestyle="-", lw=0.8, alpha=0.8)
    else:
        drawstyle = "default" if layout.has_checkpoints else "steps-post"
        plot(iterations[kept], values[kept], marker=marker, drawstyle=drawstyle)
    if is_smoothed or f"{name}_p05" in trace:
        outline = _band_outline(trace, name, stretch_starts)
        ax.add_artist(Polygon(outline, color=look.colour, alpha=0.18, lw=0))
    return is_smoothed


def _stretch_medians(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the median from each start to the next. Only the last stretch may be shorter."""
    full_stretches = values[: starts[-1]].reshape(len(starts) - 1, -1)
    last_stretch = values[starts[-1] :]
    return np.append(np.median(full_stretches, axis=1), np.median(last_stretch))


def _band_outline(trace: Arrays, name: str, starts: np.ndarray) -> np.ndarray:
    """Return the corners of a band over each stretch's range; with seeds, from 5% to 95%."""
    lows = np.minimum.reduceat(trace.get(f"{name}_p05", trace[name]), starts)
    highs = np.maximum.reduceat(trace.get(f"{name}_p95", trace[name]), starts)
    x = np.append(trace["iteration"][starts], trace["iteration"][-1])
    lower_edge = np.column_stack([x, np.append(lows, lows[-1])])
    upper_edge = np.column_stack([x, np.append(highs, highs[-1])])
    return np.concatenate([lower_edge, upper_edge[::-1]])
