"""Read a pandas DataFrame of new inputs, as a file of them is read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.datasets.dataset import Schema
from pipeline.datasets.table import encoding
from pipeline.datasets.table.formats import from_frame, index_as_columns
from pipeline.datasets.table.matching import match_columns


def read_frame(frame: pd.DataFrame, schema: Schema, notes: list[str]) -> np.ndarray:
    """Return every row of the frame, encoded as the training rows were.

    A missing value is ordinary in a DataFrame, so it gets no note.
    """
    has_training_names = set(schema.columns) <= set(frame.columns)
    if not schema.reading and not has_training_names:
        return frame.to_numpy()  # the training rows came as arrays, so only positions count
    if frame.empty:
        return np.zeros((0, len(schema.encoded_columns)))

    inputs_in_index = [name for name in frame.index.names if name in schema.columns]
    frame = index_as_columns(frame, inputs_in_index).infer_objects()
    table = from_frame(frame, "The DataFrame")
    if schema.reading.get("decimal") == "comma":  # pandas may have left such numbers as text
        for position, (_, series) in enumerate(frame.items()):
            if pd.api.types.infer_dtype(series) == "string":
                table.columns[position] = replace(table.columns[position], decimal="comma")

    columns = match_columns(table, schema, schema.columns)
    X = encoding.to_matrix(columns, np.arange(len(frame)), schema, notes)
    encoding.fill_missing_pixels(X, schema)
    return X
