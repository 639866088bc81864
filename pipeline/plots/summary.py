"""The pictures in a command's own folder, which compare its runs."""

from PIL import Image

from pipeline.analysis.published import Published, against_published
from pipeline.analysis.remarks import mcnemar_remark
from pipeline.plots import learning_curve, lecture
from pipeline.plots.picture import as_png, montage
from pipeline.results.run_result import RunResult

_MOST_COMPARED = 4
_MOST_LEARNING_CURVES = 12


def comparison_png(comparable: list[RunResult], run_count: int) -> bytes:
    """Return the main pictures of the first few runs, side by side."""
    shown = comparable[:_MOST_COMPARED]
    columns = [_main_pictures(result) for result in shown]
    captions = [result.label.removeprefix(result.name).strip() for result in shown]
    footer = mcnemar_remark(shown)[:1]
    if run_count > len(shown):
        footer.append(f"These are the first {len(shown)} of {run_count:,} runs.")
    return as_png(montage(columns, captions, footer))


def study_files(
    results: list[RunResult], published: Published, vector_formats: list[str]
) -> dict[str, bytes]:
    """Return the files of the lecture's picture and of the learning curves, where they apply."""
    files: dict[str, bytes] = {}
    panels = against_published(results, published)
    if panels:
        files |= lecture.draw(panels).files("lecture", vector_formats)
    groups = learning_curve.groups_of(results)[:_MOST_LEARNING_CURVES]
    for number, group in enumerate(groups, start=1):
        name = "learning_curve" if number == 1 else f"learning_curve_{number}"
        files |= learning_curve.draw(group).files(name, vector_formats)
    return files


def _main_pictures(result: RunResult) -> list[Image.Image]:
    images = []
    for name in ("errors.png", "boundary.png", "fit.png"):
        path = result.file(name)
        if path:
            with Image.open(path) as image:
                images.append(image.copy())
    return images
