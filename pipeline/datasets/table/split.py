"""Cuts the rows of a table into columns."""

from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pipeline.datasets.table.cells import Column
from pipeline.datasets.table.layout import records
from pipeline.errors import PocketlineError


def regular(rows: list[str], sep: str, numeric: list[bool]) -> list[Column] | None:
    """The columns, parsed at Arrow's speed; None if a row needs the care of `careful`."""
    kinds = {str(j): pa.float64() if number else pa.string() for j, number in enumerate(numeric)}
    text = "\n".join(map(str.strip, rows) if sep == " " else rows)
    try:
        parsed = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=list(kinds), block_size=2**22),
            csv.ParseOptions(delimiter=sep),
            csv.ConvertOptions(column_types=kinds, null_values=[]),
        ).columns
    except pa.ArrowInvalid:
        return None
    # Errors give line numbers, which are known only if each line made one row.
    if len(parsed[0]) != len(rows):
        return None
    columns: list[Column] = []
    for number in numeric:
        column = parsed.pop(0).combine_chunks()
        if number:
            column = column.to_numpy()
            sound = np.isfinite(column).all()
        else:
            # A decimal comma here would change what 1.234 means in the other columns.
            column = pc.utf8_trim_whitespace(column)
            sound = not pc.any(pc.match_substring_regex(column.unique(), r'^"|\d,\d')).as_py()
        if not sound:
            return None
        columns.append(column)
    return columns


def careful(
    lines: list[str], first: int, sep: str, names: list[str], source: str
) -> tuple[pa.Array, np.ndarray]:
    """All cells from line `first` on, row after row, and the line of each row."""
    body = lines[first - 1 :]
    if any('"' in line for line in body):
        rows, at = _quoted([""] * (first - 1) + body, sep, source)
    else:
        texts = pa.array(body, pa.large_string())
        used = pc.not_equal(pc.utf8_ltrim(texts, f" \t\u00a0{sep}"), "")
        at = np.flatnonzero(used.to_numpy(zero_copy_only=False)) + first
        if sep == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts.filter(used)))
        else:
            rows = pc.split_pattern(texts.filter(used), sep)
    widths = pc.list_value_length(rows).to_numpy()
    if len(ragged := np.flatnonzero(widths != len(names))):
        found, line = widths[ragged[0]], at[ragged[0]]
        problem = (
            f"none for column {names[found]!r}. Complete the row or delete it"
            if found < len(names)
            else f"too many after column {names[-1]!r}. Put a value that holds the separator in "
            "quotation marks, and give each column a name"
        )
        raise PocketlineError(
            f"{source}, line {line}: {lines[line - 1][:40]!r} has {found} value(s) for "
            f"{len(names)} columns, {problem}."
        )
    return pc.utf8_trim_whitespace(rows.flatten()), at


def _quoted(lines: list[str], sep: str, source: str) -> tuple[pa.Array, np.ndarray]:
    rows = records(lines, sep, source)
    kind = pa.list_(pa.large_string())
    parts, at = [pa.array([], kind)], []
    # Batches keep few cells alive as Python strings.
    while batch := list(islice(rows, 500)):
        at += [line for line, _ in batch]
        parts.append(pa.array([cells for _, cells in batch], kind))
    return pa.concat_arrays(parts), np.array(at)
