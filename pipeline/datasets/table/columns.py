"""A table in memory, whose columns can be read as numbers or as categories.

The cells of a text file stay text until the column's role is known. Arrow's own type inference
cannot take that over, because it loses the spelling: the classes 007 and 7, or 1.1 and 1.10,
would merge, 0x10 would be 16, and 1.234 would be a fraction even where it may mean 1234. Nor would
it gain much: Arrow takes about as long to parse text and cast it as to parse straight to floats.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.dataset import DecimalMark
from pipeline.datasets.table import numbers, spelling
from pipeline.datasets.table.spelling import MISSING_MARKERS
from pipeline.errors import PocketlineError, first_few
from pipeline.system.caching import cached_property

MAX_COLUMNS = 100_000

UNSEEN = spelling.NOT_FOUND
"""The position of a cell whose value is not among the known ones."""
MISSING = -2
"""The position of a cell that has no value."""

_MISSING_NUMBER = pa.array([*MISSING_MARKERS, "-", "--", "–", "—", ".", "unknown", "missing"])
_MISSING_WORD = [*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), "NaN"]  # but Na is sodium


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table. Each way of reading it is computed when it is first asked for."""

    name: str
    cells: pa.Array
    """Text, or floats if the file has types."""
    source: str
    """The file's name, for messages."""
    decimal: DecimalMark = "point"
    is_declared_categorical: bool = False
    """If so, 1 is not a number in it, and NA is not a missing value."""
    is_always_kept: bool = False
    """The user has named it in `data.keep`."""
    describe_row: Callable[[int], str] = _row_number
    """Says where a row is in the file, for messages."""

    def __len__(self) -> int:
        return len(self.cells)

    def error_at(self, row: int, problem: str) -> PocketlineError:
        """Return an error that quotes this row's cell, with its place, before the `problem`."""
        text = str(self.cells[row]).strip()[:60]
        place = f"{self.source}, {self.describe_row(row)}, column {self.name!r}"
        return PocketlineError(f"{place}: {text!r} {problem}")

    # What kind of column it is.

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant as numbers, even if some cells are faulty."""
        if self.is_declared_categorical:
            return False
        if self.plain_numbers is not None:
            return True
        number_like = [text for text in self.sample if numbers.NUMBER_LIKE.fullmatch(text)]
        words = set(self.sample) - set(number_like)
        if len(number_like) < len(self.sample) / 2 or len(words) > 10:
            return False
        if len(set(self.sample)) > min(12, len(self.sample) / 2):
            return True
        # A few values that repeat are a scale if they are not all numbers: 2, 3, 4, 5more.
        is_unreadable = np.isnan(self.lenient_numbers) & ~self._is_missing_number
        return is_unreadable.sum() < 2

    @cached_property
    def sample(self) -> list[str]:
        """Up to 1,000 evenly spaced cells, without those that are missing."""
        step = len(self) // 1000 + 1
        return _missing_as_null(self.cells[::step]).drop_null().to_pylist()

    @property
    def distinct_count(self) -> int:
        """How many different cells it has. Two spellings of one value count as two."""
        return len(self._encoded.dictionary)

    @cached_property
    def is_missing(self) -> np.ndarray:
        """For each row, whether its value is missing."""
        if self.is_declared_categorical:
            markers_as_values = [marker for marker in MISSING_MARKERS if marker]
            return self.positions_in(markers_as_values) == MISSING
        if not self.is_numeric:
            return self.positions_in([]) == MISSING
        if self.plain_numbers is None:
            return self._is_missing_number
        return np.isnan(self.plain_numbers)

    @cached_property
    def binary_values(self) -> np.ndarray | None:
        """Its values, if it holds nothing but 0 and 1, or False and True."""
        values = self.plain_numbers
        if values is None and self.distinct_count <= 2:
            values = self.positions_in(["false", "true"])
        if values is None or not ((values == 0) | (values == 1)).all():
            return None
        return values

    # As numbers.

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """Its numbers, if `float` reads them all and no other reading is possible.

        This is the fast way, which most columns take. A missing value is NaN.
        """
        if self.decimal != "point" and numbers.may_contain(self.cells, b"."):
            return None
        # The first rows are tried by themselves, since Arrow is slow to fail on a long column.
        first_rows = self.cells[:100]
        with suppress(pa.ArrowInvalid):
            numbers.parse_plain(first_rows, self.decimal)
            return numbers.parse_plain(self.cells, self.decimal)
        with suppress(pa.ArrowInvalid):
            numbers.parse_plain(_missing_as_null(first_rows), self.decimal)
            return numbers.parse_plain(_missing_as_null(self.cells), self.decimal)
        return None

    @cached_property
    def lenient_numbers(self) -> np.ndarray:
        """Its numbers, by whichever decimal mark reads them, or else NaN. Only for guesses."""
        if self.plain_numbers is not None:
            return self.plain_numbers
        cells = _missing_as_null(self.cells)
        with_point = numbers.parse(cells, "point", self.unit)
        with_comma = numbers.parse(cells, "comma", self.unit)
        return np.fmax(with_point, with_comma)

    @cached_property
    def unit(self) -> str:
        """The currency sign beside any of its numbers, or else the unit after most."""
        if self.plain_numbers is not None:
            return ""
        return numbers.find_unit(self.sample)

    def to_numbers(self, unit: str, remedy: str) -> np.ndarray:
        """Return its numbers, with NaN for each missing value.

        Any other cell that is no number in this `unit` is refused, and the `remedy` is offered.
        """
        if not unit and numbers.may_be_omitted(self.unit):
            unit = self.unit
        if self.plain_numbers is not None and numbers.may_be_omitted(unit):
            values = self.plain_numbers
            is_faulty = np.isinf(values)
        else:
            values = numbers.parse(_missing_as_null(self.cells), self.decimal, unit)
            is_faulty = ~np.isfinite(values) & ~self._is_missing_number
        if is_faulty.any():
            raise self._number_error(int(is_faulty.argmax()), unit, remedy)
        return values

    def _number_error(self, row: int, unit: str, remedy: str) -> PocketlineError:
        """Return the error that says why this row's cell could not be read as a number."""
        is_plain = self.plain_numbers is not None
        if unit == self.unit and not is_plain and np.isfinite(self.lenient_numbers[row]):
            return self.error_at(
                row,
                "leaves the decimal mark in doubt. Use one throughout, and name it: data.decimal="
                "point (1,234.5) or data.decimal=comma (1.234,5); for predict, with --decimal.",
            )
        kind = f"a number in {unit!r}, as the others are" if unit else "a plain, finite number"
        return self.error_at(row, f"is not {kind}. Correct it or leave it empty; or {remedy}.")

    @cached_property
    def _is_missing_number(self) -> np.ndarray:
        return _missing_as_null(self.cells).is_null().to_numpy(zero_copy_only=False)

    # As categories.

    def categories(self, rows: np.ndarray, notes: list[str]) -> list[str]:
        """Return the values that these rows have, and note which spellings were merged."""
        present = rows[~self.is_missing[rows]]
        counts: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(self._codes[present])):
            counts[self._spellings[code]] += int(count)
        counts = +counts  # this drops the spellings that only other rows have
        values = spelling.distinct_values(counts)

        merged = []
        texts = list(counts)
        for text, position in zip(texts, spelling.find_positions(texts, values), strict=True):
            if values[position] not in (text, spelling.shorten_number(text)):
                merged.append(f"{text!r} as {values[position]!r}")
        if merged:
            notes.append(f"Column {self.name!r}: read {first_few(merged)}.")
        return values

    def positions_in(self, values: list[str]) -> np.ndarray:
        """Return the position of each cell in `values`; or else MISSING or UNSEEN."""
        positions = spelling.find_positions(self._spellings, values)
        positions[(positions == UNSEEN) & np.isin(self._spellings, _MISSING_WORD)] = MISSING
        return positions[self._codes]

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode()

    @cached_property
    def _spellings(self) -> list[str]:
        """Its different cells, tidied."""
        texts = self._encoded.dictionary.cast(pa.string()).to_pylist()
        return [numbers.with_decimal_point(spelling.tidy(text), self.decimal) for text in texts]

    @property
    def _codes(self) -> np.ndarray:
        """For each row, the position of its cell in `_spellings`."""
        return self._encoded.indices.to_numpy()


@dataclass(frozen=True)
class Table:
    """The columns of one file or DataFrame."""

    source: str
    """The file's name, for messages."""
    columns: list[Column]
    has_header: bool
    separator: str = ""
    """It is empty for a format that has none."""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def _missing_as_null(cells: pa.Array) -> pa.Array:
    """Return the cells as trimmed text, with null for whatever stands for a missing number."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    is_marker = pc.is_in(pc.ascii_lower(cells), _MISSING_NUMBER)
    is_none = pc.equal(cells, "None")  # only as Python writes it: "none" can mean zero
    return pc.if_else(pc.or_(is_marker, is_none), None, cells)
