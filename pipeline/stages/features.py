"""The features stage: extract the features of each split of a data set, and store them."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from pipeline.code.options import Options
from pipeline.config.spec import ExtractionSpec
from pipeline.datasets.dataset import Rows, Schema, hold_out
from pipeline.features.extraction import as_images
from pipeline.features.framing import Framing
from pipeline.models.probe import probe_rows
from pipeline.stages.download import ABOUT, StoredData, read_rows, rows_as_arrays
from pipeline.storage import folders
from pipeline.system import memory
from pipeline.system.blocks import require_independent_rows
from pipeline.system.caching import cached_property


def split_names(spec: ExtractionSpec) -> tuple[str, ...]:
    """Return the names of the splits that a data set has under these settings."""
    return ("train", "test", "validation") if spec.validation else ("train", "test")


def copies(spec: ExtractionSpec) -> int:
    """Return how often the training rows stand: the originals, and then each distortion of them."""
    return 1 + (spec.augment or 0)


def inputs_of_split(spec: ExtractionSpec, rows: Rows, split: str) -> Rows:
    """Return a split's part of `rows`, which are the data set's test rows or its training rows."""
    if split == "test" or not spec.validation:
        return rows
    # The same rows for every seed and setting, so that E_val compares like with like.
    is_held_out = hold_out(rows.y, spec.validation, seed=0)
    return rows[is_held_out if split == "validation" else ~is_held_out]


def extract(spec: ExtractionSpec, inputs: Rows, schema: Schema, split: str) -> Rows:
    """Return the features of a split's inputs. The training split gets its distorted copies."""
    features = spec.features.part
    originals = features.of(inputs.X, schema, bool(spec.deskew))
    if split != "train" or not spec.augment:
        return Rows(originals, inputs.y)
    X = np.empty((copies(spec), *originals.shape), originals.dtype)
    X[0] = originals
    for copy in range(1, len(X)):
        X[copy] = features.of(inputs.X, schema, bool(spec.deskew), copy)
    return Rows(X.reshape(-1, X.shape[2]), np.tile(inputs.y, len(X)))


@dataclass(frozen=True)
class FeatureFacts:
    """What a plan needs to know of some features. It takes only a few rows to find out."""

    names: list[str]
    width: int
    bytes_per_value: int
    input_bytes: int
    """The size of all the data set's rows."""
    class_sizes: list[int]
    """The training rows of each class, without copies. A real target has one entry."""
    held_out_rows: int
    framing: Options | None
    """The fields of the training images' `Framing`."""
    probe: list[list[float]]


@dataclass(eq=False)
class FeatureSet:
    """The features of a data set under one `ExtractionSpec`."""

    spec: ExtractionSpec
    data: StoredData
    folder: Path
    facts: FeatureFacts
    is_saved: bool
    _features: dict[str, Rows] = field(default_factory=dict)
    _inputs: dict[str, Rows] = field(default_factory=dict)

    @classmethod
    def open(
        cls, spec: ExtractionSpec, data: StoredData, folder: Path, unread: Collection[str]
    ) -> "FeatureSet | None":
        """Return the features from the cache, or None if it lacks them."""
        if spec.features.target or not folders.is_whole(folder, unread):
            return None
        return cls(spec, data, folder, FeatureFacts(**folders.read_json(folder / ABOUT)), True)

    @classmethod
    def new(cls, spec: ExtractionSpec, data: StoredData, folder: Path) -> "FeatureSet":
        """Return features that are extracted when they are first asked for, or saved."""
        as_read_back = json.loads(folders.as_json(asdict(_find_facts(spec, data))))
        return cls(spec, data, folder, FeatureFacts(**as_read_back), is_saved=False)

    def rows(self, split: str) -> Rows:
        """Return the features of the "train", "test" or "validation" split."""
        rows = self._features.get(split)
        if rows is None:
            if self.is_saved and self._is_worth_storing:
                rows = read_rows(self.folder / f"{split}.npz")
            else:
                rows = self._extract(split)
            self._features[split] = rows
        return rows

    def inputs(self, split: str) -> Rows:
        """Return a split's rows as they were before features were extracted."""
        origin = "test" if split == "test" else "train"
        rows = self._inputs.get(origin)
        if rows is None:
            rows = self.data.rows(origin)
            self._inputs[origin] = rows
        return inputs_of_split(self.spec, rows, split)

    @property
    def framing(self) -> Framing | None:
        return Framing(**self.facts.framing) if self.facts.framing else None

    @cached_property
    def extent(self) -> list[list[float]]:
        """The least and the greatest training value of each of the first two features."""
        plane = self.rows("train").X[:, :2]
        return np.nan_to_num([np.fmin.reduce(plane), np.fmax.reduce(plane)]).T.tolist()

    @property
    def training_rows(self) -> int:
        """The number of training rows of all classes, with their copies."""
        return sum(self.facts.class_sizes) * copies(self.spec)

    @property
    def bytes(self) -> int:
        """The size of the features of all its splits."""
        rows = self.training_rows + self.facts.held_out_rows
        return rows * self.facts.width * self.facts.bytes_per_value

    def require_memory(self) -> None:
        """Refuse to extract features that cannot fit."""
        if not self.is_saved and not self._keeps_rows:
            what = f"{self.training_rows:,} rows of {self.facts.width:,} features"
            remedy = "Lower augment." if self.spec.augment else "Choose fewer features."
            memory.require(self.facts.input_bytes + self.bytes, what, remedy)

    def save(self) -> None:
        """Extract the features and write them to the cache, unless they came from there."""
        if self.is_saved:
            return
        files: dict[str, folders.Content] = {ABOUT: folders.as_json(asdict(self.facts))}
        if self._is_worth_storing:
            for split in split_names(self.spec):
                files[f"{split}.npz"] = rows_as_arrays(self.rows(split))
            self.release()
        folders.write(self.folder, files)
        self.is_saved = True

    def release(self) -> None:
        """Free the rows that are in memory."""
        self._features.clear()
        self._inputs.clear()

    @property
    def _keeps_rows(self) -> bool:
        """Whether the features are the rows themselves, or their pixels on another scale."""
        return self.spec.features.part.keeps_columns and not (self.spec.deskew or self.spec.augment)

    @property
    def _is_worth_storing(self) -> bool:
        """Not the rows over again; and not a user's features, which each command extracts anew."""
        return not self._keeps_rows and not self.spec.features.target

    def _extract(self, split: str) -> Rows:
        return extract(self.spec, self.inputs(split), self.data.schema, split)


def _find_facts(spec: ExtractionSpec, data: StoredData) -> FeatureFacts:
    schema = data.schema
    features = spec.features.part
    with_validation = data.rows("train")
    train = inputs_of_split(spec, with_validation, "train")
    test = data.rows("test")

    require_independent_rows(
        lambda X: features.of(X, schema, False), train.X, f"features={spec.features.name}"
    )
    two_rows = features.of(train.X[:2], schema, bool(spec.deskew), spec.augment or 0)
    framing = None
    if schema.side:
        about_a_thousand = train.X[:: len(train.X) // 1000 + 1]
        framing = asdict(Framing.measure(as_images(about_a_thousand, schema)))
    class_sizes = [len(train.y)]
    if schema.classes:
        class_sizes = np.bincount(train.y, minlength=len(schema.classes)).tolist()
    return FeatureFacts(
        names=features.names_for(schema),
        width=two_rows.shape[1],
        bytes_per_value=two_rows.itemsize,
        input_bytes=with_validation.X.nbytes + test.X.nbytes,
        class_sizes=class_sizes,
        held_out_rows=len(test.y) + len(with_validation.y) - len(train.y),
        framing=framing,
        probe=probe_rows(train.X).tolist(),
    )
