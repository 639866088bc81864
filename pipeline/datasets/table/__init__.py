"""A user's own table, from its file to a data set. `conf/data/table.yaml` explains the options."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from pipeline.datasets.dataset import Dataset, Mark, Reading, Rows, Schema, hold_out, of_images
from pipeline.datasets.table import encoding, formats, labels, roles
from pipeline.datasets.table.delimited import Expected
from pipeline.errors import PocketlineError, deciding

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|", "colon": ":"}


def load(
    downloads: Path,
    *,
    train: Path,
    test: Path | None,
    label: roles.Wanted,
    target: labels.Target,
    header: bool | None,
    decimal: Mark,
    ignore: list[int | str],
    categorical: list[int | str],
    image: bool,
    test_fraction: Annotated[float, Gt(0), Lt(1)],
    seed: Annotated[int, Ge(0)],
    separator: Literal["auto", "comma", "semicolon", "tab", "space", "bar", "colon"] = "auto",
    missing: labels.Missing = "fill",
    keep: list[int | str] | None = None,
) -> Dataset:
    with deciding() as notes:
        expected = Expected(header, _SEPARATORS.get(separator), decimal, image)
        table = formats.read(train, expected, notes)
        coded, kept = roles.find(table, categorical, "categorical"), roles.find(table, keep, "keep")
        for j in {*coded, *kept}:
            table.columns[j] = replace(table.columns[j], nominal=j in coded, kept=j in kept)
        block, rivals, inputs = roles.assign(table, label, ignore, target, notes)
        names = [column.name for column in block]
        answers = labels.joined(block, names, target == "classes")
        rows = labels.usable(answers, inputs, missing, notes)
        classes = labels.classes_of(answers, rows, target, notes)
        y = labels.targets(answers, rows, classes, answers.unit)

        held = np.zeros(len(y), bool) if test else hold_out(y, test_fraction, seed)
        order, n = held.argsort(kind="stable"), int((~held).sum())
        rows, y = rows[order], y[order]  # so both parts are slices of one matrix
        inputs = roles.fair(inputs, rows[:n], y[:n], notes)
        units = {column.name: column.unit for column in (*inputs, answers) if column.unit}
        reading = Reading(names=table.names, labels=names, rivals=rivals, units=units)
        reading |= {"separator": table.separator, "decimal": table.columns[0].decimal}
        used, categories = [c.name for c in inputs], encoding.categories_of(inputs, rows[:n], notes)
        schema = Schema(classes, used, answers.name, categories, reading=reading)
        X = encoding.matrix(inputs, schema, notes, rows)
        schema = of_images(schema, X[:n], notes) if image else schema

        if test:
            wanted = [*names, *schema.columns]
            expected = replace(expected, names=wanted, before=reading, categories=_words(schema))
            table = formats.read(test, expected, notes)
            found = encoding.locate(table, schema, wanted)
            answers = labels.joined(found[: len(names)], names, target == "classes")
            rows = labels.usable(answers, inputs := found[len(names) :], missing, notes)
            y_test = labels.targets(answers, rows, classes, units.get(schema.label, ""))
            tested = Rows(encoding.matrix(inputs, schema, notes, rows), y_test)
        elif held.any():
            tested = Rows(X[n:], y[n:])
            notes.append(f"Held out {held.sum():,} of {len(y):,} rows for testing (data.test).")
        else:
            raise PocketlineError(f"{train} has too few rows to hold out. Add rows, or data.test.")
        encoding.note_gaps([X[:n], tested.X], schema, notes)
        return Dataset(Rows(X[:n], y[:n]), tested, schema, notes)


def read_inputs(path: Path, schema: Schema, notes: list[str], decimal: Mark = "auto") -> np.ndarray:
    """The rows of a file to predict on, read and encoded as in training."""
    expected = Expected(None, None, decimal, bool(schema.side), schema.columns, schema.reading)
    expected = replace(expected, categories=_words(schema), to_predict=True)
    table = formats.read(path, expected, said := list[str]())
    notes += [note.partition(": ")[2] for note in said if "(data." not in note]  # those are options
    return encoding.encode(table, schema, notes)


def _words(schema: Schema) -> list[str]:
    """Return the training file's classes, and the values of its text columns."""
    values = [value for some in schema.categories.values() for value in some]
    return [*schema.classes, *values]
