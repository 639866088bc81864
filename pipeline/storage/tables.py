"""CSV files: columns of numbers, and tables that hold users' text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np


def numbers_as_csv(columns: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    """In pieces, as a long trace takes more memory as text than as numbers."""
    size = 2**14
    yield ",".join(columns).encode() + b"\n"
    for first in range(0, len(next(iter(columns.values()))), size):
        cells = [_spelled(column[first : first + size]) for column in columns.values()]
        yield "\n".join([*map(",".join, zip(*cells, strict=True)), ""]).encode()


def _spelled(numbers: np.ndarray) -> list[str]:
    """Each value is spelled once, as a curve of error counts repeats few of them."""
    values, which = np.unique(numbers, return_inverse=True)
    return np.array([*map(repr, values.tolist())], object)[which].tolist()


def read_numbers(path: Path) -> dict[str, np.ndarray]:
    with path.open(encoding="utf-8") as file:
        names = file.readline().strip().split(",")
    return dict(zip(names, np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2).T, strict=True))


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([map(_inert, row) for row in rows])
    return out.getvalue().encode(errors="surrogateescape")


def records_as_csv(records: Sequence[Mapping[str, object]]) -> bytes:
    keys = list(dict.fromkeys(key for record in records for key in record))
    return as_csv([keys, *([record.get(key, "") for key in keys] for record in records)])


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    risky = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell)
    return f"'{cell}" if risky and not re.fullmatch(r"[+-][\d.]*(e[+-]?\d+)?", str(cell)) else cell
