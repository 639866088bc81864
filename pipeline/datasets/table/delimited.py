"""Reads text with separators into a `Table`. Arrow cuts it up; a slow reader only finds faults."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pipeline.datasets.dataset import Mark, Reading
from pipeline.datasets.table import layout, numbers
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.words import fold, tidy
from pipeline.errors import PocketlineError
from pipeline.system.parallel import parallel_map

MAX_COLUMNS = 100_000
_TOTAL = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt\w*|average|mittelwert):?\s*$"


@dataclass(frozen=True)
class Expected:
    """What the user has said of a file, and what is known from the training file."""

    header: bool | None
    separator: str | None
    decimal: Mark
    square: bool
    names: Sequence[str] = ()
    before: Reading = field(default_factory=Reading)
    categories: Collection[str] = ()
    """The words that the training file has as values. None of them marks a row of totals."""
    to_predict: bool = False
    """The rows are to be answered, so none that could be data is left out."""


def read(path: Path, text: str, expected: Expected, notes: list[str]) -> Table:
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise PocketlineError(f"{path}, line {line}: a NUL character is not text. Save it as CSV.")
    top = list(islice(filter(str.strip, layout.lines(text)), layout.HEAD))
    if any(max(map(line.count, ",;\t|")) > MAX_COLUMNS or len(line) > 2**22 for line in top):
        raise PocketlineError(f"{path} has over {MAX_COLUMNS:,} columns. Put each row on a line.")
    sep = expected.separator or layout.separator(top, expected.before)
    text = layout.evened(text, sep)
    names, line = layout.names(path, text, sep, expected.header, expected.names, notes)
    table = _parsed(path, text, sep, len(names), line)

    empty = pa.scalar(True)
    if all(pc.any(empty := pc.and_(empty, _blank(cells))).as_py() for cells in table.columns):
        table = table.filter(pc.invert(empty))
    again = pc.and_(pc.equal(table[0], names[0]), pc.equal(table[-1], names[-1]))
    if names[-1] and pc.any(again).as_py():
        fault = next(n for n, cells in layout.records(text, sep, line) if cells[-1] == names[-1])
        raise PocketlineError(f"{path}, line {fault}: the header stands again. Delete that row.")
    if any(_ends_in_totals(column, expected) for column in table.columns[:2]):
        table = table[:-1]
        notes.append(f"{path.name}: skipped the totals in the last row.")
    cells = [column.combine_chunks() for column in table.columns]
    if (decimal := expected.decimal) == "auto":
        decimal = numbers.decimal_mark(cells, sep, expected.before)
        if decimal == "comma":
            notes.append(f"{path.name}: the decimal mark is a comma (data.decimal).")

    def place(row: int) -> str:
        return f"line {next(islice(layout.records(text, sep, line), row, None))[0]}"

    header, columns = any(names), list[Column]()
    for name, some in zip(names, cells, strict=True):
        if name or some[0].as_py().strip() or not pc.all(_blank(some)).as_py():
            unnamed = f"Unnamed: {len(columns)}" if header else f"column{len(columns)}"  # as pandas
            if header and unnamed in names:
                unnamed += ".1"
            columns.append(Column(tidy(name) or unnamed, some, str(path), decimal, place=place))
    # Arrow lets go of the GIL as it reads numbers, so every core can help.
    parallel_map(lambda some: [column.plain for column in some], [columns[k::8] for k in range(8)])
    return Table(str(path), columns, header, sep)


def _ends_in_totals(cells: pa.ChunkedArray, expected: Expected) -> bool:
    """Return whether the last cell, and no other, is a word that marks a row of totals."""
    last = cells[-1].as_py()
    if not re.match(_TOTAL, last) or fold(last) in map(fold, expected.categories):
        return False
    if pc.any(pc.match_substring_regex(cells[:-1], _TOTAL)).as_py():
        return False
    if not expected.to_predict:
        return True
    # Among words it may be one more value. Below numbers it cannot be an input.
    return len(cells) > 1 and Column("", cells[:-1].combine_chunks(), "").is_numeric


def _blank(cells: pa.Array) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(cells), "")


def _parsed(path: Path, text: str, sep: str, width: int, first: int) -> pa.Table:
    """The rows from line `first` on, as text."""
    keys, quoted, table = [*map(str, range(width))], '"' in text, None

    def odd(row: csv.InvalidRow) -> str:
        return "error" if row.text.strip(f'{sep} \t"') else "skip"

    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.py_buffer(text.split("\n", first - 1)[-1].encode()),
            csv.ReadOptions(column_names=keys, block_size=2**22),
            csv.ParseOptions(delimiter=sep, newlines_in_values=quoted, invalid_row_handler=odd),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        ).combine_chunks()
    # A quote that is left open swallows the lines below it.
    if table and not (quoted and any(numbers.holds(c.chunk(0), b"\n") for c in table.columns)):
        return table
    for line, cells in layout.records(text, sep, first, strict=path):
        if len(cells) != width:
            raise PocketlineError(
                f"{path}, line {line}: {sep.join(cells)[:40]!r} has {len(cells)} value(s) for "
                f"{width} columns. Complete or delete the row, or put a value that holds {sep!r} "
                "in quotation marks. If that is not the separator, set data.separator."
            )
    if not table:
        raise PocketlineError(f"{path} has a line of over 4 million characters. Shorten it.")
    return table
