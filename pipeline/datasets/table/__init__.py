"""Read a user's own table into a data set. `conf/data/table.yaml` explains the options.

A file goes through these steps, and each adds what it decides for the user to a list of `notes`.

formats.py     opens the file as a `Table` of `Column`s; text goes on to delimited.py
roles.py       says which columns are the label and which the inputs
labels.py      turns the label into classes and `y`
encoding.py    turns the inputs into `X`

For a test file, or for rows to predict on, matching.py takes the place of roles.py.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from pipeline.datasets.dataset import (
    Dataset,
    DecimalMark,
    Reading,
    Rows,
    Schema,
    hold_out,
    with_image_format,
)
from pipeline.datasets.table import encoding, formats, labels
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.exclusions import without_label_leaks
from pipeline.datasets.table.hints import Hints
from pipeline.datasets.table.labels import MissingPolicy, TargetKind
from pipeline.datasets.table.matching import match_columns
from pipeline.datasets.table.roles import ColumnChoice, Roles, assign_roles, with_declarations
from pipeline.errors import PocketlineError, collecting_notes

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|", "colon": ":"}


def load(
    downloads: Path,
    *,
    train: Path,
    test: Path | None,
    label: ColumnChoice,
    target: TargetKind,
    header: bool | None,
    decimal: DecimalMark,
    ignore: list[int | str],
    categorical: list[int | str],
    image: bool,
    test_fraction: Annotated[float, Gt(0), Lt(1)],
    seed: Annotated[int, Ge(0)],
    separator: Literal["auto", "comma", "semicolon", "tab", "space", "bar", "colon"] = "auto",
    missing: MissingPolicy = "fill",
    keep: list[int | str] | None = None,
) -> Dataset:
    """Return the data set in the file `train`. Without a `test` file, some rows are held out."""
    hints = Hints(
        has_header=header, separator=_SEPARATORS.get(separator), decimal=decimal, is_image=image
    )
    with collecting_notes() as notes:
        table = formats.read(train, hints, notes)
        table = with_declarations(table, categorical=categorical, keep=keep)
        roles = assign_roles(table, notes, label=label, ignore=ignore, target=target)

        label_column = labels.as_one_column(roles.label_columns, roles.label_names, target)
        rows = labels.usable_rows(label_column, roles.inputs, missing, notes)
        classes = labels.find_classes(label_column, rows, target, notes)
        y = labels.to_y(label_column, rows, classes, label_column.unit)

        # The training rows are put first, so that both parts are slices of one matrix.
        is_held_out = np.zeros(len(y), bool) if test else hold_out(y, test_fraction, seed)
        order = is_held_out.argsort(kind="stable")
        rows = rows[order]
        y = y[order]
        size = np.count_nonzero(~is_held_out)

        inputs = without_label_leaks(roles.inputs, rows[:size], y[:size], notes)
        schema = Schema(
            classes=classes,
            columns=[column.name for column in inputs],
            label=label_column.name,
            categories=encoding.find_categories(inputs, rows[:size], notes),
            reading=_describe_reading(table, roles, used=[*inputs, label_column]),
        )
        X = encoding.to_matrix(inputs, rows, schema, notes)
        train_rows = Rows(X[:size], y[:size])
        if image:
            schema = with_image_format(schema, train_rows.X, notes)

        if test:
            test_rows = _read_test_file(test, schema, hints, notes, target=target, missing=missing)
        elif size < len(y):
            test_rows = Rows(X[size:], y[size:])
            notes.append(f"Held out {len(y) - size:,} of {len(y):,} rows for testing (data.test).")
        else:
            raise PocketlineError(f"{train} has too few rows to hold out. Add rows, or data.test.")

        encoding.note_missing_values([train_rows.X, test_rows.X], schema, notes)
        encoding.fill_missing_pixels(train_rows.X, schema)
        encoding.fill_missing_pixels(test_rows.X, schema)
        return Dataset(train_rows, test_rows, schema, notes)


def read_inputs(
    path: Path, schema: Schema, notes: list[str], decimal: DecimalMark = "auto"
) -> np.ndarray:
    """Return the rows of a file to predict on, read and encoded as in training."""
    hints = Hints(
        decimal=decimal,
        is_image=bool(schema.side),
        known_names=schema.columns,
        known_values=_known_values(schema),
        training_file=schema.reading,
        is_for_prediction=True,
    )
    file_notes: list[str] = []
    table = formats.read(path, hints, file_notes)
    for note in file_notes:
        if "(data." not in note:  # `predict` has no such options
            notes.append(note.removeprefix(f"{path.name}: "))
    return encoding.encode(table, schema, notes)


def _read_test_file(
    path: Path,
    schema: Schema,
    hints: Hints,
    notes: list[str],
    *,
    target: TargetKind,
    missing: MissingPolicy,
) -> Rows:
    """Return the test rows, read and encoded as the training rows were."""
    label_names = schema.reading["labels"]
    names = [*label_names, *schema.columns]
    hints = replace(
        hints, known_names=names, known_values=_known_values(schema), training_file=schema.reading
    )
    table = formats.read(path, hints, notes)
    columns = match_columns(table, schema, names)
    label_column = labels.as_one_column(columns[: len(label_names)], label_names, target)
    inputs = columns[len(label_names) :]

    rows = labels.usable_rows(label_column, inputs, missing, notes)
    y = labels.to_y(label_column, rows, schema.classes, schema.unit(schema.label))
    return Rows(encoding.to_matrix(inputs, rows, schema, notes), y)


def _describe_reading(table: Table, roles: Roles, used: list[Column]) -> Reading:
    """Return what a model has to remember of the training file, to read later ones."""
    return Reading(
        names=table.names,
        labels=roles.label_names,
        rivals=roles.other_labels,
        units={column.name: column.unit for column in used if column.unit},
        separator=table.separator,
        decimal=table.columns[0].decimal,
    )


def _known_values(schema: Schema) -> list[str]:
    """Return the training file's classes, and the values of its text columns."""
    values = list(schema.classes)
    for categories in schema.categories.values():
        values += categories
    return values
