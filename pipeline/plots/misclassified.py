"""misclassified.png: the test images that a model gets wrong."""

import math
from functools import partial

import numpy as np

from pipeline.features.extraction import as_images
from pipeline.plots.picture import Drawing, Picture, render
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.style import GREY, INK, new_figure, shorten, styled

_MOST_IMAGES = 60
_CELL_HEIGHT = 1.35
"""Of an image with its caption, in a cell whose width is 1."""


def applies(run: PlottedRun) -> bool:
    """Return whether the run classifies images, and the gallery is wanted."""
    return run.wants_gallery and run.is_classification and run.has_images


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the first seed's first mistakes."""
    answers = run.answers
    schema = run.model.schema
    wrong = np.flatnonzero(answers["answer"] != answers["label"])
    shown = wrong[:_MOST_IMAGES]
    inputs = run.inputs("test")[answers["row"][shown]]
    answer_names = [*run.model.classes, "?"]
    captions = [
        f"{schema.classes[truth]} → {answer_names[answer]}"
        for truth, answer in zip(inputs.y, answers["answer"][shown], strict=True)
    ]
    share = f"{len(wrong):,} of {len(answers['row']):,}"
    detail = f"{run.seed_prefix}{share} test images are misclassified (truth → answer)"
    if len(shown) < len(wrong):
        detail += f"; the first {len(shown)}"
    return partial(draw, as_images(inputs.X, schema), captions, run.title, detail)


@styled
def draw(images: np.ndarray, captions: list[str], title: str, detail: str) -> Picture:
    """Draw the images in a grid, each above its caption."""
    columns = 10 if len(images) > 24 else 6
    rows = max(1, math.ceil(len(images) / columns))
    grid_inches = rows * 7.4 / columns * _CELL_HEIGHT
    figure_inches = grid_inches + 1.1
    figure = new_figure(8, figure_inches)
    ax = figure.add_axes((0.0375, 0.1 / figure_inches, 0.925, grid_inches / figure_inches))
    ax.set(xlim=(0, columns), ylim=(rows * _CELL_HEIGHT, 0))
    ax.set_axis_off()
    ax.set_autoscale_on(False)
    for place, image in enumerate(images):
        row, left = divmod(place, columns)
        top = row * _CELL_HEIGHT
        extent = (left + 0.06, left + 0.94, top + 0.88, top)
        ax.imshow(image, cmap="gray_r", vmin=-1.15, vmax=1, extent=extent, interpolation="none")
        caption = shorten(captions[place], 12)
        ax.text(left + 0.5, top + 0.95, caption, ha="center", va="top", size=11)
    name = shorten(title.splitlines()[0])
    figure.text(0.04, 1 - 0.42 / figure_inches, name, size=16, weight="bold", color=INK)
    figure.text(0.04, 1 - 0.75 / figure_inches, detail, size=11.5, color=GREY)
    return render(figure)
