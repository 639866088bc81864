"""Turn a table's input columns into the matrix `X`, in the same way for training and prediction."""

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.datasets.table.columns import MISSING, UNSEEN, Column, Table
from pipeline.datasets.table.matching import match_columns
from pipeline.errors import first_few
from pipeline.system.memory import require
from pipeline.system.threads import parallel_map

_NUMBER_REMEDY = "train with the column in data.categorical or data.ignore"


def encode(table: Table, schema: Schema, notes: list[str]) -> np.ndarray:
    """Return `X` for every row of new inputs. Stored MLflow models import this from here."""
    columns = match_columns(table, schema, schema.columns)
    X = to_matrix(columns, np.arange(len(columns[0])), schema, notes)
    note_missing_values([X], schema, notes)
    fill_missing_pixels(X, schema)
    return X


def find_categories(
    inputs: list[Column], rows: np.ndarray, notes: list[str]
) -> dict[str, list[str]]:
    """Return the values that each text column has in these training rows."""
    categories = {}
    for column in inputs:
        if not column.is_numeric:
            values = column.categories(rows, notes)
            # Even if all its training values are missing, it has to stay a text column.
            categories[column.name] = values if values else [""]
    if categories:
        counts = [f"{name!r} ({len(values)} values)" for name, values in categories.items()]
        notes.append(f"One-hot encoded: {first_few(counts, 20)}.")
    return categories


def to_matrix(
    columns: list[Column], rows: np.ndarray, schema: Schema, notes: list[str]
) -> np.ndarray:
    """Return `X` for these rows of the columns, which stand for `schema.columns`.

    A missing value is NaN, so that each fold can fill it from its own training rows.
    """
    width = len(schema.encoded_columns)
    require(
        8 * len(rows) * width,
        f"A table of {len(rows):,} rows and {width:,} encoded columns",
        "Use fewer rows, or put text columns with many values in data.ignore.",
    )
    X = np.zeros((len(rows), width))
    numbers_by_position = {}
    start = 0
    for column, name in zip(columns, schema.columns, strict=True):
        if name not in schema.categories:
            numbers_by_position[start] = column.to_numbers(schema.unit(name), _NUMBER_REMEDY)
            start += 1
            continue
        values = schema.categories[name]
        positions = column.positions_in(values)[rows]
        _write_one_hot(X[:, start : start + len(values)], positions)
        start += len(values)
        unseen = rows[positions == UNSEEN]
        if len(unseen):
            notes.append(
                f"Column {name!r}: {len(unseen):,} row(s) have a value unseen in training, "
                f"such as {str(column.cells[unseen[0]])[:60]!r}; it is encoded as all zeros."
            )
    _write_numbers(X, numbers_by_position, rows)
    return X


def note_missing_values(matrices: list[np.ndarray], schema: Schema, notes: list[str]) -> None:
    """Note how many values each column lacks in all these matrices, and how they are filled."""
    incomplete = [X for X in matrices if _has_missing_values(X)]
    if not incomplete:
        return
    counts = np.sum([np.isnan(X).sum(axis=0) for X in incomplete], axis=0)
    listed = []
    start = 0
    for name in schema.columns:
        if counts[start]:
            listed.append(f"{counts[start]:,} in {name!r}")
        start += len(schema.categories[name]) if name in schema.categories else 1
    filling = "blank pixels" if schema.side else "the means of the training rows"
    notes.append(f"Gaps are filled with {filling}: {first_few(listed, 20)}.")


def fill_missing_pixels(X: np.ndarray, schema: Schema) -> None:
    """If the rows are images, make each missing pixel blank, in place."""
    if schema.side and _has_missing_values(X):
        np.nan_to_num(X, copy=False, nan=schema.paper)


def _has_missing_values(X: np.ndarray) -> bool:
    return np.isnan(X.max(initial=0))  # unlike `isnan(X)`, this makes no array of X's size


def _write_one_hot(block: np.ndarray, positions: np.ndarray) -> None:
    """Set a 1 in each row of the zeroed block. The row of a missing value is NaN throughout."""
    known = np.flatnonzero(positions >= 0)
    block[known, positions[known]] = 1
    block[positions == MISSING] = np.nan


def _write_numbers(X: np.ndarray, by_position: dict[int, np.ndarray], rows: np.ndarray) -> None:
    """Copy these rows of each array into its column of `X`.

    `X` is stored row by row, so writing 32 neighbouring columns at once suits the CPU's cache.
    """

    def write(batch: list[int]) -> None:
        X[:, batch] = np.array([by_position[position][rows] for position in batch]).T

    positions = list(by_position)
    parallel_map(write, [positions[first : first + 32] for first in range(0, len(positions), 32)])
