"""Short names for contents: equal contents, equal name."""

import hashlib
import json
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def of_code(*places: str) -> str:
    """The source under these files and folders of the package, whatever its line endings."""
    roots = [PACKAGE / place for place in places]
    files = [file for root in roots for file in (root.rglob("*.py") if root.is_dir() else [root])]
    return of({f.relative_to(PACKAGE).as_posix(): f.read_text(encoding="utf-8") for f in files})
