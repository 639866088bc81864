"""What a model was given, as pictures."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import as_images
from pipeline.storage import folders

_ACROSS = 10
_ZOOM = 8


def save_seen(
    folder: Path, inputs: Sequence[Path], batches: Sequence[np.ndarray], schema: Schema
) -> None:
    """`NAME.seen.png` for each input, with a number if that is an input's name or is taken."""
    if not schema.side:
        raise PocketlineError("This run was not trained on images. Leave out --save-seen.")
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise PocketlineError(f"{folder} is not a folder. Give --save-seen a folder to write in.")
    taken = set(map(_identity, inputs))
    for source, X in zip(inputs, batches, strict=True):
        names = (folder / f"{source.stem}{f'-{k}' * (k > 1)}.seen.png" for k in count(1))
        path = next(name for name in names if not name.exists() or _identity(name) not in taken)
        with folders.replacing(path) as file:
            _sheet(as_images(X[: _ACROSS**2], schema)).save(file, "PNG")
        taken.add(_identity(path))


def _identity(path: Path) -> tuple[int, int]:
    """The same under any spelling of the path, and through links."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _sheet(images: np.ndarray) -> Image.Image:
    """Dark on white, in reading order."""
    across, side = min(len(images), _ACROSS), images.shape[1]
    whole = np.pad(images, ((0, -len(images) % across), (0, 0), (0, 0)), constant_values=-1)
    grid = whole.reshape(-1, across, side, side).swapaxes(1, 2).reshape(-1, across * side)
    grey = (127.5 * (1 - grid.clip(-1, 1))).round().astype(np.uint8)
    return Image.fromarray(grey.repeat(_ZOOM, 0).repeat(_ZOOM, 1))
