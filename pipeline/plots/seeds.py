"""seeds.png: how each final figure is spread over a run's seeds."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pipeline.plots.picture import Drawing, Picture, render
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.style import BLUE, ORANGE, new_figure, percent, shorten, styled
from pipeline.storage.arrays import Arrays

_MOST_BINS = 40


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the run's final figures."""
    return partial(draw, run.seed_figures, run.title, are_rates=run.is_classification)


@styled
def draw(seed_figures: Arrays, title: str, *, are_rates: bool) -> Picture:
    """Draw a histogram of each figure in which the seeds differ, or else of E_out."""
    present = [name for name in ("E_in", "E_out", "updates") if name in seed_figures]
    names = [name for name in present if np.ptp(seed_figures[name])]
    if not names:
        names = ["E_out"]
    figure = new_figure(4.4 * len(names) + 0.6, 4.4, layout="constrained")
    run_name = shorten(title.splitlines()[0], 30)
    figure.suptitle(f"{run_name}: {len(seed_figures['E_out']):,} seeds", weight="bold")
    for place, name in enumerate(names, start=1):
        ax = figure.add_subplot(1, len(names), place)
        as_text = percent if are_rates and name != "updates" else _plain_number
        _draw_histogram(ax, seed_figures[name], as_text)
        ax.set(xlabel=name, ylabel="seeds" if place == 1 else "")
    return render(figure)


def _draw_histogram(ax: Axes, values: np.ndarray, as_text: Callable[[float], str]) -> None:
    ax.hist(values, _bin_edges(values), color=BLUE, alpha=0.6)
    mean = values.mean()
    median = np.median(values)
    ax.axvline(mean, color=ORANGE, linestyle="-", lw=2, label=f"mean {as_text(mean)}")
    ax.axvline(median, color=ORANGE, linestyle="--", lw=2, label=f"median {as_text(median)}")
    ax.xaxis.set_major_formatter(lambda value, _position: as_text(value))
    ax.locator_params(nbins=5)
    ax.legend(fontsize=11)


def _bin_edges(values: np.ndarray) -> list[float]:
    """Return bins that each hold a whole number of the least steps between the values.

    Counts come in steps, and a bin that holds one step more than the next would stand out.
    """
    steps = np.diff(np.unique(values))
    step = steps.min() if len(steps) else 0.01
    width = step * max(1, np.ceil(np.ptp(values) / step / _MOST_BINS))
    return np.arange(values.min() - step / 2, values.max() + width, width).tolist()


def _plain_number(value: float, _position: object = None) -> str:
    return f"{value:,.4g}"
