"""Which columns are the label, which the inputs, and which neither."""

import re
import shlex
from collections import Counter

import numpy as np

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.words import LABEL_NAMES, fold, fold_name, lookup
from pipeline.errors import PocketlineError, brief, suggest

Wanted = list[int | str]
"""Columns, by name or by position."""
INDEX = re.compile(r"unnamed: \d+(\.\d+)?|\.\.\.\d+|row\.?names|level_0", re.I)
_ID = re.compile(r"(?i:(^|[\W_])(id|index|uuid)$|^id[\W_])|[a-z]I[dD]$")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W{0,2}"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.](\d\d?|\d{{4}})|(\d\d?\W*)?{_MONTH}(\d\d?,? )?(\d\d)?\d\d"
_DATE = re.compile(rf"({_DAY}|(19|20)\d\d-[01]\d)([ T,].*)?", re.I)


def find(table: Table, wanted: Wanted | int | str | None, option: str) -> list[int]:
    items = wanted if isinstance(wanted, list) else [] if wanted is None else [wanted]
    width, found = len(table.columns), []
    for item in items:
        if isinstance(item, str) and (j := lookup([item], table.names, fold_name)[0]) >= 0:
            found.append(int(j))
        elif re.fullmatch(r"-?\d+", str(item)) and -width <= int(item) < width:
            found.append(int(item) % width)
        else:
            raise PocketlineError(
                f"data.{option}: {table.source} has no column {item!r}; positions run from 0 to "
                f"{width - 1}. {suggest(item, table.names)}"
            )
    return found


def assign(
    table: Table,
    label: Wanted | int | str | None,
    ignore: Wanted,
    keep: Wanted | None,
    notes: list[str],
) -> tuple[list[Column], list[str], list[Column]]:
    """The label's columns; if they are a guess, what to type for each likely other; the inputs."""
    if twice := [name for name, count in Counter(table.names).items() if count > 1]:
        raise PocketlineError(f"{table.source} has two columns named {twice[0]!r}. Rename one.")
    at, ignored, rivals = find(table, label, "label"), find(table, ignore, "ignore"), list[str]()
    free = [j for j in range(len(table.columns)) if j in at or j not in ignored]
    if len(free) < 2:
        raise PocketlineError(
            f"{table.source} has under two columns. Check data.separator and data.ignore."
        )
    if not at:
        at, rivals = _guess_label(table, free)
        others = f"; for another, add {' or '.join(rivals)}" if rivals else " (data.label)"
        notes.append(f"The label is {brief([repr(table.names[j]) for j in at])}{others}.")
    block = dict.fromkeys(_one_hot_block(table, at[0]), "a part of the label")
    reasons = {table.columns[j]: block.get(j) or _useless(table, j) for j in free if j not in at}
    return [table.columns[j] for j in at], rivals, _without(table, reasons, keep, notes)


def learnable(
    table: Table,
    inputs: list[Column],
    rows: np.ndarray,
    y: np.ndarray,
    keep: Wanted | None,
    notes: list[str],
) -> list[Column]:
    """The inputs that do not give away `y`, the labels of these training `rows`."""
    _, firsts, which = np.unique(y, return_index=True, return_inverse=True)

    def reason(column: Column) -> str:
        x = (column.as_numbers if column.is_numeric else column.codes)[rows]
        recodes = len(firsts) <= len(y) / 5 and len({*x[firsts]}) == len(firsts)
        is_copy = np.array_equal(x, x[firsts][which] if recodes else y)
        return "the label under another name" * (is_copy and len(y) >= 20)  # in fewer, by chance

    return _without(table, {column: reason(column) for column in inputs}, keep, notes)


def _without(
    table: Table, reasons: dict[Column, str], keep: Wanted | None, notes: list[str]
) -> list[Column]:
    reasons |= {c: "" for j in find(table, keep, "keep") if (c := table.columns[j]) in reasons}
    if out := [f"{column.name!r} ({reason})" for column, reason in reasons.items() if reason]:
        notes.append(f"Left out, unless named in data.keep: {brief(out, 20)}.")
    if len(out) == len(reasons):
        raise PocketlineError(f"{table.source} has no input left. Check data.label and data.keep.")
    return [column for column, reason in reasons.items() if not reason]


def _useless(table: Table, j: int) -> str:
    """What column `j` is, if nothing that holds for new rows can be learnt from it."""
    column, n = table.columns[j], len(table.columns[j].cells)
    x, texts = column.plain, column.sample if column.plain is None and not column.nominal else []
    is_serial = x is not None and re.search(r"(?i)(\b|_)date$", column.name) and x.min() > 20_000
    if is_serial or 2 * sum(bool(_DATE.fullmatch(text)) for text in texts) > len(texts):
        return "dates"
    is_index, is_id = INDEX.fullmatch(column.name), _ID.search(column.name)
    most = n - 1 if is_index else min(max(n / 2, 10), 5000)
    if texts and not column.is_numeric and column.variety > most:
        return "ids or free text"
    if column.gaps.all():
        return "empty"
    if (j and not (is_index or is_id)) or x is None or (x != x.round()).any():
        return ""
    counts = x[0] in (0, 1) and (np.diff(x) == 1).all() and len(table.columns) > 2
    if is_index or (counts and (n > 10 or is_id or column.name == "X")):
        return "a row index"
    # Without a name, an id is told from an amount by being long and not round.
    is_code = not table.header and n > 10 and x.min() > 999 and (x % 10 > 0).mean() > 0.5
    return "ids" if (is_id or is_code) and column.variety > 0.9 * n else ""


def _one_hot_block(table: Table, j: int) -> list[int]:
    """The neighbours with which column `j` has one 1 in every row; or else `j` alone."""
    block, total = list[int](), np.zeros(len(table.columns[j].cells))
    for side in (range(j, -1, -1), range(j + 1, len(table.columns))):
        for k in side:
            x = table.columns[k].plain
            if x is None or not np.isin(x, (0, 1)).all() or (total + x > 1).any() or not x.any():
                break
            block, total = [*block, k], total + x
    return sorted(block) if j in block and total.all() else [j]


def _guess_label(table: Table, free: list[int]) -> tuple[list[int], list[str]]:
    columns = table.columns
    # Columns that pandas has numbered say no more than an absent header does.
    is_named = table.header and not all(columns[j].name.isdigit() for j in free)
    named = {fold(columns[j].name): j for j in free} if is_named else {}
    called = [named[name] for name in LABEL_NAMES if name in named]
    called = called or [named[y] for y in named if y == "y" and "x" not in named]  # no coordinate
    if len(called) == 1:
        return called, []

    near = free if len(free) <= 40 else [*free[:2], free[-1]]
    usable = [j for j in near if not _useless(table, j)] or free
    first, last = usable[0], usable[-1]
    likely = [j for j in usable if (is_named or j in (first, last)) and _is_nominal(columns[j])]
    likely.sort(key=lambda j: (columns[j].gaps.any(), columns[j].variety, j != last))
    guess = first if not is_named and likely == [first] else last
    if is_named:
        doubt = (
            last != free[-1] or columns[last].gaps.any() or _one_hot_block(table, last) != [last]
        )
    else:  # words at the end are the label, unless those at the start are more like one
        doubt = columns[last].is_numeric or (
            likely[:1] == [first] and not columns[first].is_numeric
        )
    options = [*dict.fromkeys(_as_typed(table, j) for j in called or [*likely[:4], guess])]
    if len(options) > 1 and (doubt or called):
        listed = " or ".join(options)
        raise PocketlineError(f"{table.source}: several columns could be the label. Add {listed}.")
    return _one_hot_block(table, guess), [o for o in options if o != _as_typed(table, guess)]


def _is_nominal(column: Column) -> bool:
    if column.is_numeric:
        return column.plain is not None and looks_like_classes(column.plain)
    return column.variety > 1


def _as_typed(table: Table, j: int) -> str:
    """By position where a name would need quoting, so that it always works."""
    simple = re.compile(r"(?!(null|true|false|inf|nan|column\d+)$)[a-z]\w*", re.A | re.I)
    items = [
        n if simple.fullmatch(n := table.names[k]) else str(k) for k in _one_hot_block(table, j)
    ]
    if len(items) > 1:
        return shlex.quote(f"data.label=[{','.join(items)}]")
    return f"data.label={items[0]}" + f" ({table.names[j]!r})" * (
        table.header and items[0].isdigit()
    )
