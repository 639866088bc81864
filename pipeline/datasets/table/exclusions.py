"""Find the columns that must not be inputs: ids, dates, free text, and whatever leaks the label."""

import re

import numpy as np

from pipeline.datasets.table.columns import Column, Table
from pipeline.errors import PocketlineError, first_few

INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+)?|\.\.\.\d+|row\.?names|level_0", re.IGNORECASE)
"""The names that pandas and R give to a row index."""
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|n[or]\.?)$)|[a-z]I[dD]$")
"""Such as user_id, userId, "ID code" and "No."."""
_DATE_NAME = re.compile(r"(\b|_)date$", re.IGNORECASE)

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W{0,2}"
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.](\d\d?|\d{4})"  # 2025-08-18, 18.08.2025
    rf"|(\d\d?\W*)?{_MONTH}(\d\d?,? )?(\d\d)?\d\d"  # 18 Aug 2025, August 18, 2025
    r"|(19|20)\d\d-[01]\d)"  # 2025-08
    r"([ T,].*)?",  # the time of day
    re.IGNORECASE,
)

_MOST_ROWS_TO_COMPARE = 5000
"""So many rows are proof enough that a column leaks the label."""
_FEWEST_ROWS_TO_COMPARE = 20
"""In fewer rows, a column can agree with the label by chance."""


def leave_out(reasons: dict[Column, str | None], notes: list[str]) -> list[Column]:
    """Return the columns with no reason against them, and those in `data.keep`. Note the rest."""
    kept = []
    left_out = []
    for column, reason in reasons.items():
        if reason is None or column.is_always_kept:
            kept.append(column)
        else:
            left_out.append(f"{column.name!r} ({reason})")
    if left_out:
        notes.append(f"Left out, unless named in data.keep: {first_few(left_out, 20)}.")
    if not kept:
        raise PocketlineError("No input column is left. Check data.label and data.keep.")
    return kept


def why_useless(table: Table, position: int) -> str | None:
    """Return what the column is, if nothing that holds for new rows can be learnt from it."""
    column = table.columns[position]
    if _holds_dates(column):
        return "dates"
    if _holds_free_text(column):
        return "ids or free text"
    if column.is_missing.all():
        return "empty"

    # Whole numbers can be ids only if they stand first, or if their name says so.
    has_id_name = INDEX_NAME.fullmatch(column.name) or _ID_NAME.search(column.name)
    if position > 0 and not has_id_name:
        return None
    values = column.plain_numbers
    if values is None or (values != values.round()).any():
        return None
    if _is_row_index(column, values, table):
        return "a row index"
    if _holds_ids(column, values, table):
        return "ids"
    return None


def without_label_leaks(
    inputs: list[Column], rows: np.ndarray, y: np.ndarray, notes: list[str]
) -> list[Column]:
    """Return the inputs that do not give away `y`, the labels of these training `rows`."""
    step = len(rows) // _MOST_ROWS_TO_COMPARE + 1
    rows = rows[::step]
    y = y[::step]
    one_hot_copy = _one_hot_copy_of_label(inputs, rows, y)

    reasons: dict[Column, str | None] = {}
    for column in inputs:
        is_leak = column in one_hot_copy or _is_copy_of_label(column, rows, y)
        reasons[column] = "the label in another form" if is_leak else None
    if all(reasons.values()):
        return inputs  # with no other input, y = 2x is a law to be learnt
    return leave_out(reasons, notes)


def _text_sample(column: Column) -> list[str]:
    """Return some of its cells; none if it is plain numbers, or is declared to be categories."""
    if column.plain_numbers is not None or column.is_declared_categorical:
        return []
    return column.sample


def _holds_dates(column: Column) -> bool:
    if column.plain_numbers is not None:
        # A spreadsheet counts days from 1900, so day 20,000 is in 1954.
        return bool(_DATE_NAME.search(column.name)) and column.plain_numbers.min() > 20_000
    texts = _text_sample(column)
    dates = [text for text in texts if _DATE.fullmatch(text)]
    return len(dates) > len(texts) / 2


def _holds_free_text(column: Column) -> bool:
    """Return whether it is text with too many different values to be categories."""
    if not _text_sample(column) or column.is_numeric:
        return False
    if INDEX_NAME.fullmatch(column.name):
        return column.distinct_count == len(column)
    most_categories = min(max(len(column) / 2, 10), 5000)
    return column.distinct_count > most_categories


def _is_row_index(column: Column, values: np.ndarray, table: Table) -> bool:
    """Return whether these whole numbers only number the rows."""
    if INDEX_NAME.fullmatch(column.name):
        return True
    counts_up = values[0] in (0, 1) and (np.diff(values) == 1).all()
    if not counts_up or len(table.columns) <= 2:  # the only input may well count up
        return False
    # A few rows can count up by chance. R calls a row index X when it reads one back.
    return len(column) > 10 or bool(_ID_NAME.search(column.name)) or column.name == "X"


def _holds_ids(column: Column, values: np.ndarray, table: Table) -> bool:
    """Return whether these whole numbers hardly repeat, and are named or shaped like ids."""
    if _ID_NAME.search(column.name):
        return column.distinct_count > 0.4 * len(column)
    if table.has_header or len(column) <= 10:
        return False
    # Without a name, an id is told from an amount by being long and not round.
    are_long = values.min() > 999
    are_mostly_round = np.mean(values % 10 == 0) >= 0.5
    return are_long and not are_mostly_round and column.distinct_count > 0.9 * len(column)


def _one_hot_copy_of_label(inputs: list[Column], rows: np.ndarray, y: np.ndarray) -> set[Column]:
    """Return the 0/1 columns that each mark one class, if every class has such a column."""
    if y.dtype.kind == "f":
        return set()
    marked_classes = {}
    for column in inputs:
        if column.binary_values is not None:
            flags = column.binary_values[rows]
            marked_class = y[flags.argmax()]
            if np.array_equal(flags, y == marked_class):
                marked_classes[column] = marked_class
    if set(marked_classes.values()) != set(np.unique(y)):
        return set()
    return set(marked_classes)


def _is_copy_of_label(column: Column, rows: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the column recodes the classes, or is a linear function of the target."""
    if column.is_numeric:
        values = column.lenient_numbers[rows]
    else:
        values = column.positions_in(column.categories(rows, notes=[]))[rows]
    is_present = ~column.is_missing[rows]
    values = values[is_present]
    if len(values) < _FEWEST_ROWS_TO_COMPARE or values.min() == values.max():
        return False
    if y.dtype.kind == "f":
        return abs(np.corrcoef(values, y[is_present])[0, 1]) > 1 - 1e-9

    value_of_class = np.full(y.max() + 1, np.nan)
    value_of_class[y[is_present]] = values
    if (value_of_class[y[is_present]] != values).any():
        return False  # some class has two values
    classes = np.unique(y)
    are_distinct = len(np.unique(value_of_class[classes], equal_nan=False)) == len(classes)
    # With under five rows to a class, one value for each can be chance.
    return are_distinct and len(y) >= 5 * len(classes)
