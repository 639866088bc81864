"""The features stage: a data set's features on disk, and what is known about them."""

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.config.settings import Settings
from pipeline.datasets.dataset import Rows
from pipeline.engine import data
from pipeline.engine.context import Context
from pipeline.engine.data import StoredData
from pipeline.errors import PocketlineError
from pipeline.features.extraction import as_images
from pipeline.features.framing import Framing
from pipeline.storage import digests, folders
from pipeline.storage.parallel import row_by_row
from pipeline.tasks.extraction import Extraction
from pipeline.tasks.hypothesis import probe_of
from pipeline.tasks.sample import Splits

MAX_VALUES = 10**9
"""In any one matrix of features."""


@dataclass(frozen=True, eq=False)
class Source:
    folder: Path
    data: StoredData
    extraction: Extraction
    framing: Framing | None
    names: list[str]
    width: int
    extent: list[list[float]]
    """The least and the greatest training value of the first two features."""
    class_sizes: list[int]
    """Training rows of each class, without copies. A real target has one entry."""
    held_out_rows: int
    probe: list[list[float]]
    _read: dict[tuple[Path, str], Rows] = field(default_factory=dict)

    @property
    def copies(self) -> int:
        return self.extraction.augment + 1

    def features(self, split: str) -> Rows:
        return self._rows(self.folder, split)

    def inputs(self, split: str) -> Rows:
        """The "train" or "test" rows as they were before features were extracted."""
        rows = self._rows(self.data.folder, split)
        return rows if split == "test" else self.extraction.inputs(rows, split)

    def release(self) -> None:
        """Forget the rows that have been read."""
        self._read.clear()

    def _rows(self, folder: Path, split: str) -> Rows:
        if (rows := self._read.get((folder, split))) is None:
            rows = self._read[folder, split] = data.read_rows(folder, split)
        return rows


class Sources:
    """The first two stages, each done once for however many of a command's runs."""

    def __init__(self, context: Context, force: bool) -> None:
        self._context, self._force = context, force
        self._unread = ("test.npz",) if context.until == "train" else ()
        self.data: dict[tuple[str, int], StoredData] = {}
        self.sources: dict[tuple, Source] = {}

    def download(self, settings: Settings) -> StoredData:
        key = settings.data.digest, _seed(settings)
        if key not in self.data:
            self.data[key] = data.download(
                settings.data, key[1], self._context, self._force, self._unread
            )
            for note in self.data[key].notes:
                self._context.note(note)
        return self.data[key]

    def extract(self, settings: Settings) -> Source:
        stored, s = self.download(settings), settings
        key = (stored.folder.name, s.features.digest, bool(s.deskew), s.augment or 0, s.validation)
        if key not in self.sources:
            extraction = Extraction(s.features.part, *key[2:])
            name = digests.of(
                key, self._context.code_digest("engine.source", "features.extraction")
            )
            folder = self._context.workspace.features(
                f"{folders.slug(s.data.name)}-{folders.slug(s.features.name)}-{name[:12]}"
            )
            if self._force or not folders.is_whole(folder, self._unread):
                if self._unread:  # but making features reads them all
                    data.download(s.data, _seed(s), self._context, force=False)
                folders.write(folder, _files(extraction, stored, s.features.name))
            about = folders.read_json(folder / "about.json")
            about["framing"] = about["framing"] and Framing(**about["framing"])
            self.sources[key] = Source(folder, stored, extraction, **about)
        return self.sources[key]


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


def _seed(settings: Settings) -> int:
    return settings.seeds[0] if settings.data_follows_seed else 0


def _files(extraction: Extraction, stored: StoredData, name: str) -> folders.Files:
    schema, rows = stored.schema, {split: stored.rows(split) for split in ("train", "test")}
    train = extraction.inputs(rows["train"], "train")

    def extract(X: np.ndarray) -> np.ndarray:
        return extraction.features.of(X, schema, deskew=False)

    row_by_row(extract, train.X, f"features={name}")
    width = extract(train.X[:2]).shape[1]
    if (values := len(train.y) * (extraction.augment + 1) * width) > MAX_VALUES:
        raise PocketlineError(
            f"The training features would hold {values:,} values, and the limit is "
            f"{MAX_VALUES:,}. Lower augment, or choose fewer features."
        )
    splits = {
        split: extraction.split(rows["test" if split == "test" else "train"], schema, split)
        for split in ("train", *extraction.held_out)
    }
    plane, some = splits["train"].X[:, :2], train.X[:: len(train.X) // 1000 + 1]
    sizes = (
        np.bincount(train.y, minlength=len(schema.classes)) if schema.classes else [len(train.y)]
    )
    about = {
        "framing": asdict(Framing.measure(as_images(some, schema))) if schema.side else None,
        "names": extraction.features.names_for(schema),
        "width": width,
        "extent": np.nan_to_num([np.fmin.reduce(plane), np.fmax.reduce(plane)]).T.tolist(),
        "class_sizes": [int(size) for size in sizes],
        "held_out_rows": sum(len(splits[split].y) for split in extraction.held_out),
        "probe": probe_of(train.X).tolist(),
    }
    return {
        "about.json": folders.as_json(about),
        **{f"{s}.npz": vars(r) for s, r in splits.items()},
    }
