"""The report's figures: charts that are drawn for it, and the pictures that runs have kept."""

import base64
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from pipeline.analysis.comparison import Score
from pipeline.analysis.leaderboard import Standing
from pipeline.analysis.setups import NO_PAIR, Setup
from pipeline.analysis.sweeps import SweptSetting
from pipeline.plots import report_charts
from pipeline.plots.picture import Picture, as_png
from pipeline.results.run_result import RunResult

_MAX_LINES_IN_CHART = 6


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A picture inside the page. Its files are `data:` URLs."""

    png: str
    caption: str
    pdf: str = ""


def sweep_charts(sweep: SweptSetting, *, is_rate: bool) -> list[Figure]:
    """Return charts of the errors against a swept setting, with those to choose it by first."""
    metrics = ["E_cv", "E_val"]
    if sweep.key == "train_size":  # a learning curve
        metrics.append("E_in")
    metrics.append("E_out")

    subtitle = _sweep_subtitle(sweep)
    charts = []
    for metric in metrics:
        title = f"{metric} against {sweep.key}"
        axis_labels = (sweep.key, metric)
        all_lines = list(sweep.points(metric).items())
        for start in range(0, len(all_lines), _MAX_LINES_IN_CHART):
            lines = dict(all_lines[start : start + _MAX_LINES_IN_CHART])
            picture = report_charts.swept(
                lines, sweep.values, axis_labels, title, subtitle, is_rate
            )
            charts.append(_chart(picture, caption=f"{title}. {subtitle}"))
    return charts


def against_baseline_chart(standing: Standing, baseline: Setup, score: Score) -> Figure:
    """Return a scatter plot of a setup's E_out against the baseline's, with a point a pair."""
    ours = standing.setup.errors_by_pair()
    theirs = baseline.errors_by_pair()
    points = {pair: (theirs[pair], ours[pair]) for pair in standing.pairs}
    axis_labels = (baseline.label, standing.setup.label)
    subtitle = f"Below the diagonal on {score.wins} pairs, and above it on {score.losses}"
    picture = report_charts.pair_by_pair(points, axis_labels, subtitle)
    return _chart(picture, caption=f"{standing.setup.label} against {baseline.label}")


def run_pictures(setup: Setup, pair: str) -> list[Figure]:
    """Return the pictures of a setup's run on one pair; of several runs, that of the first seed."""
    runs = setup.runs_by_pair[pair]
    shown = min(runs, key=lambda run: run.seeds[0])
    seed_count = sum(len(run.seeds) for run in runs)

    figures = []
    for name in _picture_names(shown, pair):
        file = shown.file(f"{name}.png")
        if file is None:
            continue
        # A run's picture of the errors covers all of that run's seeds.
        covers_all_seeds = name == "selection" or (name == "errors" and len(runs) == 1)
        caption = setup.label
        if seed_count > 1 and not covers_all_seeds:
            caption += f", seed {shown.seeds[0]} alone, of {seed_count:,}"
        caption += f": {name}"
        if name == "confusion":
            caption += f". Most confused: {shown.tags.get('most_confused')}"
        figures.append(Figure(png=_data_url(_small_png(file), "image/png"), caption=caption))
    return figures


def _sweep_subtitle(sweep: SweptSetting) -> str:
    if len(sweep.pairs) > 1:
        subtitle = f"Means over {len(sweep.pairs)} pairs"
    else:
        subtitle = sweep.pairs[0].strip(NO_PAIR)
    if sweep.left_out:
        subtitle += f"; {sweep.left_out} with fewer pairs left out"
    return subtitle


def _picture_names(run: RunResult, pair: str) -> list[str]:
    if not run.is_classification:
        names = ["fit"]
    elif pair == "all":
        names = ["confusion", "misclassified", "boundary", "errors"]
    else:
        names = ["boundary", "errors"]
    if "selected" in run.tags:
        names.append("selection")
    return names


def _small_png(file: Path) -> bytes:
    """Return a PNG file's bytes, reduced to a palette if it does not have one already."""
    with Image.open(file) as image:
        if image.mode == "P":
            return file.read_bytes()
        return as_png(image.convert("RGB"))


def _chart(picture: Picture, *, caption: str) -> Figure:
    files = picture.files("chart", ["pdf"])
    return Figure(
        png=_data_url(files["chart.png"], "image/png"),
        pdf=_data_url(files["chart.pdf"], "application/pdf"),
        caption=caption,
    )


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
