"""The finished runs of one command, read from their folders."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pipeline.analysis.records import Record
from pipeline.storage import folders
from pipeline.storage.tables import read_numbers

RECORD = "result.json"
Published = dict[str, dict[Literal["E_in", "E_out"], float]]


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
    weights: dict[str, float]
    """By the names of their terms, if there are at most ten. With repeats, their means.

    They apply to the features as the data has them, unless `weights_are_standardized`.
    """
    weights_are_standardized: bool = False
    """The weights are for a transform of standardised features, so they do not fit raw rows."""

    @property
    def record(self) -> Record:
        def file(name: str) -> Path | None:
            return self.folder / name if name in folders.contents(self.folder) else None

        return Record(
            str(self.folder), self.name, "", self.params, self.metrics, self.tags, 0, file
        )


def read_results(run_folders: list[Path]) -> list[Result]:
    records = [folders.read_json(folder / RECORD) for folder in run_folders]
    namesakes: dict[str, list[dict[str, str]]] = {}
    for record in records:
        namesakes.setdefault(record["name"], []).append(record["params"])
    alike = {name: undisputed(group) for name, group in namesakes.items()}
    results = []
    for folder, r in zip(run_folders, records, strict=True):
        telling = [f"{k}={v}" for k, v in r["params"].items() if k not in alike[r["name"]]]
        label, metrics = " ".join([r["name"], *telling]), r["finals"] | r["figures"]
        if (folder / folders.EXTRAS_MANIFEST).exists():
            metrics |= folders.read_json(folder / folders.EXTRAS)["figures"]
        tags = r["tags"] | {"fingerprint": r["fingerprint"]}
        result = Result(
            name=r["name"],
            label=label,
            folder=folder,
            params=r["params"],
            metrics=metrics,
            tags=tags,
            weights=r.get("weights", {}),
            weights_are_standardized=r.get("weights_are_standardized", False),
        )
        results.append(result)
    return results


def undisputed(settings: list[dict[str, str]]) -> dict[str, str]:
    """The settings that have one value wherever they apply, and so tell nothing apart."""
    values: dict[str, set[str]] = {}
    for some in settings:
        for key, value in some.items():
            values.setdefault(key, set()).add(value)
    if "epochs" in values and "iterations" in values:  # each of these stands in for the other
        del values["epochs"], values["iterations"]
    return {key: next(iter(seen)) for key, seen in values.items() if len(seen) == 1}


def duplicates(results: list[Result]) -> list[list[Result]]:
    """Runs of one name that came to the very same curves and answers."""
    groups: dict[tuple, list[Result]] = {}
    for result in results:
        groups.setdefault((result.name, numbers_digest(result.folder)), []).append(result)
    return [group for group in groups.values() if len(group) > 1]


def numbers_digest(folder: Path) -> str:
    """Not of the model's file, whose bytes may differ where its answers do not."""
    sums = folders.read_json(folder / folders.MANIFEST)
    return sums["trace.csv"][:16] + sums["answers.npz"][:16]


def against_published(
    results: list[Result], published: Published
) -> dict[str, tuple[np.ndarray, float]]:
    """For each published figure, the same figure from each of our seeds."""
    spreads = {}
    for result in results:
        if result.name in published and (file := result.record.file("seeds.csv")):
            seeds = read_numbers(file)
            for key, figure in published[result.name].items():
                spreads[f"{result.label} {key}"] = (seeds[key], figure)
    return spreads
