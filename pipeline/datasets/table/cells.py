"""A table in memory, and what its cells mean: numbers, words or nothing."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import PocketlineError

Column: TypeAlias = "np.ndarray | pa.Array"
"""Floats where they are already known, else the cells' text without outer spaces."""

MISSING = {"", "na", "n/a", "nan", "null", "<na>", "?", "#n/a", "#div/0!", "#value!", "#ref!"}
PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Wider than what is accepted, so that "$1,200" and "12 kg" are refused and not one-hot encoded.
NUMBERLIKE = re.compile(r"[-+−<>~($€£¥ ]{0,3}[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[^\d]{0,8}")
GROUPING = "'’\u00a0\u202f\u2009"
SPELLING = {
    name: rf"^[-+−]?((\d+|[1-9]\d{{0,2}}([{other}{GROUPING}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?$"
    for name, mark, other in [("point", ".", ","), ("comma", ",", ".")]
}


@dataclass(frozen=True)
class Table:
    source: str
    names: list[str]
    columns: list[Column]
    lines: np.ndarray
    """Where each row starts in the source, counted from 1."""
    header: bool
    decimal: str = "auto"
    """The decimal mark: "point", "comma", or "auto" while no cell has shown it."""
    notes: list[str] = field(default_factory=list)
    unit: str = "line"

    def fault(self, row: int, j: int, problem: str) -> PocketlineError:
        place = f"{self.unit} {self.lines[row]}, column {self.names[j]!r}"
        return PocketlineError(f"{self.source}, {place}: {problem}")

    def missing(self, row: int, j: int, text: str) -> PocketlineError:
        return self.fault(
            row,
            j,
            f"the value is missing{f' ({text!r})' if text else ''}. Fill it in or delete the row; "
            "data.ignore leaves a column out of training.",
        )


def tidy(text: str) -> str:
    """`text` as it is shown: composed accents, single spaces, and 6.0000 as 6."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    # Codes too long for a float must stay distinct.
    if PLAIN.fullmatch(text) and abs(float(text)) < 2**53:
        return repr(float(text) + 0.0).removesuffix(".0")
    return text


def fold(text: str) -> str:
    """What all spellings of one name, label or category have in common."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def distinct(column: Column) -> tuple[list[str], np.ndarray]:
    """The different cells as text, in order of appearance, and each row's position in them."""
    coded = pc.dictionary_encode(pa.array(column) if isinstance(column, np.ndarray) else column)
    return [tidy(str(v)) for v in coded.dictionary.to_pylist()], coded.indices.to_numpy()


def plain_floats(cells: pa.Array) -> np.ndarray | None:
    """The cells as `float` reads them, or None unless all are plain, finite numbers."""
    try:
        # A failing cast is slow, as it words an error for each cell, so the start goes first.
        cells[:1000].cast(pa.float64())
        values = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def decimal_mark(cells: pa.Array) -> str:
    """The mark that some cell proves: 12,5 does, while 1,234 could be either."""
    point, comma = (pc.match_substring_regex(cells, SPELLING[m]) for m in ("point", "comma"))
    if pc.any(pc.and_not(point, comma)).as_py():
        return "point"
    return "comma" if pc.any(pc.and_not(comma, point)).as_py() else "auto"


def floats(table: Table, j: int) -> np.ndarray:
    """Column `j` as numbers, with NaN for each cell that is not one."""
    cells = table.columns[j]
    if isinstance(cells, np.ndarray):
        return cells
    comma = table.decimal == "comma"
    if not comma and (values := plain_floats(cells)) is not None:
        return values
    good = pc.match_substring_regex(cells, SPELLING["comma" if comma else "point"])
    if table.decimal == "auto":
        good = pc.and_not(good, pc.match_substring(cells, ","))
    cells = pc.replace_substring_regex(cells, f"[{'.' if comma else ','}{GROUPING}]", "")
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    return pc.if_else(good, cells, "nan").cast(pa.float64()).to_numpy()


def numbers(table: Table, j: int, remedy: str = "") -> np.ndarray:
    """Column `j` as finite numbers, or an error at the first cell that is not one."""
    values = floats(table, j)
    if (finite := np.isfinite(values)).all():
        return values
    row = int(finite.argmin())
    text = str(table.columns[j][row])
    if fold(text) in MISSING:
        raise table.missing(row, j, text)
    if any(re.match(s, text, re.ASCII) for s in SPELLING.values()) and np.isnan(values[row]):
        problem = (
            f"the decimal mark of {text!r} is in doubt. Write every number like 1234.5, "
            "or train with data.decimal=point or data.decimal=comma."
        )
    else:
        problem = f"{text[:60]!r} is not a finite number. Write a plain number there{remedy}."
    raise table.fault(row, j, problem)


def is_numeric(table: Table, j: int) -> bool:
    """Whether column `j` is meant as numbers: half of its rows or of its values look so."""
    cells = table.columns[j]
    if isinstance(cells, np.ndarray):
        return True
    if plain_floats(cells[:1000]) is not None:
        return True
    sample = cells[:: max(len(cells) // 1000, 1)].to_pylist()
    like = {text for text in set(sample) if NUMBERLIKE.fullmatch(text)}
    return 2 * len(like) >= len(set(sample)) or 2 * sum(t in like for t in sample) >= len(sample)
