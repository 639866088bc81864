"""A digest of what a user's features or transform function returns.

Such a function may read a file or an environment variable, which no digest of its code can notice.
So every command calls it on all the rows, and the run is known by the numbers that come back.

Another machine may round those numbers differently, and a study that is handed to it must not be
trained again for that. So checksums of them are stored beside the features. New checksums that
agree with the stored ones to within rounding keep the stored digest.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.storage import folders
from pipeline.storage.arrays import read_arrays

FILE = "checksums.npz"
_ROUNDING = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-11}
"""How far two machines may disagree on a checksum, as a share of the size of its terms."""


@dataclass(frozen=True)
class Checksums:
    folder: Path
    sums: np.ndarray
    is_stored: bool

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], folder: Path) -> "Checksums":
        """Sum up the blocks of rows that a function returns, and compare them with `folder`."""
        checksums, tolerances = np.hstack([_checksums(block) for block in blocks])
        if folders.is_whole(folder):
            stored = read_arrays(folder / FILE)["checksums"]
            if stored.shape == checksums.shape and (abs(stored - checksums) <= tolerances).all():
                return cls(folder, stored, is_stored=True)
        return cls(folder, checksums, is_stored=False)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.sums.tobytes()).hexdigest()[:32]

    def save(self) -> None:
        if not self.is_stored:
            folders.write(self.folder, {FILE: {"checksums": self.sums}})


def _checksums(block: np.ndarray) -> np.ndarray:
    """Return a weighted sum of each row and of each column, and below each its tolerance.

    The rows' sums notice a change to a few rows, and the columns' sums one to a column whose values
    are small. The weights are irregular, so that two changes do not cancel.
    """
    rounding = _ROUNDING.get(block.dtype, 0.0)
    values = np.nan_to_num(block.astype(float), nan=0.5, posinf=1e100, neginf=-1e100)
    values = values.clip(-1e100, 1e100)
    row_weights = np.cos(np.arange(values.shape[0]))
    column_weights = np.cos(np.arange(values.shape[1]))
    row_sizes = np.linalg.norm(values, axis=1)
    # A column that should be zero may hold the rounding errors of larger numbers.
    column_sizes = np.linalg.norm(values, axis=0) + 1e-3 * np.abs(values).max(initial=0)
    sums = np.concatenate([values @ column_weights, row_weights @ values])
    return np.array([sums, rounding * np.concatenate([row_sizes, column_sizes])])
