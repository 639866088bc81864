"""Which pictures a run gets.

To add one, write a file like `fit.py`, and give it a line in `PICTURES`. It has two functions:

- `gather(run)` works out the data from a `PlottedRun`, and returns `partial(draw, data...)`.
  It runs on a worker thread, so it must not touch a figure.
- `draw(data...)` returns the `Picture`. It is called later, on the main thread.
"""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.plots import (
    boundary,
    calibration,
    confusion,
    errors,
    examples,
    fit,
    misclassified,
    seeds,
    selection,
)
from pipeline.plots.picture import Drawing
from pipeline.plots.plotted_run import PlottedRun

REPLAY = "replay/"
"""The names of a replay's frames begin with this."""


class RunPicture(NamedTuple):
    """One kind of picture. It is saved in the run's folder as NAME.png."""

    name: str
    applies: Callable[[PlottedRun], bool]
    gather: Callable[[PlottedRun], Drawing]


PICTURES = (
    RunPicture("errors", lambda run: run.is_classification, errors.gather),
    RunPicture("boundary", lambda run: run.is_classification, boundary.gather),
    RunPicture("fit", lambda run: not run.is_classification, fit.gather),
    RunPicture("confusion", confusion.applies, confusion.gather),
    RunPicture("calibration", calibration.applies, calibration.gather),
    RunPicture("selection", selection.applies, selection.gather),
    RunPicture("seeds", lambda run: run.wants_gallery and run.seed_count > 1, seeds.gather),
    RunPicture("misclassified", misclassified.applies, misclassified.gather),
    RunPicture("features", examples.applies, examples.gather),
)


def drawings(run: PlottedRun) -> dict[str, Drawing]:
    """Gather the data for each of the run's pictures, and then for each frame of its replay."""
    gathered = {picture.name: picture.gather(run) for picture in PICTURES if picture.applies(run)}
    if run.replay_frames and run.is_classification and run.snapshots:
        for iteration, frame in boundary.gather_replay(run).items():
            gathered[f"{REPLAY}{iteration:08}"] = frame
    return gathered
