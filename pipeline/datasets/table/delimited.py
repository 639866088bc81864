"""Read text with separators, such as CSV, into a `Table`. Arrow cuts it into cells."""

import re
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pipeline.datasets.dataset import DecimalMark
from pipeline.datasets.table import numbers, separators
from pipeline.datasets.table.columns import MAX_COLUMNS, Column, Table
from pipeline.datasets.table.decimal_mark import find_decimal_mark
from pipeline.datasets.table.header import Layout, find_layout
from pipeline.datasets.table.hints import Hints
from pipeline.datasets.table.separators import records
from pipeline.datasets.table.spelling import normalize, tidy
from pipeline.errors import PocketlineError
from pipeline.system.threads import parallel_map

_BLOCK_SIZE = 2**22
"""Arrow parses so many bytes at a time, so no line may be longer."""
_TOTALS_WORD = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt\w*|average|mittelwert):?\s*$"


def read(path: Path, text: str, hints: Hints, notes: list[str]) -> Table:
    """Return the table in `text`, without its title, its empty rows and a last row of totals."""
    _refuse_nul(path, text)
    filled_lines = (line for line in separators.lines(text) if line.strip())
    head = list(islice(filled_lines, separators.HEAD_ROWS))
    _refuse_too_many_columns(path, head)
    separator = hints.separator
    if separator is None:
        separator = separators.find_separator(head, hints.training_file)
    text = separators.without_padding(text, separator)
    layout = find_layout(path, text, separator, hints, notes)

    rows = _without_empty_rows(_parse(path, text, layout))
    _refuse_repeated_header(path, text, layout, rows)
    if len(rows) > 1 and any(_ends_in_totals(cells, hints) for cells in rows.columns[:2]):
        rows = rows[:-1]
        notes.append(f"{path.name}: skipped the totals in the last row.")
    cells_by_column = [cells.combine_chunks() for cells in rows.columns]

    decimal = hints.decimal
    if decimal == "auto":
        decimal = find_decimal_mark(cells_by_column, separator, hints.training_file)
        if decimal == "comma":
            notes.append(f"{path.name}: the decimal mark is a comma (data.decimal).")

    columns = _to_columns(path, text, layout, cells_by_column, decimal)
    _parse_numbers_in_parallel(columns)
    return Table(str(path), columns, has_header=any(layout.names), separator=separator)


def _parse(path: Path, text: str, layout: Layout) -> pa.Table:
    """Return the rows of data, with every cell as text."""
    has_quotes = '"' in text
    try:
        rows = _parse_with_arrow(text, layout, has_quotes)
    except pa.ArrowInvalid:
        rows = pa.table({})
    if not rows.num_rows:
        _refuse_faulty_row(path, text, layout)
        raise PocketlineError(f"{path} has a line of over 4 million characters. Shorten it.")
    # A line break inside a cell may come from an open quote, which swallows the lines below it.
    if has_quotes and any(numbers.may_contain(cells.chunk(0), b"\n") for cells in rows.columns):
        _refuse_faulty_row(path, text, layout)
    return rows


def _parse_with_arrow(text: str, layout: Layout, has_quotes: bool) -> pa.Table:
    def skip_if_empty(row: csv.InvalidRow) -> str:
        return "error" if row.text.strip(f'{layout.separator} \t"') else "skip"

    body = text.split("\n", layout.first_line - 1)[-1].encode()
    keys = [str(position) for position in range(len(layout.names))]
    rows = csv.read_csv(
        pa.py_buffer(body),
        csv.ReadOptions(column_names=keys, block_size=_BLOCK_SIZE),
        csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=has_quotes,
            invalid_row_handler=skip_if_empty,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
    )
    return rows.combine_chunks()


def _without_empty_rows(rows: pa.Table) -> pa.Table:
    is_empty = pa.scalar(True)
    for cells in rows.columns:
        is_empty = pc.and_(is_empty, _is_blank(cells))
        if not pc.any(is_empty).as_py():
            return rows
    return rows.filter(pc.invert(is_empty))


def _ends_in_totals(cells: pa.ChunkedArray, hints: Hints) -> bool:
    """Return whether the last cell, and no other, is a word that marks a row of totals."""
    last = cells[-1].as_py()
    if not re.match(_TOTALS_WORD, last) or normalize(last) in map(normalize, hints.known_values):
        return False
    above = cells[:-1]
    if pc.any(pc.match_substring_regex(above, _TOTALS_WORD)).as_py():
        return False
    if not hints.is_for_prediction:
        return True
    # Among words it may be one more value. Below numbers it cannot be an input.
    return len(above) > 0 and Column(name="", cells=above.combine_chunks(), source="").is_numeric


def _to_columns(
    path: Path, text: str, layout: Layout, cells_by_column: list[pa.Array], decimal: DecimalMark
) -> list[Column]:
    """Return the columns, each with a name. An empty one that had no name is left out."""

    def describe_row(row: int) -> str:
        rows = records(text, layout.separator, layout.first_line)
        return f"line {next(islice(rows, row, None)).line}"

    columns: list[Column] = []
    for name_in_file, cells in zip(layout.names, cells_by_column, strict=True):
        if not name_in_file and _is_all_blank(cells):
            continue
        name = tidy(name_in_file)
        if not name:
            name = _default_name(len(columns), layout.names)
        columns.append(Column(name, cells, str(path), decimal, describe_row=describe_row))
    return columns


def _default_name(position: int, header: list[str]) -> str:
    """Return a name for a column that has none. Beside named ones, it is the one pandas gives."""
    if not any(header):
        return f"column{position}"
    name = f"Unnamed: {position}"
    return f"{name}.1" if name in header else name


def _parse_numbers_in_parallel(columns: list[Column]) -> None:
    """Have each column cache its numbers. Arrow releases the GIL, so every core can help."""
    batches = [columns[first::8] for first in range(8)]
    parallel_map(lambda batch: [column.plain_numbers for column in batch], batches)


def _is_blank(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.equal(pc.utf8_trim_whitespace(cells), "")


def _is_all_blank(cells: pa.Array) -> bool:
    if cells[0].as_py().strip():  # this settles it for most columns, and costs nothing
        return False
    return pc.all(_is_blank(cells)).as_py()


def _refuse_nul(path: Path, text: str) -> None:
    position = text.find("\0")
    if position >= 0:
        line = text.count("\n", 0, position) + 1
        raise PocketlineError(f"{path}, line {line}: a NUL character is not text. Save it as CSV.")


def _refuse_too_many_columns(path: Path, head: list[str]) -> None:
    for line in head:
        separator_count = max(line.count(separator) for separator in ",;\t|")
        if separator_count > MAX_COLUMNS or len(line) > _BLOCK_SIZE:
            raise PocketlineError(
                f"{path} has over {MAX_COLUMNS:,} columns. Put each row on a line."
            )


def _refuse_faulty_row(path: Path, text: str, layout: Layout) -> None:
    """Raise for the first row with an open quote or the wrong width. Arrow gives no line number."""
    separator = layout.separator
    width = len(layout.names)
    for line, cells in records(text, separator, layout.first_line, strict_for=path):
        if len(cells) != width:
            raise PocketlineError(
                f"{path}, line {line}: {separator.join(cells)[:40]!r} has {len(cells)} value(s) "
                f"for {width} columns. Complete or delete the row, or put a value that holds "
                f"{separator!r} in quotation marks. If that is not the separator, set "
                "data.separator."
            )


def _refuse_repeated_header(path: Path, text: str, layout: Layout, rows: pa.Table) -> None:
    """Raise if the header stands again among the rows, as it does where two files were joined."""
    first_name = layout.names[0]
    last_name = layout.names[-1]
    if not last_name:
        return
    is_header = pc.and_(pc.equal(rows[0], first_name), pc.equal(rows[-1], last_name))
    if pc.any(is_header).as_py():
        body = records(text, layout.separator, layout.first_line)
        line = next(record.line for record in body if record.cells[-1] == last_name)
        raise PocketlineError(f"{path}, line {line}: the header stands again. Delete that row.")
