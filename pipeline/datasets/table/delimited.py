"""Reads text with separators into a `Table`."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from pipeline.datasets.table import layout, split
from pipeline.datasets.table.cells import NUMBERLIKE, PLAIN, Column, Table, decimal_mark, fold
from pipeline.datasets.table.limits import check
from pipeline.errors import PocketlineError


def read(
    path: Path, lines: list[str], header: bool | None, decimal: str, known: Sequence[str]
) -> Table:
    """The table in `lines`. The `known` column names help to recognise a header."""
    for text in islice(filter(None, lines), layout.HEAD):
        check("columns", max(*map(text.count, ",;\t"), len(text.split())), str(path))
    sep = layout.separator(lines)
    head = list(islice(layout.records(lines, sep, str(path), strict=False), layout.HEAD))
    width = layout.usual_width(head)
    if not head:
        raise PocketlineError(f"{path} has no rows of data. Export it again.")
    start = layout.first_row(head, known)
    line, names = head[start]
    notes = []
    if start:
        notes.append(f"{path.name}: skipped the title above line {line}.")
    if names[0].startswith("# "):  # NumPy writes its header as a comment.
        names = [names[0][2:], *names[1:]]
    below = [cells for _, cells in head[start + 1 :] if len(cells) == width]
    if header is None:
        header = layout.is_header(names, below, known)
        if header is None and not known and len(names) == width:
            odd = next((j for j, c in enumerate(names) if not NUMBERLIKE.fullmatch(c)), 0)
            raise PocketlineError(
                f"{path}, line {line}: this could be a header or a row of data (column {odd} has "
                f"{names[odd][:60]!r}). Set data.header=true or data.header=false."
            )
        found = f"line {line} is the header" if header else "there is no header"
        notes.append(f"{path.name}: {found} (data.header).")
    if header:
        if start + 1 == len(head):
            raise PocketlineError(f"{path} has a header and no rows of data. Export it again.")
        names = _fit(names, below, width)
        line = head[start + 1][0]
    else:
        names = [f"column{j}" for j in range(width)]
    width = len(names)
    end = next(n for n in range(len(lines), 0, -1) if lines[n - 1].strip())
    at = np.arange(line, end + 1)
    numeric = [all(map(PLAIN.fullmatch, column)) for column in zip(*below[:10], strict=True)]
    plain = decimal != "comma" and any(numeric) and len(numeric) == width
    columns = split.regular(lines[line - 1 : end], sep, numeric) if plain else None
    if columns is None:
        cells, at = split.careful(lines, line, sep, names, str(path))
        columns = [cells.take(np.arange(j, len(cells), width)) for j in range(width)]
        if empty := sum(not text.strip(' \t,;"') for text in lines[line - 1 : end]):
            notes.append(f"{path.name}: skipped {empty:,} empty row(s).")
        if decimal == "auto" and pc.any(pc.match_substring(cells, ",")).as_py():
            decimal = decimal_mark(cells)
            if decimal == "comma":
                notes.append(f"{path.name}: the decimal mark is a comma (data.decimal).")
    for j in reversed(range(width)):
        unnamed = not names[j] if header else 0 < j == len(names) - 1
        if unnamed and _is_empty(columns[j]):
            del names[j], columns[j]
    if len(names) < width:
        notes.append(f"{path.name}: skipped {width - len(names)} empty, unnamed column(s).")
    for j, name in enumerate(names):
        if not name:  # Named as pandas would, also when a file has been through it twice.
            names[j] = f"Unnamed: {j}" + ".1" * (f"Unnamed: {j}" in names)
    return Table(str(path), names, columns, at, bool(header), decimal, notes)


def _is_empty(column: Column) -> bool:
    return not isinstance(column, np.ndarray) and not pc.max(pc.binary_length(column)).as_py()


def _fit(names: list[str], below: list[list[str]], width: int) -> list[str]:
    """The header's names, with blanks for the columns that it is known to leave out."""
    names = [" ".join(name.split()) for name in names]
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any(any(cells[len(names) :]) for cells in below):
        return names + [""] * (width - len(names))
    # R's write.table gives no name to its row names, which are distinct and never fractions.
    firsts = {cells[0] for cells in below if not re.fullmatch(r"-?\d*[.,]\d+", cells[0])}
    if len(names) == width - 1 and len(set(map(fold, firsts))) == len(below):
        return ["", *names]
    return names
