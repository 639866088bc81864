"""A data set's features on disk: what is known about them, and the rows themselves."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline import folders
from pipeline.datasets.dataset import Rows, Schema, hold_out
from pipeline.features.framing import Framing

MAX_VALUES = 10**9
"""In any one matrix of features."""


@dataclass(frozen=True)
class Source:
    folder: Path
    dataset: Path
    """The folder of the rows that the features were made from."""
    digest: str
    schema: Schema
    framing: Framing | None
    notes: list[str]
    names: list[str]
    width: int
    extent: list[list[float]]
    """The least and the greatest training value of the first two features."""
    class_sizes: list[int]
    """Training rows of each class, without copies. A real target has one entry."""
    copies: int
    """The training rows stand this many times: the originals, then each distortion of them."""
    validation: float
    held_out_rows: int

    @classmethod
    def open(cls, folder: Path, dataset: Path) -> "Source":
        about = folders.read_json(folder / "about.json")
        about["schema"] = Schema(**about["schema"])
        about["framing"] = about["framing"] and Framing(**about["framing"])
        return cls(folder, dataset, **about)

    def release(self) -> None:
        """Forget the rows that have been read."""
        for name in ("train", "held_out", "train_inputs", "test_inputs"):
            vars(self).pop(name, None)

    @cached_property
    def train(self) -> Rows:
        return read_rows(self.folder, "train")

    @cached_property
    def held_out(self) -> dict[str, Rows]:
        """The test rows, and the validation rows if there are any."""
        splits = ["test", "validation"] if self.validation else ["test"]
        return {split: read_rows(self.folder, split) for split in splits}

    @cached_property
    def train_inputs(self) -> np.ndarray:
        """The training rows as they were before features were extracted."""
        return read_splits(self.dataset, ["train"], self.validation)["train"].X

    @cached_property
    def test_inputs(self) -> Rows:
        """The test rows as they were before features were extracted."""
        return read_rows(self.dataset, "test")


def read_rows(folder: Path, split: str) -> Rows:
    return Rows(**folders.read_arrays(folder / f"{split}.npz"))


def read_splits(dataset: Path, names: list[str], validation: float) -> dict[str, Rows]:
    """A data set's rows, with the validation rows taken out of the training set."""
    splits = {name: read_rows(dataset, name) for name in names}
    if validation:
        # The same rows for every seed and setting, so that E_val compares like with like.
        held = hold_out(splits["train"].y, validation, seed=0)
        splits |= {"train": splits["train"][~held], "validation": splits["train"][held]}
    return splits
