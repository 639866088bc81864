"""Where a model goes wrong on the test rows."""

from functools import lru_cache

import numpy as np

from pipeline.plots.sheet import (
    BLUE,
    INK,
    ORANGE,
    Picture,
    Sheet,
    heading,
    new_axes,
    new_figure,
    render,
    short,
    styled,
)

MOST_IMAGES = 60


@styled
def misclassified(images: np.ndarray, captions: list[str], title: str, detail: str) -> Picture:
    columns = 10 if len(images) > 24 else 6
    rows = max(1, -(-len(images) // columns))
    height = rows * 7.4 / columns * 1.35
    figure = new_figure(8, height + 1.1)
    ax = figure.add_axes((0.0375, 0.1 / (height + 1.1), 0.925, height / (height + 1.1)))
    ax.set(xlim=(0, columns), ylim=(rows * 1.35, 0))
    ax.set_axis_off()
    ax.set_autoscale_on(False)
    for k, (image, caption) in enumerate(zip(images, captions, strict=True)):
        x, y = k % columns, k // columns * 1.35
        extent = (x + 0.06, x + 0.94, y + 0.88, y)
        ax.imshow(image, cmap="gray_r", vmin=-1.15, vmax=1, extent=extent, interpolation="none")
        ax.text(x + 0.5, y + 0.95, short(caption, 12), ha="center", va="top", size=11)
    figure.text(
        0.04,
        1 - 0.42 / (height + 1.1),
        short(title.splitlines()[0]),
        size=16,
        weight="bold",
        color=INK,
    )
    figure.text(0.04, 1 - 0.75 / (height + 1.1), detail, size=11.5, color="#555555")
    return render(figure)


@styled
def confusion(counts: np.ndarray, classes: list[str], title: str, detail: str) -> Picture:
    ax = new_axes("answer", "true class")
    wrong = np.where(np.eye(len(counts), dtype=bool), 0, counts)
    ax.imshow(wrong, cmap="Oranges", vmin=0, vmax=max(wrong.max(), 1), aspect="auto")
    if len(classes) <= 20:
        names = [short(name, 7) for name in classes]
        ax.set_xticks(range(len(names)), names)
        ax.set_yticks(range(len(names)), names)
        for i, j in np.argwhere(counts):
            colour = BLUE if i == j else "white" if wrong[i, j] > 0.6 * wrong.max() else INK
            ax.text(j, i, str(counts[i, j]), ha="center", va="center", size=11, color=colour)
    heading(ax, title, detail)
    return render(ax.figure)


@lru_cache(maxsize=4)
def _diagonal(name: str) -> Sheet:
    ax = new_axes(f"predicted probability of {name}", f"share of test rows that are {name}")
    ax.plot([0, 1], [0, 1], color=INK, linestyle="--", lw=1)
    ax.set(xlim=(-0.02, 1.05), ylim=(-0.07, 1.03))
    return Sheet(ax)


@styled
def calibration(p: np.ndarray, positive: np.ndarray, name: str, title: str, detail: str) -> Picture:
    sheet, bins = _diagonal(name), np.minimum((p * 10).astype(int), 9)
    ax = sheet.blank()
    points = [(p[bins == b].mean(), positive[bins == b].mean()) for b in np.unique(bins)]
    ax.plot(*np.transpose(points), color=BLUE, marker="o", clip_on=False)
    for point, count in zip(points, np.unique(bins, return_counts=True)[1], strict=True):
        ax.annotate(str(count), point, (6, -14), textcoords="offset points", size=10)
    heading(ax, title, detail)
    return sheet.render()


@styled
def fit(predicted: np.ndarray, true: np.ndarray, name: str, title: str, detail: str) -> Picture:
    ax = new_axes(f"predicted {name}", f"true {name}")
    ax.plot(predicted, true, "o", color=BLUE, markerfacecolor="none", label="test rows")
    ends = [min(predicted.min(), true.min()), max(predicted.max(), true.max())]
    ax.plot(ends, ends, color=ORANGE, lw=2, label="a perfect fit")
    ax.legend(loc="upper left")
    heading(ax, title, detail)
    return render(ax.figure)
