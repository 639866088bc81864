"""The limits and ticks of axes. Limits are round, so that many runs' plots can share a `Sheet`."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pipeline.plots.style import percent


class Limits(NamedTuple):
    """The two ends of an axis."""

    low: float
    high: float


def round_limits(low: float, high: float) -> Limits:
    """Return round limits that are a little wider than these."""
    margin = (high - low) / 50
    if margin == 0:
        margin = 1.0
    locator = MaxNLocator(12, steps=[1, 2, 5, 10])
    ticks = np.asarray(locator.tick_values(low - margin, high + margin))
    return Limits(float(ticks[0]), float(ticks[-1]))


def round_up(value: float, steps: tuple[float, ...]) -> float:
    """Return the value, rounded up to one of the `steps` times a power of ten."""
    decade = 10.0 ** np.floor(np.log10(value)) if value else 1.0
    return float(next(step * decade for step in (*steps, 10) if step * decade >= value))


def least_error_rate(rows: float) -> float:
    """Return the power of ten that is near the rate of one error in so many rows, at most 1%."""
    return 10.0 ** -max(2, round(math.log10(rows)))


def set_log_error_axis(ax: Axes, floor: float, shows_zero: bool = True) -> None:
    """Make y a logarithmic axis of error rates from `floor` up, with a place for zero below."""
    decades = [floor * 10**power for power in range(round(-math.log10(floor)) + 1)]
    if len(decades) < 3:
        multiples = [2, 3, 5]
    elif len(decades) < 6:
        multiples = [3]
    else:
        multiples = []
    ticks = [0, *decades]
    for decade in decades[:-1]:
        ticks += [multiple * decade for multiple in multiples]
    ax.set_yscale("symlog", linthresh=floor, linscale=0.3)
    ax.set_yticks(ticks, [percent(tick) for tick in ticks])
    ax.set_ylim(-floor / 8 if shows_zero else floor, 1.1)
    ax.grid(axis="y")
