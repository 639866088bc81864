"""From a file, compressed or not, to its lines."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from pipeline.datasets.table.limits import LIMITS, check
from pipeline.errors import PocketlineError

DAMAGED = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file, without their ends."""
    data = io.BytesIO()
    with path.open("rb") as file:
        try:
            with _unpacked(file, path) as stream:
                while block := stream.read(2**22):
                    data.write(block)
                    check("bytes", data.tell(), f"{path}, once unpacked")
        except DAMAGED as error:
            raise PocketlineError(
                f"{path} cannot be unpacked ({error}). Copy or compress it again."
            ) from error
    data.seek(0)
    remedy = "Save it as CSV in UTF-8 (in a spreadsheet: 'CSV UTF-8')."
    try:
        text = io.TextIOWrapper(data, encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PocketlineError(f"{path}, line {line}: not UTF-8 text. {remedy}") from error
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise PocketlineError(f"{path}, line {line}: a NUL character is not text. {remedy}")
    # Counting takes time, so it is left out where the text is too short to pass a limit.
    if len(text) > LIMITS["lines"]:
        check("lines", text.count("\n"), str(path))
    if len(text) > LIMITS["cells"]:
        check("cells", max(map(text.count, ",;\t ")), str(path))
    lines = text.split("\n")
    check("characters in one line", max(map(len, lines)), str(path), "Put each row on a line.")
    return lines


def _unpacked(file: IO[bytes], path: Path) -> IO[bytes] | io.BufferedIOBase:
    # The first bytes decide, since browsers unpack downloads and keep their names.
    magic = file.read(8)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if re.match(rb"BZh\d1AY", magic):
        return bz2.BZ2File(file)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(file)
    if not magic.startswith(b"PK\x03\x04"):
        return file
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", n)]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise PocketlineError(f"{path} is a workbook. Save the sheet as 'CSV UTF-8'.")
    if len(names) != 1:
        raise PocketlineError(f"{path} holds {len(names)} files. Unpack it and name one of them.")
    # zipfile bounds what one read expands to for these two methods only.
    if archive.getinfo(names[0]).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PocketlineError(f"{path} is not compressed with Deflate. Unpack it first.")
    return archive.open(names[0])
