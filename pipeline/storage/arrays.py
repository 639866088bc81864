"""Named arrays, as an .npz file holds them, and ways to put several sets of them in one file."""

from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]

_SHAPES = "shapes:"


def read_arrays(path: Path) -> Arrays:
    """Return all the arrays of an .npz file."""
    with np.load(path) as archive:
        return dict(archive)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays under the names `prefix/NAME`. `unprefixed` takes them out again."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays named `prefix/NAME`, by NAME. The prefix "" gives those without one."""
    found = {}
    for full_name, array in arrays.items():
        own_prefix, _, name = full_name.rpartition("/")
        if own_prefix == prefix:
            found[name] = array
    return found


def pack(records: list[Arrays]) -> Arrays:
    """Join records that have the same names into two arrays a name: the values and the shapes.

    Each array in a file has a fixed cost, which would add up over thousands of seeds.
    """
    packed = {}
    for name in records[0]:
        packed[name] = np.concatenate([record[name].ravel() for record in records])
        packed[_SHAPES + name] = np.array([record[name].shape for record in records], int)
    return packed


def unpack(packed: Arrays) -> list[Arrays]:
    """Return the records that `pack` joined."""
    names = [name for name in packed if not name.startswith(_SHAPES)]
    columns = [_split(packed[name], packed[_SHAPES + name]) for name in names]
    return [dict(zip(names, record, strict=True)) for record in zip(*columns, strict=True)]


def _split(values: np.ndarray, shapes: np.ndarray) -> list[np.ndarray]:
    """Cut a flat array into arrays of these shapes."""
    ends = shapes.prod(axis=1).cumsum()
    pieces = np.split(values, ends[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
