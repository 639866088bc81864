"""Turn the label's column into the rows that can be used, the classes, and `y`."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.columns import Column
from pipeline.errors import PocketlineError, first_few

MAX_CLASSES = 500
TargetKind = Literal["auto", "classes", "real"]
MissingPolicy = Literal["fill", "drop", "stop"]

_NUMBER_REMEDY = "set data.label to another column, or data.target=classes"


def as_one_column(columns: list[Column], names: list[str], target: TargetKind) -> Column:
    """Return the label as one column. Several are a one-hot block of the classes `names`."""
    if len(columns) > 1:
        return _decode_one_hot(columns, names)
    if target == "classes":
        return replace(columns[0], is_declared_categorical=True)
    return columns[0]


def usable_rows(
    label: Column, inputs: list[Column], missing: MissingPolicy, notes: list[str]
) -> np.ndarray:
    """Return the rows that have a label and, unless missing values are filled, every input."""
    required = [label] if missing == "fill" else [label, *inputs]
    incomplete = [column for column in required if column.is_missing.any()]
    if incomplete and missing == "stop":
        row = int(incomplete[0].is_missing.argmax())
        raise incomplete[0].error_at(row, "is a gap. Fill it, or set data.missing=fill.")

    is_usable = np.ones(len(label), bool)
    for column in incomplete:
        is_usable &= ~column.is_missing
    rows = np.flatnonzero(is_usable)
    if incomplete:
        counts = [f"{column.is_missing.sum():,} in {column.name!r}" for column in incomplete]
        dropped = len(label) - len(rows)
        notes.append(f"Left out {dropped:,} row(s) for their gaps: {first_few(counts, 20)}.")
    if not len(rows):
        raise PocketlineError("No row is left. Check data.label and data.missing.")
    return rows


def find_classes(
    label: Column, rows: np.ndarray, target: TargetKind, notes: list[str]
) -> list[str]:
    """Return the class names; empty for regression."""
    if target == "real":
        return []
    if label.is_numeric:
        values = label.to_numbers(label.unit, _NUMBER_REMEDY)[rows]
        if not looks_like_classes(values) and len(np.unique(values)) > 2:
            notes.append(f"{label.name!r} is a real-valued target (data.target).")
            return []

    # Merging spellings is slow, so it is not tried where there are far too many.
    if label.distinct_count > 10 * MAX_CLASSES:
        raise _too_many_classes(label, rows[0])
    classes = label.categories(rows, notes)
    if len(classes) > MAX_CLASSES:
        raise _too_many_classes(label, rows[0])
    if len(classes) < 2:
        raise label.error_at(rows[0], "is the only class. Add rows of another, or set data.label.")

    notes.append(
        f"{label.name!r} holds {len(classes)} classes: {first_few(classes)} (data.target)."
    )
    counts = np.bincount(label.positions_in(classes)[rows])
    singletons = [repr(name) for name, count in zip(classes, counts, strict=True) if count == 1]
    if singletons:
        notes.append(f"Only one row has the class {first_few(singletons)}; check its spelling.")
    return classes


def to_y(label: Column, rows: np.ndarray, classes: list[str], unit: str) -> np.ndarray:
    """Return each row's position in `classes`; for regression, its value in this `unit`."""
    if not classes:
        return label.to_numbers(unit, _NUMBER_REMEDY)[rows]
    y = label.positions_in(classes)[rows]
    if y.min() < 0:
        raise label.error_at(
            rows[y.argmin()],
            f"is not among the training file's classes, {first_few(classes)}. "
            "Correct it or delete the row.",
        )
    return y


def _decode_one_hot(columns: list[Column], names: list[str]) -> Column:
    """Return a column that holds, for each row, the name of the column with its 1."""
    flags = np.array([_as_flags(column) for column in columns])
    is_one_hot = (np.abs(flags).sum(axis=0) == 1) & (flags.max(axis=0) == 1)
    if not is_one_hot.all():
        row = int(is_one_hot.argmin())
        raise columns[0].error_at(row, f"starts no one-hot row of {first_few(names)}. Mend it.")
    cells = pa.array(names).take(flags.argmax(axis=0))
    return Column(" | ".join(names), cells, columns[0].source, is_declared_categorical=True)


def _as_flags(column: Column) -> np.ndarray:
    if column.binary_values is not None:
        return column.binary_values
    return column.to_numbers("", _NUMBER_REMEDY)


def _too_many_classes(label: Column, row: int) -> PocketlineError:
    return label.error_at(
        row,
        f"is one of more than {MAX_CLASSES} classes. "
        "Set data.label to the column of classes, or data.target=real.",
    )
