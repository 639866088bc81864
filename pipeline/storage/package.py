"""Where Pocketline's own files are, and how they stood when Python first imported it."""

from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).parents[1]


class FileStamp(NamedTuple):
    """Enough to tell that a file has been edited, without reading it."""

    modified_ns: int
    size: int


def bundled(name: str) -> Path:
    """Return a file or folder, such as conf/, that is shipped with Pocketline.

    A checkout has it beside the package, and a wheel has it inside.
    """
    is_checkout = (PACKAGE.parent / "conf/model/pocket.yaml").is_file()
    return PACKAGE.parent / name if is_checkout else PACKAGE / name


def stamp(file: Path) -> FileStamp:
    """Return the file's time of modification and its size."""
    status = file.stat()
    return FileStamp(status.st_mtime_ns, status.st_size)


AS_IMPORTED = {file: stamp(file) for file in PACKAGE.rglob("*.py") if file.is_file()}
"""The stamp of each source file at import. After an edit, the code in memory is not the file's."""
