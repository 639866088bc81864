"""Digests: short names that are equal for equal contents."""

import hashlib
import json
from pathlib import Path


def of(*parts: object) -> str:
    """Return 32 hex digits for values that JSON can hold. The order of a dict does not count."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def of_file(path: Path) -> str:
    """Return the SHA-256 checksum of a file, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
