"""A command's own folder: its runs in one table, and the pictures that compare them."""

from pathlib import Path
from statistics import mean

from pipeline.code.codebase import current_codebase
from pipeline.config.job import Job
from pipeline.plots.thinning import thin
from pipeline.results.run_result import HEADLINES, RunResult
from pipeline.stages.context import Context
from pipeline.storage import digests, folders
from pipeline.storage.tables import records_as_csv

_KEY_FILE = "key.json"
_MOST_RUNS_IN_ERRORS_CSV = 12


def write_summary(results: list[RunResult], job: Job, context: Context) -> Path:
    """Write the command's folder unless it is there already, and return it."""
    vector_formats: list[str] = [name for name in job.config.plots.formats if name != "png"]
    key = _key(results, job, vector_formats)
    data_name = folders.slug(job.grid["data"][0].name)
    folder = context.workspace.summary(f"{data_name}-{key[:8]}")
    if folders.is_whole(folder) and folders.read_json(folder / _KEY_FILE) == key:
        return folder
    # Imported only now, as a command that has nothing to draw need not wait for Matplotlib.
    from pipeline.plots.summary import comparison_png, study_files

    first_pair = results[0].params.get("pair")
    comparable = [result for result in results if result.params.get("pair") == first_pair]
    files = {
        _KEY_FILE: folders.as_json(key),
        "results.csv": records_as_csv([_table_row(result) for result in results]),
        "metrics.json": folders.as_json(_metrics(results)),
        "errors.csv": records_as_csv(_curve_points(comparable[:_MOST_RUNS_IN_ERRORS_CSV])),
        "comparison.png": comparison_png(comparable, len(results)),
    }
    files |= study_files(results, job.config.published, vector_formats)
    folders.write(folder, files)
    return folder


def _key(results: list[RunResult], job: Job, vector_formats: list[str]) -> str:
    """Return a digest of all that the folder is made from."""
    contents = []
    for result in results:
        contents.append(digests.of_file(result.folder / folders.MANIFEST))
        contents.append(digests.of_file(result.folder / folders.EXTRAS_MANIFEST))
    code = current_codebase().builtin.everything_in(__name__)
    return digests.of(contents, job.config.published, vector_formats, code.digest)


def _table_row(result: RunResult) -> dict[str, object]:
    """Return a run's row of results.csv, in which the main errors lead the metrics."""
    row: dict[str, object] = {"run": result.name, **result.params}
    row |= {name: result.metrics[name] for name in HEADLINES if name in result.metrics}
    row |= result.metrics
    row["folder"] = f"runs/{result.folder.name}"
    return row


def _metrics(results: list[RunResult]) -> dict[str, object]:
    """Return mean errors under names that every study has, so that DVC can compare studies."""
    by_model: dict[str, list[RunResult]] = {}
    for result in results:
        by_model.setdefault(result.settings["model"], []).append(result)
    means_by_model = {model: _mean_errors(runs) for model, runs in by_model.items()}
    return {"runs": len(results), **_mean_errors(results), "model": means_by_model}


def _mean_errors(results: list[RunResult]) -> dict[str, float]:
    shared = [name for name in HEADLINES if all(name in result.metrics for result in results)]
    return {name: mean(result.metrics[name] for result in results) for name in shared}


def _curve_points(results: list[RunResult]) -> list[dict[str, object]]:
    """Return the rows of errors.csv, which `dvc plots` draws."""
    points: list[dict[str, object]] = []
    for result in results:
        trace = result.trace
        for curve in ("E_in", "E_out"):
            for position in thin(trace[curve], 1001):
                point: dict[str, object] = {
                    "run": result.label,
                    "curve": curve,
                    "iteration": int(trace["iteration"][position]),
                    "error": trace[curve][position],
                }
                points.append(point)
    return points
