"""Folders that are either whole or not there.

A manifest of checksums is written last. Whatever a crash, a full disk or an edit leaves behind
does not match it, and is made again.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pipeline.storage import digests
from pipeline.storage.arrays import Arrays

MANIFEST = "manifest.json"
EXTRAS = "extras.json"
"""Records what has been added to a finished run, such as pictures."""
EXTRAS_MANIFEST = "extras.manifest.json"
"""The manifest of those additions."""
FOR_RUNS = "serves.json"
"""In a folder that the train stage saved, it names the folders of the runs that this is for."""

Content = bytes | Iterator[bytes] | Arrays
"""A file's bytes, at once or in pieces; or the arrays of an .npz file."""
Files = Mapping[str, Content]

_SECONDS_BETWEEN_RETRIES = (0.01, 0.1, 0.3, 0.6)


def write(folder: Path, files: Files, manifest: str = MANIFEST) -> None:
    """Write the files into the folder, and then their manifest.

    A folder can hold several sets of files, each under a manifest of its own.
    """
    for name, content in files.items():
        with replacing(folder / name) as file:
            if isinstance(content, bytes):
                file.write(content)
            elif isinstance(content, Iterator):
                file.writelines(content)
            else:
                np.savez(file, allow_pickle=False, **content)
    checksums = {name: digests.of_file(folder / name) for name in files}
    with replacing(folder / manifest) as file:
        file.write(as_json(checksums))


def contents(folder: Path, manifest: str = MANIFEST) -> list[str]:
    """Return the names of the files that were written, the manifest last.

    Whatever else lies in the folder is not ours.
    """
    return [*read_json(folder / manifest), manifest]


def is_whole(folder: Path, unread: Collection[str] = (), manifest: str = MANIFEST) -> bool:
    """Return whether every file is as it was written. Those in `unread` are not opened."""
    try:
        for name, checksum in read_json(folder / manifest).items():
            if name not in unread and digests.of_file(folder / name) != checksum:
                return False
    except (FileNotFoundError, ValueError, AttributeError):  # a file is missing, or no manifest
        return False
    return True


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file for writing, which takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        _rename_with_retries(draft, path)
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def _rename_with_retries(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, and try again for a second if that is refused.

    Windows replaces no file that is open, if only for a virus scan or another command's read.
    """
    for seconds in _SECONDS_BETWEEN_RETRIES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(seconds)
    draft.replace(path)


def slug(text: str) -> str:
    """Return the text as a part of a file name that is safe on every system."""
    safe = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")
    return safe[:40] if safe else "run"


def as_json(value: object) -> bytes:
    """Return the bytes of a JSON file that holds this value."""
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def read_json(path: Path) -> Any:
    """Return the value that a JSON file holds."""
    return json.loads(path.read_bytes())
