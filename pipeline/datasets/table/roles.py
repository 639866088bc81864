"""Which columns are the label, which the inputs, and which neither."""

import re
from collections import Counter

import numpy as np

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.labels import Target
from pipeline.datasets.table.words import LABEL_NAMES, fold, fold_name, lookup
from pipeline.errors import PocketlineError, brief, suggest

Wanted = list[int | str] | int | str | None
"""Columns, by name or by position."""
Roles = tuple[list[Column], list[str], list[Column]]
"""The label's columns; if they are a guess, what to type for each likely other; the inputs."""
INDEX = re.compile(r"unnamed: \d+(\.\d+)?|\.\.\.\d+|row\.?names|level_0", re.I)
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|n[or]\.?)$)|[a-z]I[dD]$")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W{0,2}"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.](\d\d?|\d{{4}})|(\d\d?\W*)?{_MONTH}(\d\d?,? )?(\d\d)?\d\d"
_DATE = re.compile(rf"({_DAY}|(19|20)\d\d-[01]\d)([ T,].*)?", re.I)


def find(table: Table, wanted: Wanted, option: str) -> list[int]:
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


def assign(table: Table, label: Wanted, ignore: Wanted, target: Target, notes: list[str]) -> Roles:
    if twice := [name for name, count in Counter(table.names).items() if count > 1]:
        raise PocketlineError(f"{table.source} has two columns named {twice[0]!r}. Rename one.")
    at, ignored, rivals = find(table, label, "label"), find(table, ignore, "ignore"), list[str]()
    free = [j for j in range(len(table.columns)) if j in at or j not in ignored]
    if len(free) < 2:
        raise PocketlineError(f"{table.source} has one column. Check data.separator, data.ignore.")
    if not at:
        at, rivals = _guess_label(table, free, target)
        others = f"; for another, add {' or '.join(rivals)}" if rivals else " (data.label)"
        notes.append(f"The label is {brief([repr(table.names[j]) for j in at])}{others}.")
    block = dict.fromkeys(_one_hot_block(table, at[0]), "a part of the label")
    reasons = {table.columns[j]: block.get(j) or _useless(table, j) for j in free if j not in at}
    return [table.columns[j] for j in at], rivals, _without(reasons, notes)


def fair(inputs: list[Column], rows: np.ndarray, y: np.ndarray, notes: list[str]) -> list[Column]:
    """The inputs that do not give away `y`, the labels of these training `rows`."""
    rows, y = (each[:: len(rows) // 5000 + 1] for each in (rows, y))  # so many are proof enough
    classes, which = np.unique(y, return_inverse=True)

    def is_copy(column: Column) -> bool:
        x = column.as_numbers if column.is_numeric else column.positions(column.values(rows, []))
        x, known = x[rows], ~column.gaps[rows]
        if known.sum() < 20 or x[known].min() == x[known].max():  # in fewer rows, it can be chance
            return False
        if y.dtype.kind == "f":
            return abs(np.corrcoef(x[known], y[known])[0, 1]) > 1 - 1e-9
        codes = np.full(len(classes), np.nan)
        codes[which[known]] = x[known]
        return len({*codes}) == len(classes) <= len(y) / 5 and (codes[which] == x)[known].all()

    flags = {c: c.bits[rows] for c in inputs if c.bits is not None and y.dtype.kind != "f"}
    marks = {c: y[x.argmax()] for c, x in flags.items() if ((y == y[x.argmax()]) == x).all()}
    block = marks if len({*marks.values()}) == len(classes) else {}
    reasons = {c: "the label in another form" if c in block or is_copy(c) else "" for c in inputs}
    return inputs if all(reasons.values()) else _without(reasons, notes)  # y = 2x is a law


def _without(reasons: dict[Column, str], notes: list[str]) -> list[Column]:
    reasons = {column: "" if column.kept else reason for column, reason in reasons.items()}
    if out := [f"{column.name!r} ({reason})" for column, reason in reasons.items() if reason]:
        notes.append(f"Left out, unless named in data.keep: {brief(out, 20)}.")
    if len(out) == len(reasons):
        raise PocketlineError("No input column is left. Check data.label and data.keep.")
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
    return "ids" if (is_id or is_code) and column.variety > (0.4 if is_id else 0.9) * n else ""


def _one_hot_block(table: Table, j: int) -> list[int]:
    """The neighbours with which column `j` has one 1 in every row; or else `j` alone."""
    block, total = list[int](), np.zeros(len(table.columns[j].cells))
    for side in (range(j, -1, -1), range(j + 1, len(table.columns))):
        for k in side:
            if (x := table.columns[k].bits) is None or (total + x > 1).any() or not x.any():
                break
            block, total = [*block, k], total + x
    return sorted(block) if j in block and total.all() else [j]


def _guess_label(table: Table, free: list[int], target: Target) -> tuple[list[int], list[str]]:
    """Return the label's columns, and what to type for each likely other. In doubt, ask."""
    columns = table.columns
    # Columns that pandas has numbered say no more than an absent header does.
    is_named = table.header and not all(columns[j].name.isdigit() for j in free)
    near = free if len(free) <= 40 else [*free[:2], free[-1]]
    usable = [j for j in near if not _useless(table, j)] or free
    first = usable[0]
    last = usable[-1]
    could_be_label = usable if is_named else dict.fromkeys([first, last])
    nominal = [j for j in could_be_label if _is_nominal(columns[j])]
    if target == "real":
        nominal = [j for j in nominal if columns[j].is_numeric]
    nominal.sort(key=lambda j: (columns[j].gaps.any(), columns[j].variety, j != last))

    called = _called_label(table, free) if is_named else []
    if len(called) > 1:
        raise _question(table, called)
    if called:
        (named,) = called
        is_class = fold(columns[named].name) == "class"
        if is_class and first < named < last:  # a passenger's class, or a pupil's, is an input
            raise _question(table, [first, *nominal, named, last])
        has_rival = is_class and named != last and last in nominal
        return called, _offers(table, [last] if has_rival else [])

    if not is_named and nominal == [first]:  # as in the USPS files
        return _one_hot_block(table, first), []
    block = _one_hot_block(table, last)
    if is_named:
        last_is_odd = last != free[-1] or columns[last].gaps.any() or len(block) > 1
    else:
        last_is_odd = columns[last].is_numeric
    first_is_rival = first in nominal and first not in block
    first_is_rival = first_is_rival and not _is_count_beside(columns[first], columns[last])
    offers = _offers(table, [*nominal, last])
    if len(offers) > 1 and (last_is_odd or first_is_rival):
        raise _question(table, [first, *nominal, last])
    return block, [offer for offer in offers if offer != _as_typed(table, last)][:4]


def _called_label(table: Table, free: list[int]) -> list[int]:
    """Return the columns whose name says that they are the label."""
    by_name = {fold(table.columns[j].name): j for j in free}
    called = [by_name[name] for name in LABEL_NAMES if name in by_name]
    is_coordinate = "x" in by_name and len(by_name) > 2
    if not called and "y" in by_name and not is_coordinate:
        return [by_name["y"]]
    return called


def _is_count_beside(first: Column, last: Column) -> bool:
    """Return whether `first` has over ten numbers, as an age has, and `last` is plainly classes."""
    last_is_classes = last.variety == 2 or not last.is_numeric
    return first.is_numeric and first.variety > 10 and last_is_classes


def _offers(table: Table, positions: list[int]) -> list[str]:
    """Return what to type to make each of these columns the label, without repeats."""
    return list(dict.fromkeys(_as_typed(table, j) for j in positions))


def _question(table: Table, positions: list[int]) -> PocketlineError:
    """Return the request to choose among these columns. Their order is the file's, not a guess."""
    offers = _offers(table, sorted(positions))
    return PocketlineError(f"Several columns could be the label. Add {' or '.join(offers)}.")


def _is_nominal(column: Column) -> bool:
    return looks_like_classes(column.as_numbers) if column.is_numeric else column.variety > 1


def _as_typed(table: Table, j: int) -> str:
    """By position where a name would need quoting, so that it always works."""
    simple = re.compile(r"(?!(null|true|false|inf|nan|column\d+)$)[a-z]\w*", re.A | re.I)
    names = {k: table.names[k] for k in _one_hot_block(table, j)}
    items = [name if simple.fullmatch(name) else str(k) for k, name in names.items()]
    if len(items) > 1:
        return f'"data.label=[{",".join(items)}]"'
    hint = f" ({names[j]!r})" if table.header and items[0].isdigit() else ""
    return f"data.label={items[0]}{hint}"
