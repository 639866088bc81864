"""The download stage: get a data set, and store its rows."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pipeline.config.components import Component
from pipeline.datasets.contract import Loader
from pipeline.datasets.dataset import Dataset, Rows, Schema
from pipeline.engine.context import Context
from pipeline.errors import PocketlineError, explain, stops_all_writing, whereabouts
from pipeline.storage import digests, folders


@dataclass(eq=False)
class StoredData:
    folder: Path
    digest: str
    test_digest: str
    """Runs can be compared where this is the same."""
    recipe: str
    """All but the seed that its rows follow from, as far as that is known."""
    schema: Schema
    notes: list[str]
    unsaved: Dataset | None
    """Its rows wait here until the command is known to be one that can run."""

    def rows(self, split: str) -> Rows:
        return getattr(self.unsaved, split) if self.unsaved else read_rows(self.folder, split)

    def save(self) -> None:
        if loaded := self.unsaved:
            about = {key: getattr(self, key) for key in ("digest", "test_digest", "notes")}
            files = {"about.json": folders.as_json(about | {"schema": asdict(self.schema)})}
            splits = {"train.npz": as_arrays(loaded.train), "test.npz": as_arrays(loaded.test)}
            folders.write(self.folder, {**splits, **files})
            self.unsaved = None


def as_arrays(rows: Rows) -> folders.Arrays:
    """Of rows that are nearly all zeros, as LIBSVM's are, only the rest is kept."""
    if 20 * np.count_nonzero(rows.X) > rows.X.size:
        return vars(rows)
    places = np.flatnonzero(rows.X)
    shape = np.array(rows.X.shape)
    return {"shape": shape, "places": places, "values": rows.X.flat[places], "y": rows.y}


def read_rows(folder: Path, split: str) -> Rows:
    arrays = folders.read_arrays(folder / f"{split}.npz")
    if "X" in arrays:
        return Rows(**arrays)
    X = np.zeros(arrays["shape"], arrays["values"].dtype)
    X.flat[arrays["places"]] = arrays["values"]
    return Rows(X, arrays["y"])


def load(data: Component[Loader], seed: int, context: Context) -> Dataset:
    """`seed` serves only data whose own seed is null."""
    given = {"seed": seed} if data.options.get("seed", 0) is None else {}
    try:
        return data.part.load(context.workspace.downloads, **given)
    except Exception as error:
        for note in error.decided if isinstance(error, PocketlineError) else ():
            context.note(note)
        if data.part.repeatable or stops_all_writing(error):
            raise
        raise PocketlineError(f"data={data.name}: {explain(error)}{whereabouts(error)}") from error


def key_of(data: Component[Loader], seed: int, context: Context) -> tuple[str, Dataset | None]:
    """A name for all that the rows depend on; and the rows, if it took them to tell."""
    if not data.part.repeatable:
        loaded = load(data, seed, context)
        return digests.of(_about(loaded)), loaded
    return digests.of(data.digest, seed, _contents(data, context), context.core.digest), None


def _contents(data: Component[Loader], context: Context) -> list[str]:
    return [digests.of_file(context.workspace.locate(file)) for file in data.files.values()]


def download(
    data: Component[Loader], seed: int, context: Context, force: bool, unread: tuple[str, ...] = ()
) -> StoredData:
    key, loaded = key_of(data, seed, context)
    folder = context.workspace.dataset(f"{folders.slug(data.name)}-{key[:12]}")
    context.claim([folder])
    if force or not folders.is_whole(folder, unread):
        loaded = loaded or load(data, seed, context)
        about = json.loads(folders.as_json(_about(loaded)))  # just as it will be read back
    else:
        loaded, about = None, folders.read_json(folder / "about.json")
    follows = data.options.get("seed", 0) is None
    recipe = digests.of(data.digest, _contents(data, context))[:12] if follows else ""
    about["schema"] = Schema(**about["schema"])
    return StoredData(folder, recipe=recipe, unsaved=loaded, **about)


def _about(data: Dataset) -> dict[str, object]:
    arrays = [np.ascontiguousarray(a) for rows in (data.train, data.test) for a in (rows.X, rows.y)]
    sums, schema = [hashlib.sha256(array.data).hexdigest() for array in arrays], asdict(data.schema)
    return {
        "digest": digests.of({k: v for k, v in schema.items() if k != "reading"}, sums),
        "test_digest": digests.of(data.schema.classes, sums[2:]),
        "schema": schema,
        "notes": data.notes,
    }
