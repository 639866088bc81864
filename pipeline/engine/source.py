"""The features stage: a data set's features on disk, and what is known about them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.config.settings import Settings
from pipeline.datasets.dataset import Rows
from pipeline.engine import data
from pipeline.engine.context import Context
from pipeline.engine.data import StoredData
from pipeline.engine.returned import Returned
from pipeline.features.extraction import as_images
from pipeline.features.framing import Framing
from pipeline.storage import digests, folders, memory
from pipeline.storage.parallel import cached_property, row_by_row
from pipeline.tasks.extraction import Extraction
from pipeline.tasks.hypothesis import probe_of
from pipeline.tasks.sample import Splits
from pipeline.transforms.preparation import Preparation

_BLOCK = 8192
_OF_FEATURES = ("features",)
_MOST_WAITING = 2**28
"""Bytes of unsaved data sets, past which they are saved to make room for the next."""


@dataclass(frozen=True, eq=False)
class Source:
    folder: Path
    data: StoredData
    extraction: Extraction
    framing: Framing | None
    names: list[str]
    width: int
    item_size: int
    """The bytes of one feature."""
    input_size: int
    """The bytes of all the data set's rows."""
    class_sizes: list[int]
    """Training rows of each class, without copies. A real target has one entry."""
    held_out_rows: int
    probe: list[list[float]]
    returned: dict[tuple, Returned] = field(default_factory=dict)
    """Of the user's own features function, and of each own transform function on these features."""
    _read: dict[tuple[str, str], Rows] = field(default_factory=dict)

    @property
    def copies(self) -> int:
        return self.extraction.augment + 1

    @cached_property
    def extent(self) -> list[list[float]]:
        """The least and the greatest training value of the first two features."""
        plane = self.features("train").X[:, :2]
        return np.nan_to_num([np.fmin.reduce(plane), np.fmax.reduce(plane)]).T.tolist()

    def returned_digests(self, settings: Settings) -> list[str]:
        """Return the digests of what the user's functions give under these settings."""
        keys = [_OF_FEATURES, _transform_key(settings)]
        return [self.returned[key].digest for key in keys if key in self.returned]

    def size(self, copies: int) -> int:
        """The bytes of its inputs and its features, with the training rows this many times."""
        if not (self.data.schema.side or self.extraction.validation):
            return self.input_size  # a table's rows are its features
        rows = sum(self.class_sizes) * copies + self.held_out_rows
        return self.input_size + rows * self.width * self.item_size

    def features(self, split: str) -> Rows:
        """Plain features are not stored, as they would be the data set's rows over again."""
        if not self.extraction.is_plain:
            return self._once("features", split, lambda: data.read_rows(self.folder, split))
        return self._once("features", split, lambda: self._extracted(split))

    def inputs(self, split: str) -> Rows:
        """The "train" or "test" rows as they were before features were extracted."""
        rows = self._inputs(split)
        return rows if split == "test" else self.extraction.inputs(rows, split)

    def save(self, about: bytes) -> None:
        splits = () if self.extraction.is_plain else ("train", *self.extraction.held_out)
        files = {f"{split}.npz": data.as_arrays(self._extracted(split)) for split in splits}
        folders.write(self.folder, {"about.json": about, **files})
        self.release()

    def release(self) -> None:
        """Forget the rows that have been read."""
        self._read.clear()

    def _extracted(self, split: str) -> Rows:
        rows = self._inputs("test" if split == "test" else "train")
        return self.extraction.split(rows, self.data.schema, split)

    def _inputs(self, split: str) -> Rows:
        return self._once("inputs", split, lambda: self.data.rows(split))

    def _once(self, kind: str, split: str, read: Callable[[], Rows]) -> Rows:
        if (rows := self._read.get((kind, split))) is None:
            rows = self._read[kind, split] = read()
        return rows


class Sources:
    """The first two stages, each done once for however many of a command's runs.

    They give what a plan needs to know at once. The work and the writing wait for `save`.
    """

    def __init__(self, context: Context, force: bool) -> None:
        self._context, self._force = context, force
        self._unread = ("test.npz",) if context.until == "train" else ()
        self._unsaved: dict[Source, bytes] = {}
        self._waiting = 0
        self.data: dict[tuple[str, int], StoredData] = {}
        self.sources: dict[tuple, Source] = {}

    def download(self, settings: Settings) -> StoredData:
        key = settings.data.digest, _seed(settings)
        if key not in self.data:
            if self._waiting > _MOST_WAITING:
                self._save_data()
            stored = self.data[key] = data.download(
                settings.data, key[1], self._context, self._force, self._unread
            )
            if loaded := stored.unsaved:
                self._waiting += loaded.train.X.nbytes + loaded.test.X.nbytes
            for note in stored.notes:
                self._context.note(note)
        return self.data[key]

    def extract(self, settings: Settings) -> Source:
        stored, s = self.download(settings), settings
        key = (stored.folder.name, s.features.digest, bool(s.deskew), s.augment or 0, s.validation)
        if key not in self.sources:
            extraction = Extraction(s.features.part, *key[2:])
            name = digests.of(key, self._context.core.digest)
            returned = {}
            if s.features.target:
                blocks = _features_in_blocks(extraction, stored)
                returned[_OF_FEATURES] = self._returned(blocks, name)
                name = digests.of(name, returned[_OF_FEATURES].digest)
            folder = self._context.workspace.features(
                f"{folders.slug(s.data.name)}-{folders.slug(s.features.name)}-{name[:12]}"
            )
            self._context.claim([folder])
            if is_new := self._force or not folders.is_whole(folder, self._unread):
                if self._unread and not stored.unsaved:  # but making features reads them all
                    data.download(s.data, _seed(s), self._context, force=False).save()
                text = folders.as_json(_about(extraction, stored, s.features.name))
            else:
                text = (folder / "about.json").read_bytes()
            about = json.loads(text)
            about["framing"] = about["framing"] and Framing(**about["framing"])
            self.sources[key] = Source(folder, stored, extraction, returned=returned, **about)
            if is_new:
                self._unsaved[self.sources[key]] = text
        source = self.sources[key]
        is_own_function = s.transform.target and not s.transform.part.learns
        if is_own_function and _transform_key(s) not in source.returned:
            name = digests.of(source.folder.name, _transform_key(s))
            blocks = _transformed_in_blocks(source, s)
            source.returned[_transform_key(s)] = self._returned(blocks, name)
        return source

    def _returned(self, blocks: Iterator[np.ndarray], name: str) -> Returned:
        folder = self._context.workspace.features(f"returned-{name[:12]}")
        self._context.claim([folder])
        return Returned.of(blocks, folder)

    def save(self) -> None:
        """Extract and store whatever the disk lacks."""
        for source in [source for source in self._unsaved if not source.extraction.is_plain]:
            memory.require(
                source.size(source.copies),
                f"{sum(source.class_sizes) * source.copies:,} rows of {source.width:,} features",
                "Lower augment." if source.copies > 1 else "Choose fewer features.",
            )
        self._save_data()
        for source, about in self._unsaved.items():
            source.save(about)
        self._unsaved.clear()
        for source in self.sources.values():
            for returned in source.returned.values():
                returned.save()

    def _save_data(self) -> None:
        for stored in self.data.values():
            stored.save()
        self._waiting = 0


def splits_for(settings: Settings, source: Source, context: Context, seed: int) -> Splits:
    """The first seed's are on disk. Where the data follows the seed, the others' are drawn now."""
    if not settings.data_follows_seed or seed == settings.seed:
        return source.features
    drawn = data.load(settings.data, seed, context)

    @cache
    def split(name: str) -> Rows:
        rows = drawn.test if name == "test" else drawn.train
        return source.extraction.split(rows, drawn.schema, name)

    return split


def _transform_key(settings: Settings) -> tuple[str, bool]:
    return settings.transform.digest, settings.standardize


def _features_in_blocks(extraction: Extraction, stored: StoredData) -> Iterator[np.ndarray]:
    """Yield the features of every row, without distorted copies."""
    for split in ("train", "test"):
        X = stored.rows(split).X
        for first in range(0, len(X), _BLOCK):
            yield extraction.features.of(
                X[first : first + _BLOCK], stored.schema, extraction.deskew
            )


def _transformed_in_blocks(source: Source, settings: Settings) -> Iterator[np.ndarray]:
    """Yield what the transform makes of every row's features."""
    preparation = None
    gaps = source.data.schema.allows_gaps
    for X in _features_in_blocks(source.extraction, source.data):
        if preparation is None:
            transform = settings.transform.part
            preparation = Preparation.fit(
                X, np.zeros(len(X)), gaps, settings.standardize, transform, 0
            )
        for some in np.array_split(X, -(-len(X) // 512)):
            yield preparation.unchecked(some)


def _seed(settings: Settings) -> int:
    return settings.seeds[0] if settings.data_follows_seed else 0


def _about(extraction: Extraction, stored: StoredData, name: str) -> dict[str, object]:
    """It takes the features of only a few rows."""
    schema, everything, test = stored.schema, stored.rows("train"), stored.rows("test")
    train = extraction.inputs(everything, "train")

    def extract(X: np.ndarray) -> np.ndarray:
        return extraction.features.of(X, schema, deskew=False)

    row_by_row(extract, train.X, f"features={name}")
    few = extraction.features.of(train.X[:2], schema, extraction.deskew, extraction.augment)
    some = train.X[:: len(train.X) // 1000 + 1]
    sizes = (
        np.bincount(train.y, minlength=len(schema.classes)) if schema.classes else [len(train.y)]
    )
    return {
        "framing": asdict(Framing.measure(as_images(some, schema))) if schema.side else None,
        "names": extraction.features.names_for(schema),
        "width": few.shape[1],
        "item_size": few.itemsize,
        "input_size": everything.X.nbytes + test.X.nbytes,
        "class_sizes": [int(size) for size in sizes],
        "held_out_rows": len(test.y) + len(everything.y) - len(train.y),
        "probe": probe_of(train.X).tolist(),
    }
