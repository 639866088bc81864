"""Which column is the label, and which merely numbers the rows."""

import re
from collections.abc import Sequence

import numpy as np

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.cells import Table, floats, fold, is_numeric
from pipeline.datasets.table.layout import LABEL_NAMES
from pipeline.errors import PocketlineError, suggest


def by_name(table: Table) -> dict[str, int]:
    """The position of each column, under its folded name."""
    named: dict[str, int] = {}
    for j, name in enumerate(table.names):
        if (first := named.setdefault(fold(name), j)) != j:
            raise PocketlineError(
                f"{table.source}: columns {first} and {j} are both named {name!r}. Rename one, "
                "or set data.header=false if that row is data."
            )
    return named


def find(table: Table, wanted: Sequence[int | str], option: str) -> list[int]:
    """The columns that an option gives by name or by position."""
    named, width, found = by_name(table), len(table.names), []
    for item in wanted:
        if isinstance(item, str) and fold(item) in named:
            found.append(named[fold(item)])
        elif re.fullmatch(r"-?\d+", str(item)) and -width <= int(item) < width:
            found.append(int(item) % width)
        else:
            raise PocketlineError(
                f"data.{option}: {table.source} has no column {item!r}; positions run from 0 to "
                f"{width - 1}. {suggest(item, table.names)}"
            )
    return found


def row_index(table: Table) -> list[int]:
    """The leading columns that pandas or R wrote to number or name the rows."""
    found, n = [], len(table.lines)
    for j, name in enumerate(table.names[:-2] or table.names[:1]):
        if re.fullmatch(r"unnamed: \d+(\.\d+)?|\.\.\.\d+|row\.?names", fold(name)):
            index = not (floats(table, j) % 1 > 0).any()
        elif name == "X" or fold(name) in ("index", "level_0", "id") or not (table.header or j):
            values = floats(table, j)
            counts = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
            index = counts and len(table.names) > 2 and n > (1 if table.header else 10)
        else:
            index = False
        if not index:
            break
        found.append(j)
    return found


def guess_label(table: Table, free: list[int]) -> int:
    """The label among the `free` columns, when the user has named none."""
    first, last = free[0], free[-1]
    # Columns that pandas has numbered say no more than an absent header does.
    if table.header and not all(table.names[j].isdigit() for j in free):
        named = {fold(table.names[j]): j for j in free}
        rivals = [named[name] for name in LABEL_NAMES if name in named]
        # Beside an x, a y is a coordinate.
        if not rivals and "y" in named and "x" not in named:
            return named["y"]
        if len(rivals) < 2:
            return rivals[0] if rivals else last
    elif not is_numeric(table, last) or (
        is_numeric(table, first) and not looks_like_classes(floats(table, first))
    ):
        return last
    elif is_numeric(table, first) and not looks_like_classes(floats(table, last)):
        return first
    else:
        rivals = [first, last]
    options = " or ".join(f"data.label={table.names[j] if table.header else j}" for j in rivals)
    raise PocketlineError(
        f"{table.source}: more than one column could be the label. Set {options}."
    )
