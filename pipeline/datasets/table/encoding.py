"""From a table's columns to the matrix `X`, in the same way for training and prediction."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.datasets.table.cells import MISSING, PLAIN, Table, distinct, floats, fold, numbers
from pipeline.datasets.table.layout import LABEL_NAMES
from pipeline.datasets.table.limits import check
from pipeline.datasets.table.roles import by_name, row_index
from pipeline.errors import PocketlineError


def vocabulary(
    table: Table, j: int, rows: np.ndarray, literal: bool, notes: list[str]
) -> list[str]:
    """The sorted values of column `j` in `rows`, each in its commonest spelling.

    With `literal`, words such as NA are values; only an empty cell is missing.
    """
    texts, codes = distinct(table.columns[j])
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes[rows], minlength=len(texts)), strict=True):
        counts[text] += int(count)
    chosen: dict[str, str] = {}
    merged = []
    for text in sorted(+counts, key=lambda text: (-counts[text], text)):
        key = fold(text)
        if key and (literal or key not in MISSING) and chosen.setdefault(key, text) != text:
            merged.append(f"{text!r} as {chosen[key]!r}")
    if merged:
        notes.append(f"Column {table.names[j]!r}: read {brief(merged)}.")
    numeric = all(PLAIN.fullmatch(key) for key in chosen)
    return [chosen[key] for key in sorted(chosen, key=lambda k: (float(k) if numeric else 0, k))]


def positions(table: Table, j: int, values: Sequence[str]) -> np.ndarray:
    """Where each cell of column `j` is in `values`; -1 for one that is not there."""
    place = {fold(value): k for k, value in enumerate(values)}
    texts, codes = distinct(table.columns[j])
    keys = [fold(text) for text in texts]
    for k, key in enumerate(keys):
        if key in MISSING and key not in place:
            raise table.missing(int((codes == k).argmax()), j, texts[k])
    return np.array([place.get(key, -1) for key in keys], np.int64)[codes]


def matrix(
    table: Table, at: Sequence[int], schema: Schema, notes: list[str], to: np.ndarray | None = None
) -> np.ndarray:
    """`X` for the columns `at`, which stand for `schema.columns`. Row i goes to row `to[i]`."""
    n, width = len(table.lines), len(schema.encoded_columns)
    remedy = "Use fewer rows, or put text columns with many values in data.ignore."
    check("columns", width, f"{table.source}, once encoded", remedy)
    check("cells", n * width, f"{table.source}, once encoded", remedy)
    to = np.arange(n) if to is None else to
    numeric, ones, k = {}, [], 0
    for j, name in zip(at, schema.columns, strict=True):
        if values := schema.categories.get(name):
            found = positions(table, j, values)
            seen = found >= 0
            ones.append((to[seen], k + found[seen]))
            if not seen.all():
                notes.append(
                    f"Column {name!r}: {(~seen).sum():,} row(s) have a value unseen in "
                    f"training, such as {str(table.columns[j][seen.argmin()])[:60]!r}; "
                    "it is encoded as all zeros."
                )
            k += len(values)
        else:
            numeric[k] = numbers(
                table, j, ", or train with the column in data.categorical or data.ignore"
            )
            k += 1
    # Columns turn into rows a block at a time, within the cache.
    X = np.empty((n, width))
    step = max(2**19 // width, 100)
    block = np.zeros((width, min(step, n)))
    for top in range(0, n, step):
        rows = to[top : top + step]
        for k, column in numeric.items():
            block[k, : len(rows)] = column[top : top + step]
        X[rows] = block[:, : len(rows)].T
    for cells in ones:
        X[cells] = 1.0
    return X


def locate(table: Table, schema: Schema) -> list[int]:
    """The columns of new inputs that stand for `schema.columns`."""
    width, wanted = len(table.names), len(schema.columns)
    at = list(range(width))
    if table.header:
        named = by_name(table)
        absent = [name for name in schema.columns if fold(name) not in named]
        if not absent:
            return [named[fold(name)] for name in schema.columns]
        # Pixels have no agreed names, and the columns of a file without a header had none.
        if not schema.side and not re.fullmatch(r"column\d+", schema.label):
            raise PocketlineError(
                f"{table.source} has no column {brief([repr(name) for name in absent])}. "
                "Name the columns as in the training file."
            )
        spare = {*row_index(table), *map(named.get, (fold(schema.label), *LABEL_NAMES))}
        at = [j for j in at if j not in spare]
    if len(at) == wanted:
        return at
    # The names given to a training file without a header record where everything was.
    given = [re.fullmatch(r"column(\d+)", name) for name in [*schema.columns, schema.label]]
    was = [int(match[1]) for match in given if match]
    if len(was) == len(given) and max(was) == len(at) - 1:
        return [at[j] for j in was[:-1]]
    if len(at) != wanted + 1:
        raise PocketlineError(
            f"{table.source} has {len(at)} columns, and the model takes {wanted}, with or "
            f"without a label. Give these columns: {brief(schema.columns)}."
        )
    first, last = _fits(table, at[0], at[1:], schema), _fits(table, at[-1], at[:-1], schema)
    if first == last and not schema.side:
        raise PocketlineError(
            f"{table.source} has one column more than the model takes, and it is unclear which "
            "is the label. Add a header, or remove that column."
        )
    return at[:-1] if last and not first else at[1:]


def _fits(table: Table, label: int, inputs: list[int], schema: Schema) -> bool:
    """Whether column `label` can be the label and `inputs` the inputs."""

    def keys(j: int) -> set[str]:
        return set(map(fold, distinct(table.columns[j])[0]))

    if schema.side and (floats(table, label) == schema.paper).all():
        return False
    if schema.classes and not keys(label) <= {*map(fold, schema.classes), *MISSING}:
        return False
    return all(
        keys(j) & set(map(fold, schema.categories[name]))
        for j, name in zip(inputs, schema.columns, strict=True)
        if name in schema.categories
    )


def brief(items: Sequence[str]) -> str:
    """The first few of `items`, for a message."""
    return ", ".join(items[:5]) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")
