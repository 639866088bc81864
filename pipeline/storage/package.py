"""Where Pocketline's own files are, and how they stood when Python first imported it."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def bundled(name: str) -> Path:
    """A file that a checkout has beside the package, and a wheel has inside it."""
    beside = PACKAGE.parent / name
    return beside if (PACKAGE.parent / "conf/model/pocket.yaml").is_file() else PACKAGE / name


def stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


AS_IMPORTED = {file: stamp(file) for file in PACKAGE.rglob("*.py") if file.is_file()}
