"""Open a file as a `Table`. Its content tells the format, and a library parses it."""

import io
import math
import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from pipeline.datasets.table import delimited
from pipeline.datasets.table.archives import ZIP_SIGNATURE, read_unpacked, reading_as
from pipeline.datasets.table.columns import MAX_COLUMNS, Column, Table
from pipeline.datasets.table.hints import Hints
from pipeline.errors import PocketlineError
from pipeline.system.memory import require


class _ArrayFormat(NamedTuple):
    """A format that holds arrays, and not a table."""

    name: str
    signature: bytes
    reader: str


_ARRAY_FORMATS = [
    _ArrayFormat("MATLAB", b"MATLAB ", "scipy.io.loadmat"),
    _ArrayFormat("HDF5", b"\x89HDF", "h5py.File"),
    _ArrayFormat("NUMPY", b"\x93NUMPY", "numpy.load"),
]
_PARQUET_SIGNATURE = b"PAR1"
_WORKBOOK_SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
_ARFF_START = re.compile(r"(\s|%.*)*+@relation\s", re.IGNORECASE)
_LIBSVM_START = re.compile(
    r"(\s|#.*|[-+.\de]+[ \t]*\n)*+"  # comments, and rows that have only a label
    r"[-+.\de]+[ \t]+(qid|\d+):[^:,;\s]+(\s|$)"  # label index:value
)


def read(path: Path, hints: Hints, notes: list[str]) -> Table:
    """Return the table in a file of any supported format."""
    content = read_unpacked(path)
    _refuse_array_formats(path, content)
    if content.startswith(_PARQUET_SIGNATURE):
        return _read_parquet(path, content)
    if content.startswith(_WORKBOOK_SIGNATURES):
        text = _workbook_as_csv(path, content, notes)
        hints = replace(hints, separator=",")
    else:
        text = _decode(content)
    if b"\r" in content:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    del content  # it can be large

    if _ARFF_START.match(text):
        return _read_arff(path, text)
    if not hints.has_header and _LIBSVM_START.match(text):
        notes.append(f"{path.name}: read as LIBSVM, where an absent index is 0.")
        return _read_libsvm(path, text, hints)
    return delimited.read(path, text, hints, notes)


def from_frame(frame: pd.DataFrame, source: str = "The input") -> Table:
    """Return a DataFrame as a table. Stored MLflow models import this function from here."""
    columns = []
    for name, series in frame.items():
        if series.dtype.kind == "f":
            cells = pa.array(series.to_numpy(float, na_value=np.nan))
        else:
            cells = pa.array(series.astype("string").fillna("").to_numpy(object), pa.string())
        is_categorical = series.dtype == "category"
        columns.append(Column(str(name), cells, source, is_declared_categorical=is_categorical))
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    return Table(source, columns, has_header)


def index_as_columns(frame: pd.DataFrame, levels: list[Hashable]) -> pd.DataFrame:
    """Return the frame with these levels of its index as its first columns, unless it has them."""
    absent = [name for name in levels if name not in frame.columns]
    return frame.reset_index(absent) if absent else frame


def _refuse_array_formats(path: Path, content: bytes) -> None:
    for name, signature, reader in _ARRAY_FORMATS:
        if content.startswith(signature):
            raise PocketlineError(
                f"{path} is in {name} format, which does not say which arrays are the inputs. Read "
                f"it with {reader} in a function that returns X_train, y_train, X_test, y_test, "
                "and name that in conf/data/ (docs/own-algorithm.md); or save the rows as CSV."
            )


def _decode(content: bytes) -> str:
    """Return the text, in the encoding of its byte order mark, or else UTF-8 or Windows-1252."""
    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _read_parquet(path: Path, content: bytes) -> Table:
    with reading_as(path, "Parquet"):
        frame = pd.read_parquet(io.BytesIO(content))
        named_levels = [name for name in frame.index.names if name is not None]
        return from_frame(index_as_columns(frame, named_levels), str(path))


def _workbook_as_csv(path: Path, content: bytes, notes: list[str]) -> str:
    """Return a workbook's largest sheet as CSV, since it can have a title just as text can."""
    with reading_as(path, "a workbook"):
        sheets = pd.read_excel(
            io.BytesIO(content),
            sheet_name=None,
            header=None,
            dtype=object,
            na_filter=False,
            engine="calamine",
        )
    largest = max(sheets, key=lambda name: np.count_nonzero(sheets[name] != ""))
    if len(sheets) > 1:
        notes.append(f"{path.name}: read {largest!r}, the largest of its {len(sheets)} sheets.")

    def as_text(value: object) -> str:
        # An exponent makes it certain that 1.234 is a fraction.
        return f"{value:.16e}" if isinstance(value, float) else str(value)

    return sheets[largest].map(as_text).to_csv(header=False, index=False, lineterminator="\n")


def _read_arff(path: Path, text: str) -> Table:
    from scipy.io.arff import loadarff

    def with_double_quotes(data_section: re.Match[str]) -> str:
        return re.sub(r"'([^'\n]*)'", r'"\1"', data_section[0])

    # SciPy knows single quotes only if the first row has some.
    text = re.sub(r"(?ims)^@data.*", with_double_quotes, text)
    with reading_as(path, "ARFF", "Save it as CSV, as Weka and OpenML can."):
        rows, _ = loadarff(io.StringIO(text))
        frame = pd.DataFrame(rows)
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].str.decode("ascii").replace("?", None).astype("category")
    return from_frame(frame, str(path))


def _read_libsvm(path: Path, text: str, hints: Hints) -> Table:
    """Return a table with the column `label`, and a column `featureN` for each index N."""
    from sklearn.datasets import load_svmlight_file

    remedy = "Write each row as: label index:value …, with rising indices."
    with reading_as(path, "LIBSVM", remedy):
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    indices = _libsvm_indices(int(X.indices.min(initial=1)), X.shape[1] - 1, hints)
    if indices.stop > MAX_COLUMNS:
        raise PocketlineError(f"{path} has over {MAX_COLUMNS:,} columns. Number them without gaps.")
    dense_bytes = 16 * len(y) * indices.stop
    require(dense_bytes, f"{path}, with all its zeros,", "Use fewer rows or features.")

    X.resize(len(y), indices.stop)
    features = X.T.toarray(order="C")
    columns = [Column("label", pa.array(y), str(path))]
    for index in indices:
        columns.append(Column(f"feature{index}", pa.array(features[index]), str(path)))
    return Table(str(path), columns, has_header=True)


def _libsvm_indices(lowest: int, highest: int, hints: Hints) -> range:
    """Return the indices of all features. A file need not mention those that are always 0."""
    known = [
        int(name.removeprefix("feature"))
        for name in hints.known_names
        if re.fullmatch(r"feature\d+", name)
    ]
    if known or not hints.is_image:
        return range(min([lowest, *known]), max([highest, *known]) + 1)
    # An image has a square number of pixels. One of the known names may be the label's.
    fewest_pixels = max(highest - lowest + 1, len(hints.known_names) - 1)
    side = math.ceil(math.sqrt(fewest_pixels))
    return range(lowest, lowest + side**2)
