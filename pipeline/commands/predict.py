"""`pocketline predict`: label tables and pictures with a run's model."""

import json
import sys
from pathlib import Path

import numpy as np

from pipeline.commands import terminal
from pipeline.datasets.dataset import DecimalMark, Schema
from pipeline.errors import PocketlineError
from pipeline.features.pictures.inverted import invert_if_negative
from pipeline.features.pictures.seen import save_seen
from pipeline.models.model import Model
from pipeline.models.model_file import FILE
from pipeline.results.names import shared_params
from pipeline.results.run_result import RunResult
from pipeline.storage.tables import as_csv
from pipeline.storage.workspace import Workspace

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_COLUMNS = ("input", "row", "prediction")


def main(
    run: str, inputs: list[Path], output_format: str, decimal: DecimalMark, seen_folder: Path | None
) -> None:
    """Print the run's prediction for each picture, and for each row of each table."""
    for path in inputs:
        if not path.is_file():
            raise PocketlineError(f"There is no file {path}. Check the path.")

    model = _load_model(run)
    batches = [_read_input(path, model, decimal) for path in inputs]
    if seen_folder:
        save_seen(seen_folder, inputs, batches, model.schema)
    predictions = iter(model.predict(np.concatenate(batches)).tolist())
    rows = []
    for path, batch in zip(inputs, batches, strict=True):
        for number in range(1, len(batch) + 1):
            rows.append((str(path), number, next(predictions)))
    if output_format == "json":
        print(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows]))
    else:
        sys.stdout.buffer.write(as_csv([_COLUMNS, *rows]))


def _load_model(run: str) -> Model:
    """Return the model of a run's folder, of a model's file, or of a run's name or id in MLflow."""
    for file in (Path(run) / FILE, Path(run)):
        if file.is_file():
            return Model.load(file)
    if Path(run).is_dir():
        raise PocketlineError(f"{run} holds no model. Give a run's own folder, in outputs/runs/.")
    from pipeline.tracking.reading import reading  # a folder need not wait for MLflow

    with reading(Workspace.here()) as reader:
        matches = reader.named(run)
        latest = matches[0]
        stored = latest.file(FILE)
        if not stored:
            command = latest.tags.get("command")
            raise PocketlineError(f"Run {run} has lost its model. Repeat it: {command}")
        if run != latest.run_id:
            terminal.aside(_which_run_is_used(matches))
        return Model.load(stored)


def _which_run_is_used(matches: list[RunResult]) -> str:
    """Return a note that tells the first of the matching runs from the others."""
    used = matches[0]
    shared = shared_params([match.params for match in matches])
    distinguishing = [f"{key}={value}" for key, value in used.params.items() if key not in shared]
    name = " ".join([used.short_name, *distinguishing[:4]])
    which = f"run {used.run_id[:8]}"
    if len(matches) > 1:
        which += f", the last asked for of {len(matches)}"
    return f"Using {name} ({which})."


def _read_input(path: Path, model: Model, decimal: DecimalMark) -> np.ndarray:
    """Return a file's rows, in the units of the model's training data."""
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        return _read_picture(path, model)
    return _read_table(path, model.schema, decimal)


def _read_table(path: Path, schema: Schema, decimal: DecimalMark) -> np.ndarray:
    from pipeline.datasets.table import read_inputs  # pictures need not wait for pandas

    notes: list[str] = []
    rows = invert_if_negative(read_inputs(path, schema, notes, decimal), schema, notes)
    for note in notes:
        terminal.aside(f"{path}: {note}")
    return rows


def _read_picture(path: Path, model: Model) -> np.ndarray:
    if model.framing is None:
        raise PocketlineError(f"This run was not trained on images. Give a table, not {path}.")
    from pipeline.features.pictures.reading import read_digit  # tables need not wait for SciPy

    digit = read_digit(path)
    if digit.warning:
        terminal.aside(
            f"{path} does not look like one digit: {digit.warning}. "
            "Crop it to one digit; --save-seen FOLDER shows what was read."
        )
    schema = model.schema
    ink = model.framing.apply(digit.ink, schema.side)
    return schema.paper + (schema.ink - schema.paper) * ink.reshape(1, -1)
