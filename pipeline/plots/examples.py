"""features.png: the training rows in the plane of their two features, a few with their images."""

from functools import partial

import numpy as np
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from pipeline.features.extraction import as_images
from pipeline.plots.picture import Drawing, Picture
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.scatter import CLASS_COLOURS, Scatter, ShownRows, draw_points, sheet_for
from pipeline.plots.style import heading, styled

_LEAST_DISTANCE = 0.1
"""Between two images, as a share of the plot's width or height."""


def applies(run: PlottedRun) -> bool:
    """Return whether the run has two classes of images and two features, and wants the gallery."""
    return run.wants_gallery and run.is_binary and run.has_images and run.has_two_features


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing, with images of each class's most typical and most outlying rows."""
    rows = ShownRows(run)
    scatter = rows.scatter_of_features()
    examples = _choose_examples(scatter)
    inputs = run.inputs("train").X[rows.positions[examples]]
    images = dict(zip(examples, as_images(inputs, run.model.schema), strict=True))
    title = " against ".join(scatter.class_names)
    return partial(draw, scatter, images, title, "The training rows" + rows.thinning_note)


def _choose_examples(scatter: Scatter) -> list[int]:
    """Return each class's central point and its four outermost, but for those that overlap."""
    plane_size = np.ptp([scatter.plane.x_limits, scatter.plane.y_limits], axis=1)
    places = (scatter.points - scatter.points.mean(axis=0)) / plane_size
    chosen: list[int] = []
    for label in np.unique(scatter.labels):
        members = np.flatnonzero(scatter.labels == label)
        offsets = places[members] - np.median(places[members], axis=0)
        central = (offsets**2).sum(axis=1).argmin()
        for point in members[[central, *offsets.argmax(axis=0), *offsets.argmin(axis=0)]]:
            distances = np.abs(places[chosen] - places[point]).max(axis=1)
            if (distances > _LEAST_DISTANCE).all():
                chosen.append(int(point))
    return chosen


@styled
def draw(scatter: Scatter, images: dict[int, np.ndarray], title: str, detail: str) -> Picture:
    """Draw the points, and each of the `images` on the point with its number."""
    sheet = sheet_for(scatter.plane)
    ax = sheet.blank()
    draw_points(ax, scatter)
    for point, image in images.items():
        thumbnail = OffsetImage(-image, zoom=26 / len(image), cmap="gray", interpolation="nearest")
        frame = {"edgecolor": CLASS_COLOURS[scatter.labels[point]], "linewidth": 1.5}
        place = tuple(scatter.points[point])
        ax.add_artist(AnnotationBbox(thumbnail, place, pad=0.1, bboxprops=frame))
    heading(ax, title, detail)
    return sheet.render()
