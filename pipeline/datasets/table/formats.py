"""Opens a file as a `Table`. Its content tells the format, and a library parses it."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from pipeline.datasets.table import delimited
from pipeline.datasets.table.columns import Column, Table
from pipeline.datasets.table.delimited import MAX_COLUMNS, Expected
from pipeline.errors import PocketlineError
from pipeline.system.memory import require

MAX_BYTES = 2**30
_ENCODINGS = ["utf-8", "windows-1252"]
_PACKED = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_ARRAYS = {b"MATLAB ": "scipy.io.loadmat", b"\x89HDF": "h5py.File", b"\x93NUMPY": "numpy.load"}
_LIBSVM = r"(\s|#.*|[-+.\de]+[ \t]*\n)*+[-+.\de]+[ \t]+(qid|\d+):[^:,;\s]+(\s|$)"


def read(path: Path, expected: Expected, notes: list[str]) -> Table:
    data = _unpacked(path)
    for magic, call in _ARRAYS.items():
        if data.startswith(magic):
            kind = magic.strip(b"\x89\x93 ").decode().replace("HDF", "HDF5")
            raise PocketlineError(
                f"{path} is in {kind} format, which does not say which arrays are the inputs. Read "
                f"it with {call} in a function that returns X_train, y_train, X_test, y_test, and "
                "name that in conf/data/ (docs/own-algorithm.md); or save the rows as CSV."
            )
    if data.startswith(b"PAR1"):
        with _as(path, "Parquet"):
            frame = pd.read_parquet(io.BytesIO(data))
            named = [name for name in frame.index.names if name is not None]
            return from_frame(index_as_columns(frame, named), str(path))
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        text, expected = _sheet(path, data, notes), replace(expected, separator=",")
    else:
        text = UnicodeDammit(data or b"\n", user_encodings=_ENCODINGS).unicode_markup or ""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if b"\r" in data else text
    del data
    if re.match(r"(\s|%.*)*+@relation\s", text, re.I):
        return _arff(path, text)
    if not expected.header and re.match(_LIBSVM, text):
        notes.append(f"{path.name}: read as LIBSVM, where an absent index is 0.")
        return _libsvm(path, text, expected)
    return delimited.read(path, text, expected, notes)


def from_frame(frame: pd.DataFrame, source: str = "The input") -> Table:
    def column(name: object, series: pd.Series) -> Column:
        if series.dtype.kind == "f":
            cells = pa.array(series.to_numpy(float, na_value=np.nan))
        else:
            cells = pa.array(series.astype("string").fillna("").to_numpy(object), pa.string())
        return Column(str(name), cells, source, nominal=series.dtype == "category")

    is_named = list(frame.columns) != list(range(frame.shape[1]))
    return Table(source, [column(*item) for item in frame.items()], is_named)


def index_as_columns(frame: pd.DataFrame, levels: list[Hashable]) -> pd.DataFrame:
    """Return the frame with these levels of its index as its first columns, unless it has them."""
    absent = [name for name in levels if name not in frame.columns]
    return frame.reset_index(absent) if absent else frame


@contextmanager
def _as(path: Path, kind: str, remedy: str = "Save it again, or as CSV.") -> Iterator[None]:
    try:
        yield
    except (PocketlineError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has its own
        raise PocketlineError(f"{path} cannot be read as {kind} ({error}). {remedy}") from error


def _unpacked(path: Path) -> bytes:
    """The first bytes decide, since browsers unpack downloads and keep their names."""
    with _as(path, "an archive", "Copy or compress it again."), path.open("rb") as file:
        start, data, size = file.peek(8), io.BytesIO(), 0
        stream = next((m.open(file) for key, m in _PACKED.items() if re.match(key, start)), file)
        if start.startswith(b"PK\3\4"):
            archive = zipfile.ZipFile(file)
            size = sum(member.file_size for member in archive.infolist())
            names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|DS_Store$", n)]
            if len(names) != 1 and not {"[Content_Types].xml", "mimetype"} & {*names}:
                raise PocketlineError(f"{path} holds {len(names)} files. Unpack it, and name one.")
            file.seek(0)
            stream = archive.open(names[0]) if len(names) == 1 else file
        while (size := max(size, data.tell())) <= MAX_BYTES and data.write(stream.read(2**22)):
            pass
    if size > MAX_BYTES:
        raise PocketlineError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Use a part of it.")
    require(8 * size, f"Reading {path}", "Use a part of its rows.")
    return data.getvalue()


def _sheet(path: Path, data: bytes, notes: list[str]) -> str:
    """A workbook's largest sheet as CSV, as it can have a title and a header just as text can."""
    with _as(path, "a workbook"):
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    name = max(sheets, key=lambda name: sheets[name].ne("").to_numpy().sum())
    if len(sheets) > 1:
        notes.append(f"{path.name}: read {name!r}, the largest of its {len(sheets)} sheets.")
    # An exponent leaves no doubt that 1.234 is a fraction.
    cells = sheets[name].map(lambda v: f"{v:.16e}" if isinstance(v, float) else str(v))
    return cells.to_csv(header=False, index=False, lineterminator="\n")


def _arff(path: Path, text: str) -> Table:
    from scipy.io.arff import loadarff

    # SciPy knows single quotes only if the first row has some.
    text = re.sub(r"(?ims)^@data.*", lambda rows: re.sub(r"'([^'\n]*)'", r'"\1"', rows[0]), text)
    with _as(path, "ARFF", "Save it as CSV, as Weka and OpenML can."):
        frame = pd.DataFrame(loadarff(io.StringIO(text))[0])
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].str.decode("ascii").replace("?", None).astype("category")
    return from_frame(frame, str(path))


def _libsvm(path: Path, text: str, expected: Expected) -> Table:
    """The label, and `featureN` for each index. The file need not mention those that are all 0."""
    from sklearn.datasets import load_svmlight_file

    with _as(path, "LIBSVM", "Write each row as: label index:value …, with rising indices."):
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    known = [int(name[7:]) for name in expected.names if re.fullmatch(r"feature\d+", name)]
    first, end = min([X.indices.min(initial=1), *known]), max([X.shape[1] - 1, *known]) + 1
    if expected.square and not known:
        end = first + (math.isqrt(max(end - first - 1, len(expected.names) - 2)) + 1) ** 2
    if end > MAX_COLUMNS:
        raise PocketlineError(f"{path} has over {MAX_COLUMNS:,} columns. Number them without gaps.")
    require(16 * len(y) * end, f"{path}, with all its zeros,", "Use fewer rows or features.")
    X.resize(len(y), end)
    cells = {f"feature{k}": x for k, x in enumerate(X.T.toarray(order="C")) if k >= first}
    columns = [Column(name, pa.array(x), str(path)) for name, x in ({"label": y} | cells).items()]
    return Table(str(path), columns, header=True)
