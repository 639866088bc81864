"""fit.png: a regression's predictions for the test rows, against their true values."""

from functools import partial

import numpy as np

from pipeline.plots.picture import Drawing, Picture, render
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.style import BLUE, ORANGE, heading, new_axes, styled
from pipeline.plots.thinning import thin_rows


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the first seed's predictions."""
    e_in = run.seed_figures["E_in"][0]
    e_out = run.seed_figures["E_out"][0]
    detail = f"{run.seed_prefix}Mean squared error: E_in {e_in:.4g}, E_out {e_out:.4g}"
    predicted = thin_rows(run.answers["answer"])
    true = thin_rows(run.answers["label"])
    return partial(draw, predicted, true, run.model.schema.label, run.title, detail)


@styled
def draw(predicted: np.ndarray, true: np.ndarray, target: str, title: str, detail: str) -> Picture:
    """Draw a point for each row, and the diagonal on which a perfect fit would put them all."""
    ax = new_axes(f"predicted {target}", f"true {target}")
    ax.plot(predicted, true, "o", color=BLUE, markerfacecolor="none", label="test rows")
    ends = [min(predicted.min(), true.min()), max(predicted.max(), true.max())]
    ax.plot(ends, ends, color=ORANGE, lw=2, label="a perfect fit")
    ax.legend(loc="upper left")
    heading(ax, title, detail)
    return render(ax.figure)
