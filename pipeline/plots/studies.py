"""Plots that draw on several runs."""

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from PIL import Image

from pipeline.plots import sheet
from pipeline.plots.errors import floor_for, log_errors
from pipeline.plots.sheet import BLUE, INK, ORANGE, percent, styled

Series = dict[str, tuple[list[float], list[float]]]


@styled
def against(
    series: Series, axes: tuple[str, str], title: str, detail: str, rates: bool
) -> Image.Image:
    """Lines over a logarithmic x axis. A series called "VC bound" is only drawn up to 1."""
    ax = sheet.new_axes(*axes)
    for k, (name, (x, y)) in enumerate(series.items()):
        shape, colour = sheet.SHAPES[k % 7], sheet.PALETTE[k % 7]
        if name == "VC bound":
            y = [value if value <= 1 else np.nan for value in y]
        ax.plot(x, y, marker=shape, color=colour, lw=2, label=sheet.short(name, 40))
    ax.set_xscale("symlog", linthresh=1)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.autoscale_view()
    if "VC bound" in series:
        sizes, bounds = np.array(series["VC bound"])
        log_errors(ax, floor_for(sizes.max()))
        if (bounds > 1).any():
            empty = sizes.min(), sizes[bounds > 1].max()
            ax.axvspan(*empty, color="#f0f0f0", zorder=0)
            ax.text(sizes.min() * 1.1, 0.65, "bound above 1: it says nothing", size=11)
    elif rates:
        ax.yaxis.set_major_formatter(percent)
    ax.legend()
    sheet.heading(ax, title, detail)
    return sheet.render(ax.figure)


@styled
def versus(x: list[float], y: list[float], axes: tuple[str, str], title: str) -> Image.Image:
    ax = sheet.new_axes(*axes)
    top = max(*x, *y, 0.01) * 1.05
    ax.plot([0, top], [0, top], color=INK, linestyle="--", lw=1)
    ax.plot(x, y, "o", color=BLUE, alpha=0.8)
    ax.xaxis.set_major_formatter(percent)
    ax.yaxis.set_major_formatter(percent)
    sheet.heading(ax, title, "One point for each pair. Below the diagonal, the y axis is better")
    return sheet.render(ax.figure)


@styled
def distributions(panels: dict[str, tuple[np.ndarray, float]]) -> Image.Image:
    """For each name, how a final error is spread over seeds, and the published figure."""
    rows = -(-len(panels) // 2)
    figure = sheet.new_figure(11, 3.4 * rows, layout="constrained")
    for k, (name, (errors, published)) in enumerate(panels.items()):
        ax = figure.add_subplot(rows, 2, k + 1)
        ordered = np.sort(errors)
        share = np.arange(len(errors) + 1) / len(errors)
        ax.step(
            np.r_[ordered[0], ordered], share, where="post", color=BLUE, lw=2, label="our seeds"
        )
        ax.axvline(
            published, color=ORANGE, linestyle="--", lw=2, label=f"published, {percent(published)}"
        )
        ax.set(xlim=(0, 1.6 * max(published, np.quantile(errors, 0.975))), ylim=(0, 1.02))
        ax.set(title=name, xlabel="final error", ylabel="seeds at or below")
        ax.xaxis.set_major_formatter(percent)
        ax.yaxis.set_major_formatter(percent)
        ax.legend(loc="lower right", fontsize=11)
    return sheet.render(figure)
