"""A command's own folder: its runs in one table, and the pictures that compare them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

from PIL import Image

from pipeline.analysis.chance import gaps_within_chance
from pipeline.analysis.published import against_published
from pipeline.code.codebase import current_codebase
from pipeline.config.job import Job
from pipeline.plots.thinning import thin
from pipeline.results.run_result import HEADLINES, RunResult
from pipeline.stages.context import Context
from pipeline.storage import digests, folders
from pipeline.storage.tables import records_as_csv

MOST_COMPARED = 4
MOST_CURVES = 12


def write_summary(results: list[RunResult], job: Job, context: Context) -> Path:
    manifests = (folders.MANIFEST, folders.EXTRAS_MANIFEST)
    contents = [digests.of_file(result.folder / name) for result in results for name in manifests]
    formats = [kind for kind in job.config.plots.formats if kind != "png"]
    code = current_codebase().builtin.everything_in(__name__)
    key = digests.of(contents, job.config.published, formats, code.digest)
    folder = context.workspace.summary(f"{folders.slug(job.values['data'][0].name)}-{key[:8]}")
    stamp = folder / "key.json"
    if folders.is_whole(folder) and folders.read_json(stamp) == key:
        return folder
    from pipeline.plots import sheet, studies

    alike = [r for r in results if r.params.get("pair") == results[0].params.get("pair")]
    drawings: dict[str, Callable[[], sheet.Picture]] = {}
    if spreads := against_published(results, job.config.published):
        drawings["lecture"] = partial(studies.distributions, spreads)
    for k, curve in enumerate(_learning_curves(results)[:MOST_CURVES]):
        drawings[f"learning_curve{f'_{k + 1}' if k else ''}"] = partial(
            studies.against, *_learning_curve(curve)
        )

    rows = [
        {"run": r.name, **r.params}
        | {key: r.metrics[key] for key in HEADLINES if key in r.metrics}
        | r.metrics
        | {"folder": f"runs/{r.folder.name}"}
        for r in results
    ]
    files = {
        stamp.name: folders.as_json(key),
        "results.csv": records_as_csv(rows),
        "metrics.json": folders.as_json(_metrics(results)),
        "errors.csv": records_as_csv([p for r in alike[:MOST_CURVES] for p in _points(r)]),
        "comparison.png": sheet.as_png(_comparison(alike[:MOST_COMPARED], len(results))),
    }
    for name, draw in drawings.items():
        files |= draw().files(name, formats)
    folders.write(folder, files)
    return folder


def _metrics(results: list[RunResult]) -> dict[str, object]:
    """Under names that every study has, so that DVC can set one study beside another."""

    def means(some: list[RunResult]) -> dict[str, float]:
        shared = [key for key in HEADLINES if all(key in result.metrics for result in some)]
        return {key: mean(result.metrics[key] for result in some) for key in shared}

    models = dict.fromkeys(result.settings["model"] for result in results)
    each = {m: means([r for r in results if r.settings["model"] == m]) for m in models}
    return {"runs": len(results), **means(results), "model": each}


def _comparison(shown: list[RunResult], total: int) -> Image.Image:
    from pipeline.plots import sheet

    def opened(path: Path) -> Image.Image:
        with Image.open(path) as file:
            return file.copy()

    names = ("errors.png", "boundary.png", "fit.png")
    columns = [[opened(r.folder / n) for n in names if (r.folder / n).exists()] for r in shown]
    captions = [result.label.removeprefix(result.name).strip() for result in shown]
    footer = gaps_within_chance(shown)[:1]
    if total > len(shown):
        footer.append(f"These are the first {len(shown)} of {total:,} runs.")
    return sheet.montage(columns, captions, footer)


def _points(result: RunResult) -> list[dict[str, object]]:
    trace = result.trace
    return [
        {
            "run": result.label,
            "curve": key,
            "iteration": int(trace["iteration"][i]),
            "error": trace[key][i],
        }
        for key in ("E_in", "E_out")
        for i in thin(trace[key], 1001)
    ]


def _learning_curves(results: list[RunResult]) -> list[list[RunResult]]:
    """The groups of runs that differ in nothing but train_size."""
    groups: dict[str, list[RunResult]] = {}
    for result in sorted(results, key=lambda result: result.metrics["rows_in"]):
        groups.setdefault(digests.of(result.settings | {"train_size": ""}), []).append(result)
    return [group for group in groups.values() if len(group) > 1]


def _learning_curve(results: list[RunResult]) -> tuple[dict, tuple[str, str], str, str, bool]:
    first = results[0]
    names = {"E_in": "E_in", "E_out": "E_out", "vc_bound": "VC bound"}
    sizes = [result.metrics["rows_in"] for result in results]
    series = {
        name: (sizes, [result.metrics[key] for result in results])
        for key, name in names.items()
        if all(key in result.metrics for result in results)
    }
    repeats = first.params["repeats"]
    detail = "Learning curve"
    if repeats != "1":
        detail += f": medians of {repeats} draws of the training rows"
    rates = first.tags["error_measure"] == "classification"
    return series, ("training rows N", "error"), first.name, detail, rates
