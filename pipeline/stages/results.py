"""A run's folder: written once it is evaluated, then read by the summary and by tracking."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pipeline import digests, folders, model
from pipeline.plots.sheet import as_gif, as_png
from pipeline.runs import COMPUTING_CODE, Run
from pipeline.stages.evaluate import Evaluation
from pipeline.stages.pictures import Drawing, confused, drawings
from pipeline.tables import as_csv, numbers_as_csv


@dataclass(frozen=True)
class Draft:
    """A run's files, with its pictures still to be drawn."""

    run: Run
    files: folders.Files
    drawings: dict[str, Drawing]

    def write(self, folder: Path) -> None:
        pictures = {name: draw() for name, draw in self.drawings.items()}
        files = {name: as_png(picture) for name, picture in pictures.items()}
        if frames := [picture for name, picture in pictures.items() if name.startswith("replay/")]:
            files["replay.gif"] = as_gif(frames)
        folders.write(folder, {**self.files, **files})


def draft(e: Evaluation) -> Draft:
    run = e.run
    record = {
        "name": run.name,
        "fingerprint": run.fingerprint,
        "params": run.params,
        "finals": {k: float(curve[-1]) for k, curve in e.trace.items() if k != "iteration"},
        "figures": e.figures,
        "extras": run.extras,
        "tags": _tags(e),
    }
    files: dict[str, Any] = {
        "result.json": folders.as_json(record),
        "config.yaml": yaml.safe_dump(run.settings, allow_unicode=True, sort_keys=False).encode(),
        "trace.csv": numbers_as_csv(e.trace),
        model.FILE: e.model.as_arrays(),
    }
    if len(e.seeds["seed"]) > 1:
        files["seeds.csv"] = numbers_as_csv(e.seeds)
    if (names := e.unit.classes) and e.unit.pair is None:
        rows = ([name, *counts] for name, counts in zip(names, e.confusion.tolist(), strict=True))
        files["confusion.csv"] = as_csv([["true class", *names, "undecided"], *rows])
    return Draft(run, files, drawings(e))


def _tags(e: Evaluation) -> dict[str, str]:
    tags = {
        "command": e.run.command,
        "data_digest": e.run.data_digest,
        "code_digest": digests.of_code(*COMPUTING_CODE),
        "error_measure": "classification" if e.unit.classes else "squared",
    }
    if e.figures.get("vc_bound", 0) > 1:
        tags["vc_bound"] = "above 1, so it says nothing"
    if e.unit.classes and e.unit.pair is None:
        tags["most_confused"] = confused(e)
    return tags
