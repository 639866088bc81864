"""`predict --save-seen`: what a model was given, as pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import as_images
from pipeline.storage import folders

_MOST_COLUMNS = 10
_MOST_IMAGES = 100
_ZOOM = 8


def save_seen(
    folder: Path, inputs: Sequence[Path], batches: Sequence[np.ndarray], schema: Schema
) -> None:
    """Write `NAME.seen.png` for each input file, from its batch of rows."""
    if not schema.side:
        raise PocketlineError("This run was not trained on images. Leave out --save-seen.")
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise PocketlineError(f"{folder} is not a folder. Give --save-seen a folder to write in.")
    protected = {_identity(path) for path in inputs}
    for source, X in zip(inputs, batches, strict=True):
        path = _free_path(folder, source.stem, protected)
        with folders.replacing(path) as file:
            _contact_sheet(as_images(X[:_MOST_IMAGES], schema)).save(file, "PNG")
        protected.add(_identity(path))


def _free_path(folder: Path, stem: str, protected: set[tuple[int, int]]) -> Path:
    """Return the path to write to, with a number if it would be an input or was just written."""
    path = folder / f"{stem}.seen.png"
    number = 1
    while path.exists() and _identity(path) in protected:
        number += 1
        path = folder / f"{stem}-{number}.seen.png"
    return path


def _identity(path: Path) -> tuple[int, int]:
    """Return what is the same for a file under any spelling of its path, and through links."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _contact_sheet(images: np.ndarray) -> Image.Image:
    """Return the images enlarged, dark on white, in reading order."""
    columns = min(len(images), _MOST_COLUMNS)
    side = images.shape[1]
    blanks = -len(images) % columns
    padded = np.pad(images, ((0, blanks), (0, 0), (0, 0)), constant_values=-1)
    grid = padded.reshape(-1, columns, side, side).swapaxes(1, 2).reshape(-1, columns * side)
    grey = (127.5 * (1 - grid.clip(-1, 1))).round().astype(np.uint8)
    return Image.fromarray(grey.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1))
