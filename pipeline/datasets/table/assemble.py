"""The steps from a training table and a test table to a data set."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import FEW, Schema, looks_like_classes, paper_and_ink
from pipeline.datasets.table import files, libsvm, roles
from pipeline.datasets.table.cells import Table, distinct, fold, is_numeric, numbers
from pipeline.datasets.table.encoding import brief, positions, vocabulary
from pipeline.datasets.table.limits import check
from pipeline.errors import PocketlineError


def read_tables(
    train: Path, test: Path | None, header: bool | None, decimal: str, image: bool
) -> list[Table]:
    """The training table, and the test table if there is one."""
    tables = [files.read(train, header, decimal)]
    if test:
        tables.append(files.read(test, header, decimal, tables[0].names))
        if tables[1].decimal == "auto":
            tables[1] = replace(tables[1], decimal=tables[0].decimal)
    names = [name for table in tables for name in table.names]
    for i, table in enumerate(tables):
        if table.unit == libsvm.UNIT:
            table = libsvm.widen(table, names)
            tables[i] = libsvm.pad(table) if image else table
    return tables


def choose_columns(
    table: Table, label: int | str | None, ignore: list[int | str], notes: list[str]
) -> tuple[int, list[int]]:
    """The label's column and the inputs' columns."""
    named = roles.find(table, [] if label is None else [label], "label")
    left_out = set(roles.find(table, ignore, "ignore"))
    for j in roles.row_index(table):
        if j not in named and j not in left_out:
            left_out.add(j)
            notes.append(f"Column {j} is a row index, so it is not an input.")
    free = [j for j in range(len(table.names)) if j not in left_out or j in named]
    if len(free) < 2:
        raise PocketlineError(
            f"{table.source} needs a label column and at least one input column. Separate them "
            "by commas, semicolons, tabs or spaces, and check data.ignore."
        )
    at = named[0] if named else roles.guess_label(table, free)
    if not named:
        notes.append(f"The label is {table.names[at]!r} (data.label).")
    return at, [j for j in free if j != at]


def align(test: Table, train: Table, used: list[int]) -> list[int]:
    """The columns of `test` that stand for the columns `used` of `train`."""
    remedy = "Give both files the same columns."
    if not (test.header and train.header):
        extra = len(test.names) - len(train.names)
        if extra and extra != len(roles.row_index(test)) - len(roles.row_index(train)):
            raise PocketlineError(
                f"{test.source}, line {test.lines[0]}: {len(test.names)} columns, but "
                f"{train.source} has {len(train.names)}. {remedy}"
            )
        return [j + extra for j in used]
    named, known, index = roles.by_name(test), roles.by_name(train), roles.row_index(test)
    absent = [repr(train.names[j]) for j in used if fold(train.names[j]) not in named]
    added = [repr(test.names[j]) for key, j in named.items() if key not in known and j not in index]
    if faults := [
        f"{v} {brief(names)}" for v, names in [("lacks", absent), ("adds", added)] if names
    ]:
        raise PocketlineError(
            f"The header of {test.source} {' and '.join(faults)}, unlike {train.source}. {remedy}"
        )
    return [named[fold(train.names[j])] for j in used]


def find_classes(table: Table, j: int, target: str, notes: list[str]) -> list[str]:
    """The classes in column `j`; none when it is a real target."""
    name = table.names[j]
    if target == "real" or (target == "auto" and is_numeric(table, j)):
        values = numbers(table, j, ", or set data.target=classes")
        if target == "real":
            return []
        if len(np.unique(values)) > 2 and not looks_like_classes(values):
            notes.append(f"{name!r} is a real-valued target (data.target).")
            return []
    where = f"{table.source}, column {name!r}"
    remedy = "Set data.label to the column of classes, or data.target=real."
    check("classes", _rough_count(table, j), where, remedy)
    classes = vocabulary(table, j, np.ones(len(table.lines), bool), target == "classes", notes)
    check("classes", len(classes), where, remedy)
    counts = np.bincount(positions(table, j, classes))
    if len(classes) < 2:
        raise PocketlineError(
            f"{where}: every row has the class {classes[0]!r}. Add rows of another class, "
            "or set data.label to another column."
        )
    if target == "auto":
        notes.append(f"{name!r} holds {len(classes)} classes: {brief(classes)} (data.target).")
    if lone := [repr(c) for c, count in zip(classes, counts, strict=True) if count == 1]:
        notes.append(f"Only one row has the class {brief(lone)}; check its spelling.")
    return classes


def targets(table: Table, j: int, classes: list[str]) -> np.ndarray:
    if not classes:
        return np.array(numbers(table, j))
    y = positions(table, j, classes)
    if y[row := int(y.argmin())] < 0:
        texts, codes = distinct(table.columns[j])
        raise table.fault(
            row,
            j,
            f"the label {texts[codes[row]][:60]!r} is not in the training file, which has "
            f"{brief(classes)}. Correct it or delete the row.",
        )
    return y


def find_categories(
    table: Table, inputs: list[int], forced: list[int], rows: np.ndarray, notes: list[str]
) -> dict[str, list[str]]:
    """The values that each text column has in the training `rows`."""
    categories = {}
    for j in inputs:
        if j in forced or not is_numeric(table, j):
            name = table.names[j]
            where, remedy = f"{table.source}, column {name!r}", "Put it in data.ignore."
            check("categories", _rough_count(table, j), where, remedy)
            values = categories[name] = vocabulary(table, j, rows, j in forced, notes)
            check("categories", len(values), where, remedy)
            # A column of nothing but gaps has no values, and is reported here.
            positions(table, j, values)
            if j not in forced and len(values) == rows.sum() > FEW:
                raise PocketlineError(
                    f"{where}: each row has another text, such as {values[0][:60]!r}, so nothing "
                    f"can be learnt from it. {remedy}"
                )
    if categories:
        counted = [f"{name!r} ({len(values)} values)" for name, values in categories.items()]
        notes.append(f"One-hot encoded: {', '.join(counted)}.")
    return categories


def _rough_count(table: Table, j: int) -> float:
    """A quick count of values that allows each ten spellings, to refuse before folding them."""
    column = table.columns[j]
    return len(np.unique(column) if isinstance(column, np.ndarray) else column.unique()) / 10


def as_images(schema: Schema, X: np.ndarray, source: str, notes: list[str]) -> Schema:
    """`schema` with the size, paper and ink of the training images `X`."""
    side, low, high = math.isqrt(X.shape[1]), float(X.min()), float(X.max())
    problem = ""
    if schema.categories:
        problem = f"column {next(iter(schema.categories))!r} is text"
    elif side < 2 or side * side != X.shape[1]:
        problem = f"{X.shape[1]} input columns do not make a square"
    elif low == high:
        problem = "all pixels are equal"
    if problem:
        raise PocketlineError(
            f"{source} does not hold square images: {problem}. Check data.label, put other "
            "columns in data.ignore, or set data.image=false."
        )
    paper, ink = paper_and_ink(X, side)
    notes.append(f"Rows are {side} × {side} images, with paper {paper:g} and ink {ink:g}.")
    return replace(schema, side=side, paper=paper, ink=ink)
