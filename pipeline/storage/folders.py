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

from pipeline.storage.digests import of_file

MANIFEST = "manifest.json"
EXTRAS, EXTRAS_MANIFEST = "extras.json", "extras.manifest.json"
"""Of the files that can be added to a finished run."""
SERVES = "serves.json"
"""Of what the train stage saved: the folders of the runs that it is for."""
Arrays = dict[str, np.ndarray]
Content = bytes | Iterator[bytes] | Arrays
Files = Mapping[str, Content]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        _move(draft, path)
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def _move(draft: Path, path: Path) -> None:
    """Windows replaces no file that is open, if only for a virus scan or another command's read."""
    for pause in (0.01, 0.1, 0.3, 0.6):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def write(folder: Path, files: Files, manifest: str = MANIFEST) -> None:
    """A folder can hold several sets of files, each under a manifest of its own."""
    for name, content in files.items():
        with replacing(folder / name) as file:
            if isinstance(content, bytes):
                file.write(content)
            elif isinstance(content, Iterator):
                file.writelines(content)
            else:
                np.savez(file, allow_pickle=False, **content)
    with replacing(folder / manifest) as file:
        file.write(as_json({name: of_file(folder / name) for name in files}))


def contents(folder: Path, manifest: str = MANIFEST) -> list[str]:
    """The files that were written, the manifest last. Whatever else lies there is not ours."""
    return [*read_json(folder / manifest), manifest]


def is_whole(folder: Path, unread: Collection[str] = (), manifest: str = MANIFEST) -> bool:
    """Whether every file is as it was written. Those in `unread` are not opened."""
    try:
        sums = read_json(folder / manifest)
        return all(of_file(folder / n) == sha for n, sha in sums.items() if n not in unread)
    except (FileNotFoundError, ValueError, AttributeError):
        return False


def slug(text: str) -> str:
    """A part of a file name that is safe on every system, whatever `text` holds."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "run"


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_arrays(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{key}": array for key, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that were `prefixed` so. With no prefix, those that were not."""
    named = ((key.rpartition("/"), array) for key, array in arrays.items())
    return {key: array for (start, _, key), array in named if start == prefix}


def pack(records: list[Arrays]) -> Arrays:
    """Many records with the same keys as a few arrays, as each array in a file has a fixed cost."""
    packed = {}
    for key in records[0]:
        packed[key] = np.concatenate([record[key].ravel() for record in records])
        packed[f"shapes:{key}"] = np.array([record[key].shape for record in records], int)
    return packed


def unpack(packed: Arrays) -> list[Arrays]:
    columns = {}
    for key in [key for key in packed if not key.startswith("shapes:")]:
        shapes = packed[f"shapes:{key}"]
        pieces = np.split(packed[key], shapes.prod(axis=1).cumsum()[:-1])
        columns[key] = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
