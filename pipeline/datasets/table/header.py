"""Find the title, the header and the first row of data, from the first rows of a text file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import multimode

from pipeline.datasets.table.hints import Hints
from pipeline.datasets.table.numbers import NUMBER_LIKE
from pipeline.datasets.table.separators import HEAD_ROWS, Record, records
from pipeline.datasets.table.spelling import (
    LABEL_NAMES,
    MISSING_MARKERS,
    PLAIN_NUMBER,
    normalize_name,
)
from pipeline.errors import PocketlineError


@dataclass(frozen=True)
class Layout:
    """How the table is laid out in a text file."""

    separator: str
    names: list[str]
    """One for each column. It is empty for a column that has no name."""
    first_line: int
    """The line of the first row of data, counted from 1."""


def find_layout(path: Path, text: str, separator: str, hints: Hints, notes: list[str]) -> Layout:
    """Return the columns' names and where the data starts, and note what was decided."""
    text = text.removeprefix("# ")  # NumPy writes this before its header
    head = list(islice(records(text, separator), HEAD_ROWS))
    if not head:
        raise PocketlineError(f"{path} has no rows of data. Export it again.")
    width = max(multimode(len(record.cells) for record in head))

    start = _count_title_rows(head, width, hints.known_names)
    first = head[start]
    below = _rows_below(head, start, width)
    if start:
        notes.append(f"{path.name}: skipped the title above line {first.line}.")

    has_header = hints.has_header
    if has_header is None:
        has_header = _is_header(first.cells, below, hints.known_names)
        if has_header is None and not hints.known_names and len(first.cells) == width:
            raise PocketlineError(
                f"{path}, line {first.line}: {separator.join(first.cells)[:60]!r} could be a "
                "header or a row of data. Set data.header=true or data.header=false."
            )
        decision = f"line {first.line} is the header" if has_header else "there is no header"
        notes.append(f"{path.name}: {decision} (data.header).")

    if not has_header:
        return Layout(separator, [""] * width, first.line)
    if start + 1 == len(head):
        raise PocketlineError(f"{path} has a header and no rows of data. Export it again.")
    names = _fitted_to_width(first.cells, below, width)
    # In a later file with commas, one cell too many may come from a decimal comma.
    may_have_row_names = not (hints.known_names and separator == ",")
    if len(names) == width - 1 and may_have_row_names and _start_with_row_names(below):
        names = ["", *names]
    return Layout(separator, names, head[start + 1].line)


def _rows_below(head: list[Record], position: int, width: int) -> list[list[str]]:
    """Return the cells of the later rows that have the table's width."""
    return [record.cells for record in head[position + 1 :] if len(record.cells) == width]


def _fitted_to_width(names: list[str], below: list[list[str]], width: int) -> list[str]:
    """Return the header cut or padded to the rows' width, if only empty cells make them differ."""
    has_surplus_names = any(names[width:])
    has_surplus_values = any(any(cells[len(names) :]) for cells in below)
    if has_surplus_names or has_surplus_values:
        return names
    return names[:width] + [""] * (width - len(names))


def _start_with_row_names(rows: list[list[str]]) -> bool:
    """Return whether the first cells are distinct, and none is a fraction.

    So are the row names of R's `write.table`, for which its header has no cell.
    """
    row_names = {cells[0] for cells in rows if not re.fullmatch(r"-?\d*[.,]\d+", cells[0])}
    return len(row_names) == len(rows)


def _count_title_rows(head: list[Record], width: int, known_names: Sequence[str]) -> int:
    """Return how many rows stand above the header, or else above the first row of data."""

    def is_header(position: int) -> bool | None:
        return _is_header(head[position].cells, _rows_below(head, position, width), known_names)

    def has_empty_line_below(position: int) -> bool:
        return position + 1 < len(head) and head[position + 1].line > head[position].line + 1

    # The table starts no later than its first full row, or one that begins with a number.
    full = max(_count_filled(record) for record in head if len(record.cells) == width)
    start = 0
    while _count_filled(head[start]) != full and not _is_number(head[start].cells[0]):
        start += 1
    if has_empty_line_below(start) and is_header(start) and is_header(start + 1):
        return start + 1  # a title that happens to have a word for each column

    # If this is no header, a row just above may be one with empty cells, or data: not a title.
    fewest_cells = 2 if full > 2 else 1
    while start > 0 and not is_header(start):
        above = head[start - 1]
        if _count_filled(above) < fewest_cells:
            break
        is_set_apart = has_empty_line_below(start - 1) or above.cells[0].startswith("#")
        if is_set_apart and _count_filled(above) != full - 1:
            break
        start -= 1
    return start


@dataclass
class _Evidence:
    """How the cells of a possible header compare with the columns below them."""

    words_above_numbers: int = 0
    """Each speaks for a header."""
    numbers_above_numbers: int = 0
    """Each speaks for a row of data."""
    has_repeated_word: bool = False
    """A word stands again in its own column, as a value would."""


def _is_header(row: list[str], below: list[list[str]], known_names: Sequence[str]) -> bool | None:
    """Return whether `row` names the columns of the rows `below`; None if it could be either."""
    names = [normalize_name(cell) for cell in row]
    known = {normalize_name(name) for name in known_names}
    recognized = [name for name in names if name in known and not PLAIN_NUMBER.fullmatch(name)]
    if known and (known <= set(names) or len(recognized) > len(row) / 2):
        return True

    evidence = _compare_with_columns(row, names, below)
    numbers = [cell for cell in row if _is_number(cell)]
    if _count_up_from_zero(numbers) and below and not evidence.has_repeated_word:
        # This is the header 0,1,2,… of pandas, unless it could as well be a row of data.
        has_fractions = any("." in cell for cells in below for cell in cells)
        if evidence.words_above_numbers or not row[0] or len(numbers) > 4 or has_fractions:
            return True
        return None

    if evidence.words_above_numbers or evidence.numbers_above_numbers:
        has_label_name = any(name in LABEL_NAMES for name in names)
        return _judge_by_numeric_columns(evidence, has_label_name)
    if evidence.has_repeated_word:
        return False
    if known:
        return bool(recognized)
    return bool(below) or not numbers


def _judge_by_numeric_columns(evidence: _Evidence, has_label_name: bool) -> bool | None:
    """Return whether a row above columns of numbers is a header; None if it could be either."""
    if has_label_name and not evidence.has_repeated_word:
        return True
    if not evidence.words_above_numbers:
        return False
    if evidence.numbers_above_numbers:
        return None
    if evidence.has_repeated_word and evidence.words_above_numbers == 1:
        return None  # it may be a row of data with one faulty cell
    return True


def _compare_with_columns(row: list[str], names: list[str], below: list[list[str]]) -> _Evidence:
    """Compare each cell of `row`, which `names` has in normal form, with the cells below it."""
    evidence = _Evidence()
    for cell, name, *column in zip(row, names, *below, strict=False):
        if not _starts_with_numbers(column):
            if name and name in map(normalize_name, column):
                evidence.has_repeated_word = True
        elif _is_number(cell):
            evidence.numbers_above_numbers += 1
        elif name not in MISSING_MARKERS:
            evidence.words_above_numbers += 1
    return evidence


def _starts_with_numbers(column: list[str]) -> bool:
    """Return whether most of the column's first five values are numbers."""
    present = (cell for cell in column if cell.lower() not in MISSING_MARKERS)
    values = list(islice(present, 5))
    numbers = [value for value in values if _is_number(value)]
    return len(numbers) > len(values) / 2


def _count_up_from_zero(numbers: list[str]) -> bool:
    return len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]


def _count_filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def _is_number(cell: str) -> bool:
    """Return whether the cell is like a number, and is not a name such as "1st"."""
    return bool(NUMBER_LIKE.fullmatch(cell)) and not cell[-1].isalpha()
