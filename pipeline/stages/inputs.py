"""The data sets and features of one command: each is made once, however many runs use it."""

from collections.abc import Iterator

import numpy as np

from pipeline.code.codebase import current_codebase
from pipeline.components.component import Component
from pipeline.config.spec import RunSpec
from pipeline.datasets.loader import Loader
from pipeline.stages.checksums import Checksums
from pipeline.stages.context import Context
from pipeline.stages.download import StoredData, download
from pipeline.stages.features import FeatureSet, split_names
from pipeline.stages.sample import fit_preparation
from pipeline.storage import digests, folders
from pipeline.system.blocks import row_slices

_MOST_UNSAVED_BYTES = 2**28
"""Past this, the data sets that are waiting in memory are saved to make room for the next."""


class Inputs:
    """Gives a plan what it needs to know at once. The extracting and the writing wait for `save`.

    So a command that is refused, or a dry run, leaves nothing on disk.
    """

    def __init__(self, context: Context, force: bool = False) -> None:
        self.context = context
        self.data_sets: dict[tuple[str, int | None], StoredData] = {}
        self.feature_sets: dict[tuple[str, ...], FeatureSet] = {}
        self.checksums: dict[tuple[str, ...], Checksums] = {}
        self._force = force
        # The train stage does not open the test set, even to check that it is whole.
        self._unread = ("test.npz",) if context.until == "train" else ()

    def data(self, data: Component[Loader], seed: int | None) -> StoredData:
        """Return a data set. `seed` is given only for data that follows the run's seed."""
        key = (data.digest, seed)
        if key not in self.data_sets:
            if self._unsaved_bytes() > _MOST_UNSAVED_BYTES:
                self.save_data()
            stored = download(data, seed, self.context, force=self._force, unread=self._unread)
            for note in stored.about["notes"]:
                self.context.note(note)
            self.data_sets[key] = stored
        return self.data_sets[key]

    def features(self, spec: RunSpec) -> FeatureSet:
        """Return the features that a run uses."""
        key = spec.key(through="extraction")
        if key not in self.feature_sets:
            self.feature_sets[key] = self._open_features(spec)
        return self.feature_sets[key]

    def function_digests(self, spec: RunSpec) -> list[str]:
        """Return digests of what the user's own features and transform functions return."""
        found = []
        if spec.extraction.features.target:
            key = spec.key(through="extraction")
            found.append(self._checksums_of(key, spec, self._features_in_blocks(spec)))
        transform = spec.sample.transform
        if transform.target and not transform.part.learns:
            on_all_rows = spec.with_values(task="ovo", pair=None, train_size=None)
            key = on_all_rows.key(through="sample")
            found.append(self._checksums_of(key, spec, self._prepared_in_blocks(spec)))
        return [checksums.digest for checksums in found]

    def save(self) -> None:
        """Extract and store whatever the cache lacks."""
        for features in self.feature_sets.values():
            features.require_memory()
        self.save_data()
        for features in self.feature_sets.values():
            features.save()
        for checksums in self.checksums.values():
            checksums.save()

    def _open_features(self, spec: RunSpec) -> FeatureSet:
        data = self.data(spec.data, spec.data_seed)
        core = current_codebase().builtin.core
        digest = digests.of(data.folder.name, spec.extraction.digest, core.digest)
        words = [folders.slug(spec.data.name), folders.slug(spec.extraction.features.name)]
        folder = self.context.workspace.features("-".join([*words, digest[:12]]))
        self.context.claim([folder])
        if not self._force:
            cached = FeatureSet.open(spec.extraction, data, folder, self._unread)
            if cached:
                return cached
        if self._unread and not data.unsaved:
            # Extracting reads the test rows too, so they must be checked after all.
            download(spec.data, spec.data_seed, self.context).save()
        return FeatureSet.new(spec.extraction, data, folder)

    def _checksums_of(
        self, key: tuple[str, ...], spec: RunSpec, blocks: Iterator[np.ndarray]
    ) -> Checksums:
        if key not in self.checksums:
            features = self.features(spec)
            for other in self.feature_sets.values():
                if other is not features:
                    other.release()
            features.require_memory()
            digest = digests.of(features.folder.name, key[1:])
            folder = self.context.workspace.features(f"checksums-{digest[:12]}")
            self.context.claim([folder])
            self.checksums[key] = Checksums.of(blocks, folder)
        return self.checksums[key]

    def _features_in_blocks(self, spec: RunSpec) -> Iterator[np.ndarray]:
        features = self.features(spec)
        for split in split_names(spec.extraction):
            X = features.rows(split).X
            for block in row_slices(len(X), max(X.shape[1], 2048)):
                yield X[block]

    def _prepared_in_blocks(self, spec: RunSpec) -> Iterator[np.ndarray]:
        features = self.features(spec)
        train = features.rows("train")
        preparation = fit_preparation(spec.sample, train, features.data.schema, seed=0)
        for X in self._features_in_blocks(spec):
            yield preparation.unchecked(X)

    def _unsaved_bytes(self) -> int:
        unsaved = [data.unsaved for data in self.data_sets.values() if data.unsaved]
        return sum(data.train.X.nbytes + data.test.X.nbytes for data in unsaved)

    def save_data(self) -> None:
        """Store the data sets that the cache lacks."""
        for data in self.data_sets.values():
            data.save()
