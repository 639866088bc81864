"""The download stage: get a data set, and store its rows."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pipeline.code.codebase import current_codebase
from pipeline.code.options import Options
from pipeline.components.component import Component
from pipeline.datasets.dataset import Dataset, Rows, Schema
from pipeline.datasets.loader import Loader
from pipeline.errors import PocketlineError, error_location, explain, stops_all_writing
from pipeline.stages.context import Context
from pipeline.storage import digests, folders
from pipeline.storage.arrays import Arrays, read_arrays

ABOUT = "about.json"


@dataclass(eq=False)
class StoredData:
    """A data set in the cache. Its rows are read only when they are asked for."""

    folder: Path
    about: Options
    unsaved: Dataset | None
    """Rows that have just been loaded wait here until the command is known to be able to run."""

    def __post_init__(self) -> None:
        self.schema = Schema(**self.about["schema"])
        self.digest: str = self.about["digest"]
        self.test_digest: str = self.about["test_digest"]
        """Runs can be compared where this is the same."""

    def rows(self, split: str) -> Rows:
        """Return the "train" or the "test" rows."""
        if self.unsaved:
            return self.unsaved.test if split == "test" else self.unsaved.train
        return read_rows(self.folder / f"{split}.npz")

    def save(self) -> None:
        """Write the rows to the cache, unless they came from there."""
        if self.unsaved:
            files: folders.Files = {
                "train.npz": rows_as_arrays(self.unsaved.train),
                "test.npz": rows_as_arrays(self.unsaved.test),
                ABOUT: folders.as_json(self.about),
            }
            folders.write(self.folder, files)
            self.unsaved = None


def download(
    data: Component[Loader],
    seed: int | None,
    context: Context,
    *,
    force: bool = False,
    unread: Collection[str] = (),
) -> StoredData:
    """Return the data set from the cache, or else load it.

    `seed` is given only for data that follows the run's seed. The files in `unread` are not opened,
    even to check them.
    """
    loaded = None if data.part.repeatable else load(data, seed, context)
    key = key_of_rows(loaded) if loaded else key_of_settings(data, seed)
    folder = context.workspace.dataset(f"{folders.slug(data.name)}-{key[:12]}")
    context.claim([folder])
    if not force and folders.is_whole(folder, unread):
        return StoredData(folder, folders.read_json(folder / ABOUT), unsaved=None)
    loaded = loaded or load(data, seed, context)
    as_read_back = json.loads(folders.as_json(_about(loaded)))
    return StoredData(folder, as_read_back, unsaved=loaded)


def load(data: Component[Loader], seed: int | None, context: Context) -> Dataset:
    """Call the data set's code."""
    options = {} if seed is None else {"seed": seed}
    try:
        return data.part.load(context.workspace.downloads, **options)
    except Exception as error:
        if isinstance(error, PocketlineError):
            for note in error.decided:
                context.note(note)
        if data.part.repeatable or stops_all_writing(error):
            raise
        raise PocketlineError(
            f"data={data.name}: {explain(error)}{error_location(error)}"
        ) from error


def key_of_settings(data: Component[Loader], seed: int | None) -> str:
    """Return the cache's key for built-in data, which its options, files and code determine."""
    return digests.of(data.digest, seed, current_codebase().builtin.core.digest)


def key_of_rows(loaded: Dataset) -> str:
    """Return the cache's key for a user's data function, which may have read anything."""
    return digests.of(_about(loaded))


def rows_as_arrays(rows: Rows) -> Arrays:
    """Return the arrays to store. If X is nearly all zeros, as LIBSVM's is, they are left out."""
    if 20 * np.count_nonzero(rows.X) > rows.X.size:
        return {"X": rows.X, "y": rows.y}
    places = np.flatnonzero(rows.X)
    shape = np.array(rows.X.shape)
    return {"shape": shape, "places": places, "values": rows.X.flat[places], "y": rows.y}


def read_rows(file: Path) -> Rows:
    """Return the rows that `rows_as_arrays` stored."""
    arrays = read_arrays(file)
    if "X" in arrays:
        return Rows(arrays["X"], arrays["y"])
    X = np.zeros(arrays["shape"], arrays["values"].dtype)
    X.flat[arrays["places"]] = arrays["values"]
    return Rows(X, arrays["y"])


def _about(data: Dataset) -> dict[str, object]:
    """Return the contents of `about.json`."""
    of_train = _checksums(data.train)
    of_test = _checksums(data.test)
    schema = asdict(data.schema)
    # The same rows are the same data, in whichever way their file was written.
    meaning = {key: value for key, value in schema.items() if key != "reading"}
    return {
        "digest": digests.of(meaning, of_train + of_test),
        "test_digest": digests.of(data.schema.classes, of_test),
        "schema": schema,
        "notes": data.notes,
    }


def _checksums(rows: Rows) -> list[str]:
    arrays = [np.ascontiguousarray(array) for array in (rows.X, rows.y)]
    return [hashlib.sha256(array.data).hexdigest() for array in arrays]
