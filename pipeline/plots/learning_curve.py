"""learning_curve.png: the errors against the number of training rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pipeline.plots import style
from pipeline.plots.picture import Picture, render
from pipeline.plots.scales import least_error_rate, set_log_error_axis
from pipeline.results.run_result import RunResult
from pipeline.storage import digests

_LABELS = {"E_in": "E_in", "E_out": "E_out", "vc_bound": "VC bound"}


def groups_of(results: list[RunResult]) -> list[list[RunResult]]:
    """Return the groups of runs that differ in nothing but train_size, each by rising size."""
    groups: dict[str, list[RunResult]] = {}
    for result in sorted(results, key=lambda result: result.metrics["rows_in"]):
        other_settings = digests.of(result.settings | {"train_size": ""})
        groups.setdefault(other_settings, []).append(result)
    return [group for group in groups.values() if len(group) > 1]


@style.styled
def draw(group: list[RunResult]) -> Picture:
    """Draw E_in, E_out and any VC bound of one group of runs, over a logarithmic x axis."""
    first = group[0]
    sizes = _values(group, "rows_in")
    metrics = [name for name in _LABELS if all(name in result.metrics for result in group)]
    ax = style.new_axes("training rows N", "error")
    for number, name in enumerate(metrics):
        values = _values(group, name)
        if name == "vc_bound":
            values = np.where(values <= 1, values, np.nan)
        colour = style.series_colour(number)
        marker = style.series_marker(number)
        ax.plot(sizes, values, color=colour, marker=marker, lw=2, label=_LABELS[name])
    ax.set_xscale("symlog", linthresh=1)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.autoscale_view()
    if "vc_bound" in metrics:
        set_log_error_axis(ax, least_error_rate(sizes.max()))
        _shade_vacuous_bounds(ax, sizes, _values(group, "vc_bound"))
    elif first.is_classification:
        ax.yaxis.set_major_formatter(style.percent)
    ax.legend()

    detail = "Learning curve"
    if first.params["repeats"] != "1":
        detail += f": medians of {first.params['repeats']} draws of the training rows"
    style.heading(ax, first.name, detail)
    return render(ax.figure)


def _values(group: list[RunResult], metric: str) -> np.ndarray:
    return np.array([result.metrics[metric] for result in group])


def _shade_vacuous_bounds(ax: Axes, sizes: np.ndarray, bounds: np.ndarray) -> None:
    if (bounds > 1).any():
        ax.axvspan(sizes.min(), sizes[bounds > 1].max(), color="#ebebeb", zorder=0)
        ax.text(sizes.min() * 1.1, 0.65, "bound above 1: it says nothing", size=11)
