"""Finds the separator, the title and the header from a file's first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from pipeline.datasets.table.cells import MISSING, NUMBERLIKE, PLAIN, fold
from pipeline.errors import PocketlineError

HEAD = 50
LABEL_NAMES = ("label", "class", "target", "digit")
Record: TypeAlias = tuple[int, list[str]]
"""A row's first line, counted from 1, and its cells."""


def records(lines: Iterable[str], sep: str, source: str, strict: bool = True) -> Iterator[Record]:
    """The rows that are not empty. A `sep` of " " stands for any run of white space."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    padding = re.compile(f'" +(?={sep}|$)')
    ended = (padding.sub('"', line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=sep, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise PocketlineError(
                f"{source}, line {start}: a quoted value does not end properly ({error}). Close it "
                'with ", and write a quotation mark inside it as "".'
            ) from error


def usual_width(rows: Sequence[Record]) -> int:
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def separator(lines: list[str]) -> str:
    """The separator that cuts the most rows into equally many cells."""
    top = list(islice(filter(str.strip, lines), HEAD))
    votes = {}
    for sep in "\t;,":
        rows = [row for row in records(top, sep, "", strict=False) if any(row[1][1:])]
        width = usual_width(rows)
        votes[sep] = sum(len(cells) == width for _, cells in rows)
        if 3 * len(rows) <= len(top):
            votes[sep] = 0
    # In "1,5 2,5 yes" the commas are decimal marks.
    spaced = [line.split() for line in top[len(top) // 2 :]]
    if all(len(r) > 1 and all(re.fullmatch(r"-?\d+,\d+|[^,]*", c) for c in r) for r in spaced):
        votes[","] = 0
    return max(votes, key=votes.__getitem__) if any(votes.values()) else " "


def _is_number(cell: str) -> bool:
    """Unlike `NUMBERLIKE`, this leaves out names such as 1st."""
    return bool(NUMBERLIKE.fullmatch(cell)) and not cell[-1].isalpha()


def is_header(row: list[str], below: list[list[str]], known: Sequence[str]) -> bool | None:
    """Whether `row` names the columns of the rows `below`; None when it could be either."""
    keys, names = [fold(cell) for cell in row], {fold(name) for name in known}
    if names and (
        names <= set(keys)
        or 2 * sum(k in names and not PLAIN.fullmatch(k) for k in keys) > len(row)
    ):
        return True
    if not below:
        return not known and not any(map(_is_number, row))
    columns = list(zip(*below, strict=True))
    numeric = [2 * sum(bool(NUMBERLIKE.fullmatch(c)) for c in col) > len(col) for col in columns]
    trio = list(zip(row, keys, columns, numeric, strict=False))
    over = [
        not NUMBERLIKE.fullmatch(cell) or (not _is_number(cell) and _is_number(column[0]))
        for cell, key, column, number in trio
        if number and key not in MISSING
    ]
    texts = [(key, set(map(fold, column))) for _, key, column, number in trio if not number]
    recurs = any(key and key in values for key, values in texts)
    counted = [cell for cell in row if _is_number(cell)]
    # pandas numbers the columns that have no name.
    if len(counted) > 1 and counted == [str(i) for i in range(len(counted))] and not recurs:
        whole = all(cell.isdigit() for cells in below for cell in cells if _is_number(cell))
        return True if any(over) or not row[0] or len(counted) > 4 or not whole else None
    if set(keys) & set(LABEL_NAMES) and not recurs:
        return True
    if not over:
        return not recurs and (not known or bool(names & set(keys)))
    if all(over):
        return None if recurs and len(over) == 1 else True
    return None if any(over) else False


def first_row(head: list[Record], known: Sequence[str]) -> int:
    """The position in `head` of the header or the first row of data. Above it is a title."""
    width = usual_width(head)
    rows = [cells for _, cells in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    full = max(n for n, cells in zip(filled, rows, strict=True) if len(cells) == width)

    def heads(i: int) -> bool | None:
        return is_header(rows[i], [cells for cells in rows[i + 1 :] if len(cells) == width], known)

    def apart(i: int) -> bool:
        return i + 1 < len(head) and head[i + 1][0] > head[i][0] + 1

    start = next(
        i
        for i, cells in enumerate(rows)
        if filled[i] == full or 2 * sum(map(_is_number, cells)) > width or _is_number(cells[0])
    )
    if heads(start):
        # A title can have as many words as the table has columns.
        retitled = apart(start) and filled[start + 1] == full and heads(start + 1)
        return start + 1 if retitled else start
    # With no header here, the rows above are a header with gaps or damaged data: not a title.
    while start and filled[start - 1] >= min(2, max(full - 1, 1)):
        above = rows[start - 1]
        if (apart(start - 1) or above[0].startswith("#")) and not 0 <= full - filled[start - 1] < 2:
            break
        start -= 1
        if heads(start):
            break
    return start
