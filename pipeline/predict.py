"""`pocketline predict`: label tables and pictures with a run's model."""

import argparse
import sys
from pathlib import Path

import numpy as np

from pipeline import model as models
from pipeline import terminal
from pipeline.datasets.table import read_inputs
from pipeline.errors import PocketlineError
from pipeline.features.framing import read_ink
from pipeline.model import Model
from pipeline.tables import as_csv
from pipeline.workspace import Workspace

_PICTURES = (".png", ".jpg", ".jpeg")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("pocketline predict", description="Prints a CSV of labels.")
    parser.add_argument("run", help="a run's id or name in MLflow, its folder, or its model.npz")
    parser.add_argument("inputs", nargs="+", type=Path, help="tables, and PNG or JPEG pictures")
    given = parser.parse_args(arguments)
    for path in given.inputs:
        if not path.is_file():
            raise PocketlineError(f"There is no file {path}. Check the path.")

    model = _load(given.run)
    batches = [_read(path, model) for path in given.inputs]
    answers = iter(model.predict(np.concatenate(batches)).tolist())
    rows = [
        (str(path), row + 1, next(answers))
        for path, batch in zip(given.inputs, batches, strict=True)
        for row in range(len(batch))
    ]
    sys.stdout.buffer.write(as_csv([("input", "row", "prediction"), *rows]))


def _load(run: str) -> Model:
    for file in (Path(run) / models.FILE, Path(run)):
        if file.is_file():
            return Model.load(file)
    if Path(run).is_dir():
        raise PocketlineError(f"{run} holds no model. Give a run's own folder, in outputs/runs/.")
    from pipeline.tracking.reading import load_model

    return load_model(Workspace.here(), run)


def _read(path: Path, model: Model) -> np.ndarray:
    schema = model.schema
    if path.suffix.lower() not in _PICTURES:
        notes: list[str] = []
        rows = read_inputs(path, schema, notes)
        for note in notes:
            terminal.aside(f"{path}: {note}")
        return rows
    if model.framing is None:
        raise PocketlineError(f"This run was not trained on images. Give a table, not {path}.")
    ink = model.framing.apply(read_ink(path), schema.side)
    return schema.paper + (schema.ink - schema.paper) * ink.reshape(1, -1)
