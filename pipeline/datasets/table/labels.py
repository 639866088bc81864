"""From the label's column to the rows that can be used, the classes, and `y`."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.columns import Column
from pipeline.errors import PocketlineError, brief

MAX_CLASSES = 500
Target = Literal["auto", "classes", "real"]
Missing = Literal["fill", "drop", "stop"]
_REMEDY = "set data.label to another column, or data.target=classes"


def joined(block: list[Column], names: list[str], literal: bool) -> Column:
    """The label as one column. A one-hot block's classes are its columns' `names`."""
    if len(block) == 1:
        return replace(block[0], nominal=True) if literal else block[0]
    ones = np.array([c.numbers("", _REMEDY) if c.bits is None else c.bits for c in block])
    if len(bad := np.flatnonzero((np.abs(ones).sum(axis=0) != 1) | (ones.max(axis=0) != 1))):
        raise block[0].fault(bad[0], f"starts no one-hot row of {brief(names)}. Mend it.")
    cells = pa.array(names).take(ones.argmax(axis=0))
    return Column(" | ".join(names), cells, block[0].source, nominal=True)


def usable(label: Column, inputs: list[Column], missing: Missing, notes: list[str]) -> np.ndarray:
    """The rows that have a label and, unless gaps are to be filled, every input."""
    lacking = [c for c in (label, *(inputs if missing != "fill" else ())) if c.gaps.any()]
    if lacking and missing == "stop":
        first = lacking[0]
        raise first.fault(int(first.gaps.argmax()), "is a gap. Fill it, or set data.missing=fill.")
    rows = np.flatnonzero(~np.any([label.gaps, *(column.gaps for column in lacking)], axis=0))
    if lacking:
        counts = brief([f"{c.gaps.sum():,} in {c.name!r}" for c in lacking], 20)
        notes.append(f"Left out {len(label.cells) - len(rows):,} row(s) for their gaps: {counts}.")
    if not len(rows):
        raise PocketlineError("No row is left. Check data.label and data.missing.")
    return rows


def classes_of(label: Column, rows: np.ndarray, target: Target, notes: list[str]) -> list[str]:
    """There are none if it is a real target."""
    if target == "real":
        return []
    if label.is_numeric:
        values = label.numbers(label.unit, _REMEDY)[rows]
        if len(np.unique(values)) > 2 and not looks_like_classes(values):
            notes.append(f"{label.name!r} is a real-valued target (data.target).")
            return []
    if label.variety > 10 * MAX_CLASSES or len(classes := label.values(rows, notes)) > MAX_CLASSES:
        remedy = "Set data.label to the column of classes, or data.target=real."
        raise label.fault(rows[0], f"is one of more than {MAX_CLASSES} classes. {remedy}")
    if len(classes) < 2:
        raise label.fault(rows[0], "is the only class. Add rows of another, or set data.label.")
    notes.append(f"{label.name!r} holds {len(classes)} classes: {brief(classes)} (data.target).")
    counts = np.bincount(label.positions(classes)[rows])
    if lone := [repr(name) for name, count in zip(classes, counts, strict=True) if count == 1]:
        notes.append(f"Only one row has the class {brief(lone)}; check its spelling.")
    return classes


def targets(label: Column, rows: np.ndarray, classes: list[str], unit: str) -> np.ndarray:
    y = (label.positions(classes) if classes else label.numbers(unit, _REMEDY))[rows]
    if classes and y.min() < 0:
        problem = f"is not among the training file's classes, {brief(classes)}"
        raise label.fault(rows[y.argmin()], f"{problem}. Correct it or delete the row.")
    return y
