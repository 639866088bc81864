"""What every data set is, once it has been read."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

import numpy as np

from pipeline.errors import PocketlineError

DIGITS = tuple("0123456789")
FEW = 30
Mark = Literal["auto", "point", "comma"]
"""The decimal mark; "auto" while nothing has shown it."""


@dataclass(frozen=True)
class Rows:
    """Inputs and targets: `y` holds positions in `Schema.classes`, or real values."""

    X: np.ndarray
    y: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Rows":
        return Rows(self.X[which], self.y[which])


class Reading(TypedDict, total=False):
    """How a table's file was read. Other data has none of this."""

    names: list[str]
    """Of all its columns, in order."""
    labels: list[str]
    """The label's column, or those of its one-hot block."""
    rivals: list[str]
    """If the label was guessed, what to type for each likely other."""
    separator: str
    decimal: Mark
    units: dict[str, str]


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
    reading: Reading = field(default_factory=Reading)

    @property
    def allows_gaps(self) -> bool:
        """Whether NaN in `X` is a gap, to be filled from the training rows."""
        return bool(self.reading) and not self.side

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


def of_images(schema: Schema, X: np.ndarray, notes: list[str]) -> Schema:
    """With the size, paper and ink of the training images `X`. An edge is mostly background."""
    side, low, high = math.isqrt(X.shape[1]), float(np.nanmin(X)), float(np.nanmax(X))
    if schema.categories or side < 2 or side * side != X.shape[1] or low == high:
        raise PocketlineError(
            f"Its {len(schema.columns):,} inputs are not the pixels of a square image: a square "
            "number of numbers, not all equal. Check data.label, data.ignore and data.image."
        )
    edge = np.ones((side, side), bool)
    edge[1:-1, 1:-1] = False
    is_low = np.nanmedian(X[:, edge.ravel()]) <= (low + high) / 2
    paper, ink = (low, high) if is_low else (high, low)
    notes.append(f"Rows are {side} × {side} images, with paper {paper:g} and ink {ink:g}.")
    return replace(schema, side=side, paper=paper, ink=ink)


def hold_out(y: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """A seeded mask of `fraction` of each class's rows. Every class keeps a row outside it."""
    rng = np.random.default_rng(seed)
    strata = y if np.issubdtype(y.dtype, np.integer) else np.zeros(len(y), int)
    held = np.zeros(len(y), bool)
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        held[rows[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
    return held
