"""Guess which column is the label, or ask if several could be. docs/own-data.md has the rules."""

import re
from dataclasses import dataclass

import numpy as np

from pipeline.datasets.dataset import looks_like_classes
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.exclusions import why_useless
from pipeline.datasets.table.labels import TargetKind
from pipeline.datasets.table.spelling import LABEL_NAMES, normalize
from pipeline.errors import PocketlineError

_SAFE_TO_TYPE = re.compile(
    r"(?!(null|true|false|inf|nan|column\d+)$)[a-z]\w*", re.ASCII | re.IGNORECASE
)
"""A name that needs no quotes on the command line, and that is the file's own."""


@dataclass(frozen=True)
class Guess:
    """The columns that are taken to be the label."""

    positions: list[int]
    """There are several if the label is one-hot encoded."""
    alternatives: list[str]
    """What to type for each other column that is likely to be it."""


@dataclass(frozen=True)
class _Candidates:
    """The positions of the columns that could be the label. Ids, dates and the like cannot."""

    first: int
    last: int
    class_like: list[int]
    """Those whose values look like classes, the likeliest first."""


def guess_label(table: Table, available: list[int], target: TargetKind) -> Guess:
    """Return which of the `available` columns is the label. Raise if the user has to choose."""
    # Columns that pandas has numbered say no more than an absent header does.
    is_numbered = all(table.names[position].isdigit() for position in available)
    has_names = table.has_header and not is_numbered
    candidates = _find_candidates(table, available, target, has_names)

    named_as_label = _named_as_label(table, available) if has_names else []
    if len(named_as_label) > 1:
        raise _ask_to_choose(table, named_as_label)
    if named_as_label:
        return _guess_by_name(table, named_as_label[0], candidates)
    if not has_names and candidates.class_like == [candidates.first]:  # as in the USPS files
        return Guess(one_hot_block(table, candidates.first), alternatives=[])
    return _guess_last_column(table, available, candidates, has_names)


def one_hot_block(table: Table, position: int) -> list[int]:
    """Return the column and the neighbours with which it has one 1 in every row, if it has such.

    Otherwise return the column alone.
    """
    block = []
    ones_per_row = np.zeros(len(table.columns[position]))
    leftwards = range(position, -1, -1)
    rightwards = range(position + 1, len(table.columns))
    for direction in (leftwards, rightwards):
        for neighbour in direction:
            flags = table.columns[neighbour].binary_values
            if flags is None or not flags.any() or (ones_per_row + flags > 1).any():
                break
            block.append(neighbour)
            ones_per_row += flags
    if position in block and ones_per_row.all():
        return sorted(block)
    return [position]


def _find_candidates(
    table: Table, available: list[int], target: TargetKind, has_names: bool
) -> _Candidates:
    columns = table.columns
    considered = available
    if len(available) > 40:  # a wide table has its label at one end, perhaps after an id
        considered = [*available[:2], available[-1]]
    useful = [position for position in considered if not why_useless(table, position)]
    if not useful:
        useful = available
    first = useful[0]
    last = useful[-1]

    possible = useful if has_names else sorted({first, last})
    class_like = [position for position in possible if _is_class_like(columns[position])]
    if target == "real":
        class_like = [position for position in class_like if columns[position].is_numeric]

    def unlikeliness(position: int) -> tuple[bool, int, bool]:
        column = columns[position]
        return bool(column.is_missing.any()), column.distinct_count, position != last

    return _Candidates(first, last, sorted(class_like, key=unlikeliness))


def _named_as_label(table: Table, available: list[int]) -> list[int]:
    """Return the columns whose name says that they are the label."""
    by_name = {normalize(table.names[position]): position for position in available}
    named = [by_name[name] for name in LABEL_NAMES if name in by_name]
    y_is_coordinate = "x" in by_name and len(by_name) > 2
    if not named and "y" in by_name and not y_is_coordinate:
        return [by_name["y"]]
    return named


def _guess_by_name(table: Table, named: int, candidates: _Candidates) -> Guess:
    """Take the column with a label's name. But a passenger's class, or a pupil's, is an input."""
    if normalize(table.names[named]) != "class":
        return Guess([named], alternatives=[])
    last = candidates.last
    if candidates.first < named < last:
        raise _ask_to_choose(table, [candidates.first, *candidates.class_like, named, last])
    if named != last and last in candidates.class_like:
        return Guess([named], alternatives=[_setting_for(table, last)])
    return Guess([named], alternatives=[])


def _guess_last_column(
    table: Table, available: list[int], candidates: _Candidates, has_names: bool
) -> Guess:
    """Take the last column, unless it is an unusual label or the first is as likely."""
    first = table.columns[candidates.first]
    last = table.columns[candidates.last]
    block = one_hot_block(table, candidates.last)
    if has_names:
        has_useless_column_after = candidates.last != available[-1]
        last_is_unusual = has_useless_column_after or last.is_missing.any() or len(block) > 1
    else:
        last_is_unusual = last.is_numeric
    first_is_as_likely = (
        candidates.first in candidates.class_like
        and candidates.first not in block
        and not _is_count_beside_classes(first, last)
    )

    alternatives = _settings_for(table, [*candidates.class_like, candidates.last])
    alternatives.remove(_setting_for(table, candidates.last))
    if alternatives and (last_is_unusual or first_is_as_likely):
        raise _ask_to_choose(table, [candidates.first, *candidates.class_like, candidates.last])
    return Guess(block, alternatives[:4])


def _is_class_like(column: Column) -> bool:
    if column.is_numeric:
        return looks_like_classes(column.lenient_numbers)
    return column.distinct_count > 1


def _is_count_beside_classes(first: Column, last: Column) -> bool:
    """Return whether `first` has over ten numbers, as an age has, and `last` is plainly classes."""
    last_is_classes = last.distinct_count == 2 or not last.is_numeric
    return first.is_numeric and first.distinct_count > 10 and last_is_classes


def _ask_to_choose(table: Table, positions: list[int]) -> PocketlineError:
    """Return the request to choose among these columns. Their order is the file's, not a guess."""
    settings = _settings_for(table, sorted(positions))
    return PocketlineError(f"Several columns could be the label. Add {' or '.join(settings)}.")


def _settings_for(table: Table, positions: list[int]) -> list[str]:
    """Return what to type to make each of these columns the label, without repeats."""
    return list(dict.fromkeys(_setting_for(table, position) for position in positions))


def _setting_for(table: Table, position: int) -> str:
    """Return what to type to make this column, or its one-hot block, the label."""
    block = one_hot_block(table, position)
    if len(block) > 1:
        items = ",".join(_name_or_position(table, member) for member in block)
        return f'"data.label=[{items}]"'
    item = _name_or_position(table, position)
    if table.has_header and item.isdigit():
        return f"data.label={item} ({table.names[position]!r})"
    return f"data.label={item}"


def _name_or_position(table: Table, position: int) -> str:
    """Return the column's name, or its position where the name would need quotes."""
    name = table.names[position]
    return name if _SAFE_TO_TYPE.fullmatch(name) else str(position)
