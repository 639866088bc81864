"""The types of a loaded data set, and what the loaders share to make one."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

import numpy as np

from pipeline.errors import PocketlineError

DIGITS = tuple("0123456789")
MAX_NUMERIC_CLASSES = 30
"""Labels with more different numbers than this are a real-valued target."""
DecimalMark = Literal["auto", "point", "comma"]
"""The decimal mark; "auto" while nothing has shown it."""


@dataclass(frozen=True)
class Rows:
    """Inputs and targets: `y` holds positions in `Schema.classes`, or real values."""

    X: np.ndarray
    y: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Rows":
        return Rows(self.X[which], self.y[which])


class Reading(TypedDict, total=False):
    """How a table's file was read; empty for other data. Stored models hold these keys."""

    names: list[str]
    """The names of all its columns, in order."""
    labels: list[str]
    """The label's column, or those of its one-hot block."""
    rivals: list[str]
    """If the label was guessed, what to type for each other column that is likely to be it."""
    separator: str
    decimal: DecimalMark
    units: dict[str, str]
    """The unit or currency sign of each column that has one."""


@dataclass(frozen=True)
class Schema:
    """What the columns mean. Models store it as JSON, to read new inputs the same way.

    So its fields cannot be renamed.
    """

    classes: list[str]
    """The labels in order; empty when the target is a real number."""
    columns: list[str]
    """The input columns, named as in the source."""
    label: str = "label"
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The values of each text column. In `X` it stands as one 0/1 column for each value."""
    side: int = 0
    """Each row is an image of side × side pixels; 0 when rows are not images."""
    paper: float = 0.0
    """The value of a blank pixel."""
    ink: float = 1.0
    """The value of a fully inked pixel."""
    reading: Reading = field(default_factory=Reading)

    @property
    def allows_missing_values(self) -> bool:
        """Whether NaN in `X` is a missing value, to be filled from the training rows."""
        return bool(self.reading) and not self.side

    @property
    def encoded_columns(self) -> list[str]:
        """A name for each column of `X`."""
        names = []
        for column in self.columns:
            if column in self.categories:
                names += [f"{column}={value}" for value in self.categories[column]]
            else:
                names.append(column)
        return names

    def unit(self, column: str) -> str:
        """Return the unit or currency sign that the column had in the training file, if any."""
        return self.reading.get("units", {}).get(column, "")


@dataclass(frozen=True)
class Dataset:
    """Training rows, test rows, and what their columns mean."""

    train: Rows
    test: Rows
    schema: Schema
    notes: list[str] = field(default_factory=list)
    """What the reader decided for the user, in sentences that every command prints."""


def digit_images(side: int, paper: float, ink: float) -> Schema:
    """Return the schema of a set of square pictures of the ten digits."""
    pixels = [f"pixel{index}" for index in range(side * side)]
    return Schema(list(DIGITS), pixels, label="digit", side=side, paper=paper, ink=ink)


def looks_like_classes(values: np.ndarray) -> bool:
    """Return whether numbers are class codes: a few whole values, which are small or repeat."""
    finite = values[np.isfinite(values)]
    if len(np.unique(finite[:1000])) > MAX_NUMERIC_CLASSES:
        return False  # this saves sorting a long column of measurements
    distinct = np.unique(finite)
    if not 2 <= len(distinct) <= MAX_NUMERIC_CLASSES or (distinct % 1).any():
        return False
    are_small = bool(np.abs(distinct).max() <= 10)
    return are_small or len(values) >= 2 * len(distinct)


def with_image_format(schema: Schema, X: np.ndarray, notes: list[str]) -> Schema:
    """Return the schema with the side, paper and ink of the training images `X`."""
    side = math.isqrt(X.shape[1])
    low = float(np.nanmin(X))
    high = float(np.nanmax(X))
    if schema.categories or side < 2 or side * side != X.shape[1] or low == high:
        raise PocketlineError(
            f"Its {len(schema.columns):,} inputs are not the pixels of a square image: a square "
            "number of numbers, not all equal. Check data.label, data.ignore and data.image."
        )
    # The edge of an image is mostly paper.
    is_edge = np.ones((side, side), bool)
    is_edge[1:-1, 1:-1] = False
    paper_is_low = np.nanmedian(X[:, is_edge.ravel()]) <= (low + high) / 2
    paper = low if paper_is_low else high
    ink = high if paper_is_low else low
    notes.append(f"Rows are {side} × {side} images, with paper {paper:g} and ink {ink:g}.")
    return replace(schema, side=side, paper=paper, ink=ink)


def hold_out(y: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Return a mask that selects `fraction` of each class's rows at random.

    It selects at least one row of a class, but never the last. Real targets count as one class.
    """
    rng = np.random.default_rng(seed)
    strata = y if np.issubdtype(y.dtype, np.integer) else np.zeros(len(y), int)
    is_held_out = np.zeros(len(y), bool)
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        count = max(round(fraction * len(rows)), 1)
        count = min(count, len(rows) - 1)
        is_held_out[rows[:count]] = True
    return is_held_out
