"""Read a file's bytes, and decompress them if they are compressed."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pipeline.errors import PocketlineError
from pipeline.system.memory import require

MAX_BYTES = 2**30
ZIP_SIGNATURE = b"PK\3\4"

_DECOMPRESSORS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
"""The module for each pattern of first bytes."""
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
"""A zip file with one of these in it is a workbook of Excel's or LibreOffice's."""
_FOLDER_OR_MACOS_FILE = re.compile(r"/$|^__MACOSX|DS_Store$")


def read_unpacked(path: Path) -> bytes:
    """Return the file's content, decompressed.

    Its first bytes decide, and not its name, since browsers unpack downloads and keep their names.
    """
    content = io.BytesIO()
    with reading_as(path, "an archive", "Copy or compress it again."), path.open("rb") as file:
        first_bytes = file.peek(8)
        stream: IO[bytes] = file
        if first_bytes.startswith(ZIP_SIGNATURE):
            stream = _open_zip(path, file)
        for signature, module in _DECOMPRESSORS.items():
            if re.match(signature, first_bytes):
                stream = module.open(file)
        for block in iter(lambda: stream.read(2**22), b""):
            content.write(block)
            _require_within_limit(path, content.tell())
    _require_memory(path, content.tell())
    return content.getvalue()


@contextmanager
def reading_as(path: Path, kind: str, remedy: str = "Save it again, or as CSV.") -> Iterator[None]:
    """Turn a library's failure to read the file into a message with the `remedy`."""
    try:
        yield
    except (PocketlineError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has its own
        raise PocketlineError(f"{path} cannot be read as {kind} ({error}). {remedy}") from error


def _open_zip(path: Path, file: IO[bytes]) -> IO[bytes]:
    """Return the one file in a zip archive. A workbook is returned whole."""
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not _FOLDER_OR_MACOS_FILE.search(name)]
    if len(names) != 1 and _WORKBOOK_MEMBERS.isdisjoint(names):
        raise PocketlineError(f"{path} holds {len(names)} files. Unpack it, and name one.")
    unpacked_size = sum(member.file_size for member in archive.infolist())
    _require_within_limit(path, unpacked_size)
    _require_memory(path, unpacked_size)
    if len(names) == 1:
        return archive.open(names[0])
    file.seek(0)
    return file


def _require_within_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise PocketlineError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Use a part of it.")


def _require_memory(path: Path, size: int) -> None:
    require(8 * size, f"Reading {path}", "Use a part of its rows.")
