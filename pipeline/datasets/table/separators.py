"""Find the separator of a text file, and cut its lines into cells.

Python's `csv` module does the cutting here. It is slow, but it tells line numbers and takes rows
of any length. So it reads only the first rows, and finds the place of a fault.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

from pipeline.datasets.dataset import Reading
from pipeline.errors import PocketlineError

HEAD_ROWS = 50
"""The separator and the header are worked out from this many rows."""
WHITE_SPACE = " "
"""As a separator, this stands for any run of spaces and tabs."""

_CELL_BETWEEN_SPACES = r"\s*(?>(-?\d+,\d+|[^,\s]+)(\s+|$))"
"""A cell that has no comma, unless that is its decimal mark."""
_NUMBERS_WITH_A_SPACE_BETWEEN = r"(^|\t) *-?[\d.]+ +(?!\d{3}\b)-?[\d.]+\s"
"""As in "0.6 0.2", but not in "1 234", which is one number."""


class Record(NamedTuple):
    """One row of a text file."""

    line: int
    """The line on which it starts, counted from 1."""
    cells: list[str]


def lines(text: str) -> Iterator[str]:
    """Yield the lines one by one, without splitting the whole text."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def records(
    text: str, separator: str, first_line: int = 1, strict_for: Path | None = None
) -> Iterator[Record]:
    """Yield the rows that are not empty.

    Bad quoting ends them quietly, unless `strict_for` names the file, which is then refused.
    """
    reader = csv.reader(
        islice(lines(text), first_line - 1, None),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict_for is not None,
    )
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield Record(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        if strict_for:
            raise PocketlineError(
                f"{strict_for}, line {line}: a quote is open. "
                'Close it with ", and write a quotation mark inside it as "".'
            ) from error


def find_separator(head: list[str], training_file: Reading) -> str:
    """Return the separator that cuts the most of these lines into equally many cells."""
    lower_half = head[len(head) // 2 :]  # there is no title among these
    candidates = "\t;,|" + training_file.get("separator", "").strip()
    votes = {WHITE_SPACE: 0}
    for candidate in candidates:
        if any(candidate in line for line in lower_half):
            votes[candidate] = _count_rows_of_equal_width(head, candidate)
    if "," in votes and _commas_are_decimal_marks(lower_half, training_file):
        votes[","] = 0
    if "\t" in votes and _tabs_are_mixed_with_spaces(lower_half):
        votes["\t"] = 0
    return max(votes, key=lambda candidate: votes[candidate])


def without_padding(text: str, separator: str) -> str:
    """Return the text with one separator between two cells, and no spaces outside their quotes."""
    if separator == WHITE_SPACE:
        return "\n".join(_with_single_spaces(line) for line in text.split("\n"))
    if '"' in text and (f"{separator} " in text or f" {separator}" in text):
        padded_quote = rf'(?m)(^|[{separator}]) *("(?:[^"]|"")*+") *(?=[{separator}]|$)'
        return re.sub(padded_quote, r"\1\2", text)
    return text


def _with_single_spaces(line: str) -> str:
    if "\t" in line or "  " in line:
        return " ".join(line.split())
    return line.strip()


def _count_rows_of_equal_width(head: list[str], separator: str) -> int:
    """Return how many rows get the commonest width; 0 unless over a third are cut at all."""
    rows = records("".join(head), separator)
    widths = [len(row.cells) for row in rows if any(row.cells[1:])]
    if len(widths) <= len(head) / 3:
        return 0
    return widths.count(max(multimode(widths)))


def _commas_are_decimal_marks(sample: list[str], training_file: Reading) -> bool:
    """Return whether all lines are like "1,5 2,5 yes", whose cells are separated by spaces."""
    fewest_cells = 1 if training_file.get("decimal") == "comma" else 2
    pattern = f"{_CELL_BETWEEN_SPACES}{{{fewest_cells},}}"
    return all(re.fullmatch(pattern, line) for line in sample)


def _tabs_are_mixed_with_spaces(sample: list[str]) -> bool:
    """Return whether the lines are like "0.6 0.2<tab>yes", where both separate the cells."""
    widths = {len(line.split()) for line in sample}
    if len(widths) != 1:
        return False
    return any(re.search(_NUMBERS_WITH_A_SPACE_BETWEEN, line) for line in sample)
