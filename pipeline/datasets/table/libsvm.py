"""Reads LIBSVM's sparse format, `label index:value ...`, into a `Table`."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.table.cells import Table, floats
from pipeline.datasets.table.limits import check
from pipeline.errors import PocketlineError

UNIT = "LIBSVM line"


def recognise(lines: list[str]) -> bool:
    """Whether the first rows are a label followed by nothing but pairs."""
    rows = islice(filter(None, (line.partition("#")[0].split(None, 3) for line in lines)), 50)
    pairs = [row[1:3] for row in rows if len(row) > 1 and not re.search("[,;]", row[0])]
    good = sum(all(re.fullmatch(r"(\d+|qid):[^:,;]+", pair) for pair in row) for row in pairs)
    return 2 * good > len(pairs)


def read(path: Path, lines: list[str]) -> Table:
    """The label as column 0, then a column `featureN` for each index up to the highest."""
    texts = [line.partition("#")[0].strip() for line in lines]
    at = np.flatnonzero([bool(text) for text in texts]) + 1
    rows = pc.ascii_split_whitespace(pa.array(filter(None, texts), pa.large_string()))
    pairs = pc.list_slice(rows, 1)
    row = pc.list_parent_indices(pairs).to_numpy()
    pairs = pairs.flatten()

    def require(good: np.ndarray, problem: str) -> None:
        if not good.all():
            k = int(good.argmin())
            raise PocketlineError(f"{path}, line {at[row[k]]}: {str(pairs[k])[:60]!r} {problem}.")

    formed = pc.match_substring_regex(pairs, r"^\d+:[^:]*$").to_numpy(zero_copy_only=False)
    require(formed, "is not a LIBSVM pair. Write it as index:value")
    halves = pc.split_pattern(pairs, ":")
    index = pc.list_element(halves, 0).cast(pa.float64()).to_numpy()
    values = floats(Table("", [""], [pc.list_element(halves, 1)], row, False), 0)
    require(np.isfinite(values), "has no finite value. Write a plain number after the colon")
    top = int(index.argmax())
    where = f"{path}, line {at[row[top]]}, {str(pairs[top])[:60]!r}"
    check("columns", index[top], where, "Number the features from 1 without large gaps.")
    check("cells", index[top] * len(at), where)
    base = min(int(index.min()), 1)
    width = int(index[top]) + 1 - base
    place = row * width + index.astype(np.int64) - base
    order = np.argsort(place, kind="stable")
    once = np.ones(len(place), bool)
    once[order[1:]] = np.diff(place[order]) > 0
    require(once, "repeats an index. Give each index once in a row")
    X = np.zeros((len(at), width))
    X.flat[place] = values
    names = ["label", *(f"feature{k + base}" for k in range(width))]
    notes = [f"{path.name}: read as LIBSVM, where an absent index is 0."]
    columns = [pc.list_element(rows, 0), *X.T]
    return Table(str(path), names, columns, at, True, notes=notes, unit=UNIT)


def widen(table: Table, names: Sequence[str]) -> Table:
    """`table` with zeros for those features among `names` that its file never mentions."""
    have = dict(zip(table.names[1:], table.columns[1:], strict=True))
    wanted = {*have, *(name for name in names if re.fullmatch(r"feature\d+", name))}
    check("cells", len(wanted) * len(table.lines), table.source)
    ordered = sorted(wanted, key=lambda name: int(name.removeprefix("feature")))
    zeros = np.zeros(len(table.lines))
    columns = [table.columns[0], *(have.get(name, zeros) for name in ordered)]
    return replace(table, names=["label", *ordered], columns=columns)


def pad(table: Table, width: int = 0) -> Table:
    """`table` with `width` features, or the next square number: blank last pixels are absent."""
    width = width or (math.isqrt(len(table.names) - 2) + 1) ** 2
    base = int(table.names[1].removeprefix("feature"))
    return widen(table, [f"feature{k + base}" for k in range(width)])
