"""A command's own folder: its runs in one table, and the pictures that compare them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pipeline import digests, folders
from pipeline.runs import common, slug
from pipeline.tables import read_numbers, records_as_csv
from pipeline.thinning import thin
from pipeline.workspace import Workspace

MOST_COMPARED = 4
MOST_CURVES = 12
Published = dict[str, dict[Any, float]]


@dataclass(frozen=True)
class Result:
    """A finished run, as `pipeline.run` returns it."""

    name: str
    label: str
    """The name, and the settings that tell this run from its namesakes in the same command."""
    folder: Path
    params: dict[str, str]
    metrics: dict[str, float]
    """The last value of each."""
    tags: dict[str, str]


def read_results(run_folders: list[Path]) -> list[Result]:
    records = [folders.read_json(folder / "result.json") for folder in run_folders]
    namesakes: dict[str, list[dict[str, str]]] = {}
    for record in records:
        namesakes.setdefault(record["name"], []).append(record["params"])
    alike = {name: common(group) for name, group in namesakes.items()}
    results = []
    for folder, r in zip(run_folders, records, strict=True):
        telling = [f"{k}={v}" for k, v in r["params"].items() if k not in alike[r["name"]]]
        label, metrics = " ".join([r["name"], *telling]), r["finals"] | r["figures"]
        results.append(Result(r["name"], label, folder, r["params"], metrics, r["tags"]))
    return results


def summarise(
    results: list[Result], published: Published, title: str, workspace: Workspace
) -> Path:
    contents = [digests.of_file(result.folder / folders.MANIFEST) for result in results]
    key = digests.of(contents, published)
    folder = workspace.summary(f"{slug(title)}-{key[:8]}")
    stamp = folder / "key.json"
    if folders.is_whole(folder) and folders.read_json(stamp) == key:
        return folder
    from pipeline.plots import sheet, studies

    compared = [r for r in results if r.params.get("pair") == results[0].params.get("pair")]
    panels = [
        [r.folder / n for n in ("errors.png", "boundary.png", "fit.png") if (r.folder / n).exists()]
        for r in compared[:MOST_COMPARED]
    ]
    captions = [r.label.removeprefix(r.name).strip() for r in compared[:MOST_COMPARED]]
    columns = [[*map(_open, column)] for column in panels]
    pictures = {"comparison.png": sheet.montage(columns, captions)}
    if spreads := against_published(results, published):
        pictures["lecture.png"] = studies.distributions(spreads)
    for k, curve in enumerate(_learning_curves(results)[:MOST_CURVES]):
        pictures[f"learning_curve{f'_{k + 1}' if k else ''}.png"] = _learning_curve(curve)

    rows = [
        {"run": r.name, **r.params, **r.metrics, "folder": f"runs/{r.folder.name}"} for r in results
    ]
    headline = ("E_in", "E_out", "E_val")
    metrics = {r.label: {k: r.metrics[k] for k in headline if k in r.metrics} for r in results}
    files = {
        stamp.name: folders.as_json(key),
        "results.csv": records_as_csv(rows),
        "metrics.json": folders.as_json(metrics),
        "errors.csv": records_as_csv([p for r in compared[:MOST_CURVES] for p in _points(r)]),
    }
    folders.write(folder, files | {name: sheet.as_png(p) for name, p in pictures.items()})
    return folder


def against_published(
    results: list[Result], published: Published
) -> dict[str, tuple[np.ndarray, float]]:
    """For each published figure, the same figure from each of our seeds."""
    spreads = {}
    for result in results:
        if result.name in published and (result.folder / "seeds.csv").exists():
            seeds = read_numbers(result.folder / "seeds.csv")
            for key, figure in published[result.name].items():
                spreads[f"{result.label} {key}"] = (seeds[key], figure)
    return spreads


def _open(path: Path) -> Image.Image:
    with Image.open(path) as file:
        return file.copy()


def _points(result: Result) -> list[dict[str, object]]:
    trace = read_numbers(result.folder / "trace.csv")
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


def _learning_curves(results: list[Result]) -> list[list[Result]]:
    """The groups of runs that differ in nothing but train_size."""
    groups: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda result: result.metrics["rows_in"]):
        groups.setdefault(digests.of(result.params | {"train_size": ""}), []).append(result)
    return [group for group in groups.values() if len(group) > 1]


def _learning_curve(results: list[Result]) -> Image.Image:
    from pipeline.plots import studies

    first = results[0]
    names = {"E_in": "E_in", "E_out": "E_out", "vc_bound": "VC bound"}
    sizes = [result.metrics["rows_in"] for result in results]
    series = {
        name: (sizes, [result.metrics[key] for result in results])
        for key, name in names.items()
        if key in first.metrics
    }
    repeats = first.params["repeats"]
    detail = "Learning curve" + f": medians of {repeats} draws of the training rows" * (
        repeats != "1"
    )
    rates = first.tags["error_measure"] == "classification"
    return studies.against(series, ("training rows N", "error"), first.name, detail, rates)
