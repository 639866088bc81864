"""CSV files: columns of numbers, and tables that hold users' text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

_ROWS_AT_ONCE = 2**14
_FORMULA_START = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.]*(e[+-]?\d+)?")


def numbers_as_csv(columns: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    """Yield a CSV file of these columns in pieces, as a long trace takes much memory as text."""
    yield ",".join(columns).encode() + b"\n"
    row_count = len(next(iter(columns.values())))
    for start in range(0, row_count, _ROWS_AT_ONCE):
        texts = [_as_text(column[start : start + _ROWS_AT_ONCE]) for column in columns.values()]
        lines = map(",".join, zip(*texts, strict=True))
        yield "\n".join(lines).encode() + b"\n"


def read_numbers(path: Path) -> dict[str, np.ndarray]:
    """Return the columns of a file that `numbers_as_csv` wrote, by their names."""
    with path.open(encoding="utf-8") as file:
        names = file.readline().strip().split(",")
    rows = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    return dict(zip(names, rows.T, strict=True))


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return the rows as a CSV file that is safe to open in a spreadsheet."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow([_escape_formula(cell) for cell in row])
    return text.getvalue().encode(errors="surrogateescape")


def records_as_csv(records: Sequence[Mapping[str, object]]) -> bytes:
    """Return a CSV file with a row for each record, and a column for each key that any has."""
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = [[record.get(key, "") for key in header] for record in records]
    return as_csv([header, *rows])


def _as_text(numbers: np.ndarray) -> list[str]:
    """Return the `repr` of each number. A curve repeats few values, so each is formatted once."""
    distinct, positions = np.unique(numbers, return_inverse=True)
    texts = np.array([repr(number) for number in distinct.tolist()], object)
    return texts[positions].tolist()


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
