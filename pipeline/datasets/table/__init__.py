"""A user's own table: CSV, TSV, semicolons, white space or LIBSVM.

The submodules need Arrow, so each function imports them when it is called.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from pipeline.datasets.dataset import Dataset, Rows, Schema, hold_out
from pipeline.errors import PocketlineError

if TYPE_CHECKING:
    import pandas as pd


def load(
    downloads: Path,
    *,
    train: Path,
    test: Path | None,
    label: int | str | None,
    target: Literal["auto", "classes", "real"],
    header: bool | None,
    decimal: Literal["auto", "point", "comma"],
    ignore: list[int | str],
    categorical: list[int | str],
    image: bool,
    test_fraction: Annotated[float, Gt(0), Lt(1)],
    seed: Annotated[int, Ge(0)],
) -> Dataset:
    """Read `train`, and `test` or else a held-out part. `conf/data/table.yaml` has the options."""
    from pipeline.datasets.table import assemble, encoding, roles

    table, *others = assemble.read_tables(train, test, header, decimal, image)
    notes = [note for each in (table, *others) for note in each.notes]
    at, inputs = assemble.choose_columns(table, label, ignore, notes)
    classes = assemble.find_classes(table, at, target, notes)
    y = assemble.targets(table, at, classes)
    held = np.zeros(len(y), bool) if others else hold_out(y, test_fraction, seed)
    forced = roles.find(table, categorical, "categorical")
    categories = assemble.find_categories(table, inputs, forced, ~held, notes)
    schema = Schema(classes, [table.names[j] for j in inputs], table.names[at], categories)
    # With the held rows last, both parts are slices of one matrix and need no copy.
    order, n = np.argsort(held, kind="stable"), int((~held).sum())
    X, y = encoding.matrix(table, inputs, schema, notes, np.argsort(order)), y[order]
    rows, test_rows = Rows(X[:n], y[:n]), Rows(X[n:], y[n:])
    if others:
        at, *inputs = assemble.align(others[0], table, [at, *inputs])
        X = encoding.matrix(others[0], inputs, schema, notes)
        test_rows = Rows(X, assemble.targets(others[0], at, classes))
    elif held.any():
        notes.append(f"Held out {held.sum():,} of {len(y):,} rows for testing (data.test).")
    else:
        raise PocketlineError(
            f"{train} has too few rows to hold any out for testing. Add rows, set data.test, "
            "or check data.label."
        )
    if image:
        schema = assemble.as_images(schema, rows.X, str(train), notes)
    return Dataset(rows, test_rows, schema, notes)


def read_inputs(path: Path, schema: Schema, notes: list[str] | None = None) -> np.ndarray:
    """The rows of a file to predict on, encoded as in training. A label column is left out."""
    from pipeline.datasets.table import encoding, files

    table, notes = files.read_for(path, schema.columns), [] if notes is None else notes
    return encoding.matrix(table, encoding.locate(table, schema), schema, notes)


def encode(frame: "pd.DataFrame", schema: Schema) -> np.ndarray:
    """The rows of a data frame, encoded as in training."""
    from pipeline.datasets.table import encoding, files

    table = files.from_frame(frame)
    return encoding.matrix(table, encoding.locate(table, schema), schema, [])
