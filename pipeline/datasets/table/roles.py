"""Decide which columns are the label, which the inputs, and which neither."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.exclusions import leave_out, why_useless
from pipeline.datasets.table.label_guess import guess_label, one_hot_block
from pipeline.datasets.table.labels import TargetKind
from pipeline.datasets.table.spelling import NOT_FOUND, find_positions, normalize_name
from pipeline.errors import PocketlineError, first_few, suggest

ColumnChoice = list[int | str] | int | str | None
"""Columns as the user gives them in an option: by name, or by position."""


@dataclass(frozen=True)
class Roles:
    """What the columns of a training file are for."""

    label_columns: list[Column]
    """There are several if the label is one-hot encoded."""
    inputs: list[Column]
    other_labels: list[str]
    """If the label was guessed, what to type for each other column that is likely to be it."""

    @property
    def label_names(self) -> list[str]:
        return [column.name for column in self.label_columns]


def with_declarations(table: Table, *, categorical: ColumnChoice, keep: ColumnChoice) -> Table:
    """Return the table with the columns in `data.categorical` and `data.keep` marked as such."""
    categorical_positions = _find_columns(table, categorical, option="categorical")
    kept_positions = _find_columns(table, keep, option="keep")
    columns = list(table.columns)
    for position in {*categorical_positions, *kept_positions}:
        columns[position] = replace(
            columns[position],
            is_declared_categorical=position in categorical_positions,
            is_always_kept=position in kept_positions,
        )
    return replace(table, columns=columns)


def assign_roles(
    table: Table, notes: list[str], *, label: ColumnChoice, ignore: ColumnChoice, target: TargetKind
) -> Roles:
    """Return the label's columns and the inputs. The label is guessed if the user named none."""
    _refuse_repeated_names(table)
    label_positions = _find_columns(table, label, option="label")
    ignored = set(_find_columns(table, ignore, option="ignore")) - set(label_positions)
    available = [position for position in range(len(table.columns)) if position not in ignored]
    if len(available) < 2:
        raise PocketlineError(f"{table.source} has one column. Check data.separator, data.ignore.")

    other_labels = []
    if not label_positions:
        guess = guess_label(table, available, target)
        label_positions = guess.positions
        other_labels = guess.alternatives
        names = first_few([repr(table.names[position]) for position in label_positions])
        if other_labels:
            notes.append(f"The label is {names}; for another, add {' or '.join(other_labels)}.")
        else:
            notes.append(f"The label is {names} (data.label).")

    label_block = one_hot_block(table, label_positions[0])
    reasons: dict[Column, str | None] = {}
    for position in available:
        if position in label_positions:
            continue
        if position in label_block:
            reasons[table.columns[position]] = "a part of the label"
        else:
            reasons[table.columns[position]] = why_useless(table, position)
    return Roles(
        label_columns=[table.columns[position] for position in label_positions],
        inputs=leave_out(reasons, notes),
        other_labels=other_labels,
    )


def _find_columns(table: Table, choice: ColumnChoice, option: str) -> list[int]:
    """Return the positions of the columns that the user has given in `data.<option>`."""
    if choice is None:
        return []
    items = choice if isinstance(choice, list) else [choice]
    return [_find_column(table, item, option) for item in items]


def _find_column(table: Table, item: int | str, option: str) -> int:
    if isinstance(item, str):
        (position,) = find_positions([item], table.names, normalize_name)
        if position != NOT_FOUND:
            return int(position)
    width = len(table.columns)
    if re.fullmatch(r"-?\d+", str(item)) and -width <= int(item) < width:
        return int(item) % width
    raise PocketlineError(
        f"data.{option}: {table.source} has no column {item!r}; positions run from 0 to "
        f"{width - 1}. {suggest(item, table.names)}"
    )


def _refuse_repeated_names(table: Table) -> None:
    for name, count in Counter(table.names).items():
        if count > 1:
            raise PocketlineError(f"{table.source} has two columns named {name!r}. Rename one.")
