"""`pocketline predict`: label tables and pictures with a run's model."""

import json
import sys
from pathlib import Path

import numpy as np

from pipeline.commands import terminal
from pipeline.datasets.dataset import Mark
from pipeline.errors import PocketlineError
from pipeline.features.pictures.rows import as_trained
from pipeline.features.pictures.seen import save_seen
from pipeline.models.model import Model
from pipeline.models.model_file import FILE
from pipeline.results.names import shared_params
from pipeline.storage.tables import as_csv
from pipeline.storage.workspace import Workspace

_PICTURES = (".png", ".jpg", ".jpeg")
_COLUMNS = ("input", "row", "prediction")


def main(run: str, inputs: list[Path], form: str, decimal: Mark, seen: Path | None) -> None:
    for path in inputs:
        if not path.is_file():
            raise PocketlineError(f"There is no file {path}. Check the path.")

    model = _load(run)
    batches = [_read(path, model, decimal) for path in inputs]
    if seen:
        save_seen(seen, inputs, batches, model.schema)
    answers = iter(model.predict(np.concatenate(batches)).tolist())
    rows = [
        (str(path), row + 1, next(answers))
        for path, batch in zip(inputs, batches, strict=True)
        for row in range(len(batch))
    ]
    if form == "json":
        print(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows]))
    else:
        sys.stdout.buffer.write(as_csv([_COLUMNS, *rows]))


def _load(run: str) -> Model:
    for file in (Path(run) / FILE, Path(run)):
        if file.is_file():
            return Model.load(file)
    if Path(run).is_dir():
        raise PocketlineError(f"{run} holds no model. Give a run's own folder, in outputs/runs/.")
    from pipeline.tracking.reading import reading

    with reading(Workspace.here()) as reader:
        found, *others = reader.named(run)
        if not (stored := found.file(FILE)):
            raise PocketlineError(
                f"Run {run} has lost its model. Repeat it: {found.tags.get('command')}"
            )
        if run != found.run_id:
            alike = shared_params([each.params for each in (found, *others)])
            telling = [f"{k}={v}" for k, v in found.params.items() if k not in alike][:4]
            which = f", the last asked for of {len(others) + 1}" if others else ""
            terminal.aside(
                f"Using {' '.join([found.short_name, *telling])} (run {found.run_id[:8]}{which})."
            )
        return Model.load(stored)


def _read(path: Path, model: Model, decimal: Mark) -> np.ndarray:
    schema = model.schema
    if path.suffix.lower() not in _PICTURES:
        from pipeline.datasets.table import read_inputs

        notes: list[str] = []
        rows = as_trained(read_inputs(path, schema, notes, decimal), schema, notes)
        for note in notes:
            terminal.aside(f"{path}: {note}")
        return rows
    if model.framing is None:
        raise PocketlineError(f"This run was not trained on images. Give a table, not {path}.")
    from pipeline.features.pictures.reading import read_digit  # tables need not wait for SciPy

    digit, doubt = read_digit(path)
    if doubt:
        terminal.aside(
            f"{path} does not look like one digit: {doubt}. "
            "Crop it to one digit; --save-seen FOLDER shows what was read."
        )
    ink = model.framing.apply(digit, schema.side)
    return schema.paper + (schema.ink - schema.paper) * ink.reshape(1, -1)
