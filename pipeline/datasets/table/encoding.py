"""From a table's columns to the matrix `X`, in the same way for training and prediction."""

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.datasets.table.columns import GAP, UNSEEN, Column, Table
from pipeline.datasets.table.roles import INDEX
from pipeline.datasets.table.words import LABEL_NAMES, fold, fold_name, lookup
from pipeline.errors import PocketlineError, brief
from pipeline.system.memory import require
from pipeline.system.parallel import parallel_map


def categories_of(inputs: list[Column], rows: np.ndarray, notes: list[str]) -> dict[str, list[str]]:
    categories = {c.name: c.values(rows, notes) or [""] for c in inputs if not c.is_numeric}
    if counted := [f"{name!r} ({len(values)} values)" for name, values in categories.items()]:
        notes.append(f"One-hot encoded: {brief(counted, 20)}.")
    return categories


def encode(table: Table, schema: Schema, notes: list[str]) -> np.ndarray:
    """New inputs: every row of them."""
    columns = locate(table, schema, schema.columns)
    X = matrix(columns, schema, notes, np.arange(len(columns[0].cells)))
    note_gaps([X], schema, notes)
    return X


def matrix(columns: list[Column], schema: Schema, notes: list[str], rows: np.ndarray) -> np.ndarray:
    """These `rows` of the `columns` that stand for `schema.columns`. A gap is NaN."""
    n, width, units = len(rows), len(schema.encoded_columns), schema.reading.get("units", {})
    remedy = "Use fewer rows, or put text columns with many values in data.ignore."
    require(8 * n * width, f"A table of {n:,} rows and {width:,} encoded columns", remedy)
    X, numeric, k = np.zeros((n, width)), {}, 0
    for column, name in zip(columns, schema.columns, strict=True):
        if values := schema.categories.get(name):
            found = column.positions(values)[rows]
            X[found >= 0, k + found[found >= 0]] = 1
            X[found == GAP, k : k + len(values)] = np.nan
            if len(unseen := rows[found == UNSEEN]):
                notes.append(
                    f"Column {name!r}: {len(unseen):,} row(s) have a value unseen in training, "
                    f"such as {str(column.cells[unseen[0]])[:60]!r}; it is encoded as all zeros."
                )
        else:
            remedy = "train with the column in data.categorical or data.ignore"
            numeric[k] = column.numbers(units.get(name, ""), remedy)
        k += len(values or [name])

    def fill(some: np.ndarray) -> None:
        X[:, some] = np.array([numeric[k][rows] for k in some]).reshape(-1, n).T

    # Columns turn into rows a few at a time, as a line of the cache holds a few.
    parallel_map(fill, np.array_split(np.fromiter(numeric, int), len(numeric) // 32 + 1))
    return X


def note_gaps(parts: list[np.ndarray], schema: Schema, notes: list[str]) -> None:
    """A gap in an image is paper. Others stay NaN, so that each fold can fill them by itself."""
    if parts := [X for X in parts if np.isnan(X.max(initial=0))]:
        ends = np.cumsum([len(schema.categories.get(name, [name])) for name in schema.columns])
        counts = np.sum([np.isnan(X).sum(axis=0)[ends - 1] for X in parts], axis=0)
        listed = [f"{n:,} in {name!r}" for name, n in zip(schema.columns, counts, strict=True) if n]
        filling = "blank pixels" if schema.side else "the means of the training rows"
        notes.append(f"Gaps are filled with {filling}: {brief(listed, 20)}.")
    for X in parts if schema.side else ():
        np.nan_to_num(X, copy=False, nan=schema.paper)


def locate(table: Table, schema: Schema, wanted: list[str]) -> list[Column]:
    """The columns of a later file that stand for those `wanted` of the training file."""
    columns, labels = table.columns, schema.reading.get("labels", [schema.label])
    if table.header:
        if (found := lookup(wanted, table.names, fold_name)).min() >= 0:
            return [columns[j] for j in found]
        # Pixels have no agreed names, and the columns of a file without a header had none.
        if not schema.side and not labels[0].removeprefix("column").isdigit():
            absent = brief([repr(name) for name, j in zip(wanted, found, strict=True) if j < 0])
            raise PocketlineError(f"{table.source} has no column {absent}. Name it as in training.")
        spare = () if labels[0] in wanted else (fold(labels[0]), *LABEL_NAMES)
        columns = [c for c in columns if fold(c.name) not in spare and not INDEX.match(c.name)]

    whole, inputs = schema.reading.get("names", []), schema.columns
    orders = [whole, [*labels, *inputs], [*inputs, *labels], inputs]
    orders += [
        [name for name in whole if name in kept]
        for kept in ({*whole} - {*labels}, {*inputs, *labels})
    ]
    fitting = [names for names in orders if len(names) == len(columns) and {*wanted} <= {*names}]
    possible = [
        dict(zip(names, columns, strict=True)) for names in dict.fromkeys(map(tuple, fitting))
    ]
    likely = [named for named in possible if _fits(named, schema)] or possible
    if not likely or (len(likely) > 1 and not schema.side and [*likely[0]] != whole):
        raise PocketlineError(
            f"{table.source} has {len(columns)} columns, and it is unclear which are these "
            f"{len(wanted)}: {brief(wanted)}. Give it the training file's columns, or a header."
        )
    return [likely[0][name] for name in wanted]


def _fits(named: dict[str, Column], schema: Schema) -> bool:
    """Whether each column can be what it is named."""
    if schema.classes and (label := named.get(schema.label)):
        is_paper = schema.side and np.all(label.plain == schema.paper)
        if is_paper or UNSEEN in label.positions(schema.classes):
            return False
    return all(
        (named[n].positions(known) != UNSEEN).any() for n, known in schema.categories.items()
    )
