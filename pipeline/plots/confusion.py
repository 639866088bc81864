"""confusion.png: which classes a model takes for which, on the test rows."""

from functools import partial

import numpy as np

from pipeline.analysis.confusion import confusion, most_confused_text
from pipeline.plots.picture import Drawing, Picture, render
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.style import BLUE, INK, heading, new_axes, shorten, styled

_MOST_LABELLED = 20
"""With more classes, there is no room for their names or the counts."""


def applies(run: PlottedRun) -> bool:
    """Return whether the run tells all the classes apart."""
    return run.is_classification and not run.is_binary


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing of the first seed's confusion matrix, without the undecided rows."""
    classes = run.model.classes
    counts = confusion(run.answers, len(classes))[:, :-1]
    detail = f"{run.seed_prefix}Most confused: {most_confused_text(run.answers, classes)}"
    return partial(draw, counts, classes, run.title, detail)


@styled
def draw(counts: np.ndarray, classes: list[str], title: str, detail: str) -> Picture:
    """Draw a confusion matrix, in which only the mistakes are shaded."""
    ax = new_axes("answer", "true class")
    mistakes = np.where(np.eye(len(counts), dtype=bool), 0, counts)
    ax.imshow(mistakes, cmap="Oranges", vmin=0, vmax=max(mistakes.max(), 1), aspect="auto")
    if len(classes) <= _MOST_LABELLED:
        names = [shorten(name, 7) for name in classes]
        ax.set_xticks(range(len(names)), names)
        ax.set_yticks(range(len(names)), names)
        for truth, answer in np.argwhere(counts):
            if truth == answer:
                colour = BLUE
            elif mistakes[truth, answer] > 0.6 * mistakes.max():
                colour = "white"
            else:
                colour = INK
            count = str(counts[truth, answer])
            ax.text(answer, truth, count, ha="center", va="center", size=11, color=colour)
    heading(ax, title, detail)
    return render(ax.figure)
