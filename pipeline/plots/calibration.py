"""calibration.png: whether a model's probabilities come true on the test rows."""

from functools import lru_cache, partial

import numpy as np

from pipeline.plots.picture import Drawing, Picture
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.sheet import Sheet
from pipeline.plots.style import BLUE, INK, heading, new_axes, styled

_BINS = 10
_DETAIL = "Calibration in ten bins, with the rows in each. On the diagonal is ideal"


def applies(run: PlottedRun) -> bool:
    """Return whether the run has two classes, and a model that gives probabilities."""
    return run.is_binary and run.spec.learner.probability is not None


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the first seed's probabilities for the first class."""
    assert run.spec.learner.probability
    probabilities = run.spec.learner.probability(run.answers["signal"])
    is_positive = run.answers["label"] == 0
    detail = run.seed_prefix + _DETAIL
    return partial(draw, probabilities, is_positive, run.model.classes[0], run.title, detail)


@styled
def draw(
    probabilities: np.ndarray, is_positive: np.ndarray, class_name: str, title: str, detail: str
) -> Picture:
    """Draw for each bin the share of its rows that are positive, against its mean probability."""
    bin_of_row = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    bins, sizes = np.unique(bin_of_row, return_counts=True)
    predicted = [probabilities[bin_of_row == number].mean() for number in bins]
    observed = [is_positive[bin_of_row == number].mean() for number in bins]

    sheet = _sheet(class_name)
    ax = sheet.blank()
    ax.plot(predicted, observed, color=BLUE, marker="o", clip_on=False)
    for x, y, size in zip(predicted, observed, sizes, strict=True):
        ax.annotate(str(size), (x, y), (6, -14), textcoords="offset points", size=10)
    heading(ax, title, detail)
    return sheet.render()


@lru_cache(maxsize=4)
def _sheet(name: str) -> Sheet:
    ax = new_axes(f"predicted probability of {name}", f"share of test rows that are {name}")
    ax.plot([0, 1], [0, 1], color=INK, linestyle="--", lw=1)
    ax.set(xlim=(-0.02, 1.05), ylim=(-0.07, 1.03))
    return Sheet(ax)
