"""What every data set is, once it has been read."""

from dataclasses import dataclass, field

import numpy as np

DIGITS = tuple("0123456789")
FEW = 30


@dataclass(frozen=True)
class Rows:
    """Inputs and targets: `y` holds positions in `Schema.classes`, or real values."""

    X: np.ndarray
    y: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Rows":
        return Rows(self.X[which], self.y[which])


@dataclass(frozen=True)
class Schema:
    """What the columns mean. Models store it as JSON, to read new inputs the same way."""

    classes: list[str]
    """The labels in order; empty when the target is a real number."""
    columns: list[str]
    """The input columns, named as in the source."""
    label: str = "label"
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The values of each text column. In `X` it stands as one 0/1 column a value."""
    side: int = 0
    """Each row is an image of side × side pixels; 0 when rows are not images."""
    paper: float = 0.0
    ink: float = 1.0
    """The values of a blank pixel and of a fully inked one."""

    @property
    def encoded_columns(self) -> list[str]:
        """A name for each column of `X`."""
        return [
            name
            for column in self.columns
            for name in [f"{column}={v}" for v in self.categories.get(column, [])] or [column]
        ]


@dataclass(frozen=True)
class Dataset:
    train: Rows
    test: Rows
    schema: Schema
    notes: list[str] = field(default_factory=list)
    """What the reader decided for the user, in sentences that every command prints."""


def digit_images(side: int, paper: float, ink: float) -> Schema:
    """The schema of a set of square pictures of the ten digits."""
    pixels = [f"pixel{i}" for i in range(side * side)]
    return Schema(list(DIGITS), pixels, label="digit", side=side, paper=paper, ink=ink)


def looks_like_classes(values: np.ndarray) -> bool:
    """Whether numbers are codes: a few whole values, which are small or repeat."""
    kinds = np.unique(values[np.isfinite(values)])
    if not 2 <= len(kinds) <= FEW or (kinds % 1).any():
        return False
    return bool(np.abs(kinds).max() <= 10) or 2 * len(kinds) <= len(values)


def paper_and_ink(X: np.ndarray, side: int) -> tuple[float, float]:
    """Of training images, one a row. The edge of a picture is mostly background."""
    low, high = float(X.min()), float(X.max())
    edge = np.ones((side, side), bool)
    edge[1:-1, 1:-1] = False
    return (low, high) if np.median(X[:, edge.ravel()]) <= (low + high) / 2 else (high, low)


def hold_out(y: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """A seeded mask of `fraction` of each class's rows. Every class keeps a row outside it."""
    rng = np.random.default_rng(seed)
    strata = y if np.issubdtype(y.dtype, np.integer) else np.zeros(len(y), int)
    held = np.zeros(len(y), bool)
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        held[rows[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
    return held
