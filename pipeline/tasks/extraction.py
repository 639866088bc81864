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
        copies = range(self.augment + 1 if name == "train" else 1)
        X = [self.features.of(rows.X, schema, self.deskew, copy) for copy in copies]
        return Rows(X[0], rows.y) if len(X) == 1 else Rows(np.vstack(X), np.tile(rows.y, len(X)))
