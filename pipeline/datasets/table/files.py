"""Opens a file or a data frame as a `Table`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.datasets.table import delimited, libsvm
from pipeline.datasets.table.cells import Column, Table
from pipeline.datasets.table.source import read_lines


def read(path: Path, header: bool | None, decimal: str, known: Sequence[str] = ()) -> Table:
    lines = read_lines(path)
    if not header and libsvm.recognise(lines):
        return libsvm.read(path, lines)
    return delimited.read(path, lines, header, decimal, known)


def read_for(path: Path, columns: Sequence[str]) -> Table:
    """New inputs for a model that takes `columns`."""
    table = read(path, None, "auto", columns)
    if table.unit != libsvm.UNIT:
        return table
    if columns[0] in ("feature0", "feature1"):
        return libsvm.widen(table, columns)
    table = libsvm.pad(table, len(columns))
    return replace(table, names=table.names[1:], columns=table.columns[1:], header=False)


def from_frame(frame: Any) -> Table:
    """A pandas data frame. Columns that are only numbered count as having no header."""
    columns: list[Column] = []
    for _, series in frame.items():
        if series.dtype.kind in "iuf":
            columns.append(series.to_numpy(np.float64, na_value=np.nan))
        else:
            cells = zip(series.tolist(), series.isna().tolist(), strict=True)
            columns.append(pa.array(["" if na else str(v).strip() for v, na in cells], pa.string()))
    names = [str(name) for name in frame.columns]
    header = list(frame.columns) != list(range(len(names)))
    return Table("The input", names, columns, np.arange(len(frame)) + 1, header, unit="row")
