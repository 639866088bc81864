"""From a data set's rows to the features of each split."""

from dataclasses import dataclass

import numpy as np

from pipeline.datasets.dataset import Rows, Schema, hold_out
from pipeline.features.extraction import Features


@dataclass(frozen=True)
class Extraction:
    features: Features
    deskew: bool
    augment: int
    validation: float

    @property
    def held_out(self) -> tuple[str, ...]:
        return ("test", "validation") if self.validation else ("test",)

    @property
    def is_plain(self) -> bool:
        """Whether the features are the rows themselves, or their pixels on another scale."""
        return self.features.keeps_columns and not self.deskew and not self.augment

    def inputs(self, train: Rows, name: str) -> Rows:
        """The part of a data set's training rows that is "train", or "validation"."""
        if not self.validation:
            return train
        # The same rows for every seed and setting, so that E_val compares like with like.
        held = hold_out(train.y, self.validation, seed=0)
        return train[held if name == "validation" else ~held]

    def split(self, rows: Rows, schema: Schema, name: str) -> Rows:
        """`rows` are the data set's test rows for "test", and else its training rows."""
        rows = rows if name == "test" else self.inputs(rows, name)
        originals = self.features.of(rows.X, schema, self.deskew)
        if name != "train" or not self.augment:
            return Rows(originals, rows.y)
        X = np.empty((self.augment + 1, *originals.shape), originals.dtype)
        for copy in range(len(X)):
            X[copy] = self.features.of(rows.X, schema, self.deskew, copy) if copy else originals
        return Rows(X.reshape(-1, X.shape[2]), np.tile(rows.y, len(X)))
