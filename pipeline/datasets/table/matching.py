"""Match the columns of a test file, or of rows to predict on, with those of the training file."""

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.datasets.table.columns import UNSEEN, Column, Table
from pipeline.datasets.table.exclusions import INDEX_NAME
from pipeline.datasets.table.spelling import (
    LABEL_NAMES,
    NOT_FOUND,
    find_positions,
    normalize,
    normalize_name,
)
from pipeline.errors import PocketlineError, first_few


def match_columns(table: Table, schema: Schema, wanted: list[str]) -> list[Column]:
    """Return the table's column for each `wanted` name of the training file.

    They are matched by name if both files have names, and otherwise by position.
    """
    if not table.has_header:
        return _match_by_position(table.columns, schema, wanted, table.source)

    positions = find_positions(wanted, table.names, normalize_name)
    if NOT_FOUND not in positions:
        return [table.columns[position] for position in positions]

    # Pixels have no agreed names, and the columns of a file without a header had none.
    label_name = _label_names(schema)[0]
    had_no_names = label_name.removeprefix("column").isdigit()
    if not schema.side and not had_no_names:
        absent = [repr(wanted[index]) for index in np.flatnonzero(positions == NOT_FOUND)]
        raise PocketlineError(
            f"{table.source} has no column {first_few(absent)}. Name it as in training."
        )
    columns = [column for column in table.columns if not INDEX_NAME.match(column.name)]
    if label_name not in wanted:
        label_names = {normalize(label_name), *LABEL_NAMES}
        columns = [column for column in columns if normalize(column.name) not in label_names]
    return _match_by_position(columns, schema, wanted, table.source)


def _match_by_position(
    columns: list[Column], schema: Schema, wanted: list[str], source: str
) -> list[Column]:
    """Return the `wanted` columns, if their number and content leave one way to name them."""
    namings = []
    for names in _possible_orders(schema):
        if len(names) == len(columns) and set(wanted) <= set(names):
            namings.append(dict(zip(names, columns, strict=True)))
    plausible = [naming for naming in namings if _is_plausible(naming, schema)]
    if plausible:
        namings = plausible

    if namings:
        first = namings[0]
        is_training_order = list(first) == schema.reading.get("names")
        if len(namings) == 1 or is_training_order or schema.side:
            return [first[name] for name in wanted]
    raise PocketlineError(
        f"{source} has {len(columns)} columns, and it is unclear which are these "
        f"{len(wanted)}: {first_few(wanted)}. Give it the training file's columns, or a header."
    )


def _possible_orders(schema: Schema) -> list[tuple[str, ...]]:
    """Return the orders in which a file without names may have its columns, the likeliest first."""
    all_names = schema.reading.get("names", [])
    labels = _label_names(schema)
    inputs = schema.columns
    used = {*labels, *inputs}
    orders = [
        all_names,
        [*labels, *inputs],
        [*inputs, *labels],
        inputs,
        [name for name in all_names if name not in labels],
        [name for name in all_names if name in used],
    ]
    return list(dict.fromkeys(tuple(order) for order in orders))


def _is_plausible(naming: dict[str, Column], schema: Schema) -> bool:
    """Return whether the label and the text columns have values that they had in training."""
    if schema.classes and schema.label in naming:
        label = naming[schema.label]
        is_blank_pixel = schema.side and np.all(label.plain_numbers == schema.paper)
        if is_blank_pixel or UNSEEN in label.positions_in(schema.classes):
            return False
    for name, values in schema.categories.items():
        if (naming[name].positions_in(values) == UNSEEN).all():
            return False
    return True


def _label_names(schema: Schema) -> list[str]:
    return schema.reading.get("labels", [schema.label])
