"""lecture.png: the final errors of our seeds, beside figures that have been published."""

import math

import numpy as np
from matplotlib.axes import Axes

from pipeline.plots.picture import Picture, render
from pipeline.plots.style import BLUE, ORANGE, new_figure, percent, styled


@styled
def draw(panels: dict[str, tuple[np.ndarray, float]]) -> Picture:
    """Draw a panel for each name, from each seed's error and the published one."""
    rows = math.ceil(len(panels) / 2)
    figure = new_figure(11, 3.4 * rows, layout="constrained")
    for place, name in enumerate(panels, start=1):
        errors, published = panels[name]
        _draw_distribution(figure.add_subplot(rows, 2, place), name, errors, published)
    return render(figure)


def _draw_distribution(ax: Axes, name: str, errors: np.ndarray, published: float) -> None:
    """Draw the cumulative distribution of the errors, and a line at the published one."""
    ordered = np.sort(errors)
    shares = np.arange(len(errors) + 1) / len(errors)
    ax.step(np.append(ordered[0], ordered), shares, where="post", c=BLUE, lw=2, label="our seeds")
    label = f"published, {percent(published)}"
    ax.axvline(published, color=ORANGE, linestyle="--", lw=2, label=label)
    ax.set(xlim=(0, 1.6 * max(published, np.quantile(errors, 0.975))), ylim=(0, 1.02))
    ax.set(title=name, xlabel="final error", ylabel="seeds at or below")
    ax.xaxis.set_major_formatter(percent)
    ax.yaxis.set_major_formatter(percent)
    ax.legend(loc="lower right", fontsize=11)
