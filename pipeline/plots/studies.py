"""Plots that draw on several runs."""

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pipeline.plots import sheet
from pipeline.plots.errors import floor_for, log_errors
from pipeline.plots.sheet import BLUE, ORANGE, Picture, percent, styled

Series = dict[str, tuple[list[float], list[float]]]


@styled
def against(series: Series, axes: tuple[str, str], title: str, detail: str, rates: bool) -> Picture:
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
            ax.axvspan(*empty, color="#ebebeb", zorder=0)
            ax.text(sizes.min() * 1.1, 0.65, "bound above 1: it says nothing", size=11)
    elif rates:
        ax.yaxis.set_major_formatter(percent)
    ax.legend()
    sheet.heading(ax, title, detail)
    return sheet.render(ax.figure)


@styled
def swept(
    lines: dict[str, list[tuple[int, float]]], values: list[str], axes: tuple[str, str],
    title: str, detail: str, rates: bool,
) -> Picture:  # fmt: skip
    """The values are evenly spaced, which suits words, zero and powers of ten alike."""
    ax, every = sheet.new_axes(*axes), len(values) // 12 + 1
    for k, (name, points) in enumerate(lines.items()):
        look: dict = {"marker": sheet.SHAPES[k % 7], "color": sheet.PALETTE[k % 7]}
        ax.plot(*np.transpose(points), lw=2, label=sheet.short(name, 60), **look)
    ax.set_xticks(range(0, len(values), every), [sheet.short(v, 12) for v in values[::every]])
    ax.margins(y=0.15)
    if rates:
        ax.yaxis.set_major_formatter(percent)
    ax.legend(fontsize=11)
    sheet.heading(ax, title, detail)
    return sheet.render(ax.figure)


@styled
def pair_by_pair(
    errors: dict[str, tuple[float, float]], names: tuple[str, str], detail: str
) -> Picture:
    """Each pair's E_out under the baseline and under a rival. The largest gaps are named."""
    ax = sheet.new_axes(*(f"E_out of {name}" for name in names))
    points = np.array([*errors.values()])
    top = 1.08 * points.max() or 0.01
    ax.plot([0, top], [0, top], color=sheet.INK, linestyle="--", lw=1)
    ax.plot(*points.T, "o", color=BLUE, alpha=0.7, clip_on=False)
    named: list[np.ndarray] = []
    for pair in sorted(errors, key=lambda pair: -np.ptp(errors[pair]))[:5]:
        x, y = point = errors[pair]
        if x != y and all((abs(other - point) > [top / 10, top / 20]).any() for other in named):
            named.append(np.array(point))
            offset, side = ((6, -4), "left") if x > y else ((-6, -4), "right")
            ax.annotate(sheet.short(pair, 16), point, offset, textcoords="offset points", ha=side)
    ax.set(xlim=(0, top), ylim=(0, top))
    ax.xaxis.set_major_formatter(percent)
    ax.yaxis.set_major_formatter(percent)
    sheet.heading(ax, "E_out, pair by pair", detail)
    return sheet.render(ax.figure)


@styled
def distributions(panels: dict[str, tuple[np.ndarray, float]]) -> Picture:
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


@styled
def histograms(seeds: dict[str, np.ndarray], title: str, rates: bool) -> Picture:
    """How each final figure is spread over the seeds, with its mean and its median."""
    keys = [key for key in ("E_in", "E_out", "updates") if key in seeds and np.ptp(seeds[key])]
    keys = keys or ["E_out"]
    figure = sheet.new_figure(4.4 * len(keys) + 0.6, 4.4, layout="constrained")
    figure.suptitle(
        f"{sheet.short(title.splitlines()[0], 30)}: {len(seeds['E_out']):,} seeds", weight="bold"
    )
    for k, key in enumerate(keys):
        ax, values = figure.add_subplot(1, len(keys), k + 1), seeds[key]
        spell = percent if rates and key != "updates" else lambda value, _=None: f"{value:,.4g}"
        # Counts come in steps, and a bin that holds one step more than the next would stand out.
        step = np.diff(np.unique(values)).min(initial=np.ptp(values) or 0.01)
        width = step * max(1, np.ceil(np.ptp(values) / step / 40))
        edges = np.arange(values.min() - step / 2, values.max() + width, width)
        ax.hist(values, edges.tolist(), color=BLUE, alpha=0.6)
        for name, value, style in (
            ("mean", values.mean(), "-"),
            ("median", np.median(values), "--"),
        ):
            ax.axvline(value, color=ORANGE, linestyle=style, lw=2, label=f"{name} {spell(value)}")
        ax.set(xlabel=key, ylabel="" if k else "seeds")
        ax.xaxis.set_major_formatter(spell)
        ax.locator_params(nbins=5)
        ax.legend(fontsize=11)
    return sheet.render(figure)
