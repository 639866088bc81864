"""A table in memory, and what a column's cells are: numbers, words or gaps."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.dataset import Mark
from pipeline.datasets.table import numbers
from pipeline.datasets.table.words import GAPS, lookup, shortest, tidy, vocabulary
from pipeline.errors import PocketlineError, brief
from pipeline.system.parallel import cached_property

UNSEEN, GAP = -1, -2
_NO_NUMBER = pa.array([*GAPS, "-", "--", "–", "—", ".", "unknown", "missing"])
_NO_WORD = [*GAPS, *map(str.upper, GAPS), "NaN"]  # but Na is sodium


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array
    """Text, or floats if the file has types."""
    source: str
    decimal: Mark = "point"
    nominal: bool = False
    """It is declared to hold categories, so neither 1 nor NA means anything else in it."""
    kept: bool = False
    place: Callable[[int], str] = lambda row: f"row {row + 1}"

    def fault(self, row: int, problem: str) -> PocketlineError:
        text, place = str(self.cells[row]).strip()[:60], f"{self.source}, {self.place(row)}"
        return PocketlineError(f"{place}, column {self.name!r}: {text!r} {problem}")

    @cached_property
    def plain(self) -> np.ndarray | None:
        """Its numbers as `float` reads them, if it can and no other reading is possible."""
        if self.decimal != "point" and numbers.holds(self.cells, b"."):
            return None
        for clean in (lambda cells: cells, _trimmed):
            with suppress(pa.ArrowInvalid):
                numbers.cast(clean(self.cells[:100]), self.decimal)  # as a long failure is slow
                return numbers.cast(clean(self.cells), self.decimal)
        return None

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant as numbers, even if some cells are faulty."""
        if self.nominal or self.plain is not None:
            return not self.nominal
        like = [text for text in self.sample if numbers.LIKE_ONE.fullmatch(text)]
        if 2 * len(like) < len(self.sample) or len({*self.sample} - {*like}) > 10:
            return False
        # A few values that repeat are a scale if they are not all numbers: 2, 3, 4, 5more.
        is_scale = len({*self.sample}) <= min(12, len(self.sample) / 2)
        return not is_scale or (np.isnan(self.as_numbers) & ~self._no_number).sum() < 2

    @cached_property
    def sample(self) -> list[str]:
        """Some of its cells that are not gaps."""
        return _trimmed(self.cells[:: len(self.cells) // 1000 + 1]).drop_null().to_pylist()

    @cached_property
    def unit(self) -> str:
        """The currency sign beside any of its numbers, or else the unit after most."""
        return "" if self.plain is not None else numbers.unit_of(self.sample)

    @cached_property
    def gaps(self) -> np.ndarray:
        if self.is_numeric:
            return self._no_number if self.plain is None else np.isnan(self.plain)
        return self.positions([*GAPS[1:]] if self.nominal else []) == GAP

    @cached_property
    def bits(self) -> np.ndarray | None:
        """If it holds nothing but 0 and 1, or False and True."""
        x = (
            self.positions(["false", "true"])
            if self.plain is None and self.variety < 3
            else self.plain
        )
        return x if x is not None and ((x == 0) | (x == 1)).all() else None

    @cached_property
    def variety(self) -> int:
        """How many different cells it has, counted before any work on their spellings."""
        return len(self._coded.dictionary)

    def numbers(self, unit: str, remedy: str) -> np.ndarray:
        """With NaN for each gap. Any other cell that is no number in that `unit` is refused."""
        unit = self.unit if not unit and numbers.is_optional(self.unit) else unit
        if self.plain is not None and numbers.is_optional(unit):
            values, bad = self.plain, np.isinf(self.plain)
        else:
            values = numbers.read(_trimmed(self.cells), self.decimal, unit)
            bad = ~np.isfinite(values) & ~self._no_number
        if not bad[row := int(bad.argmax())]:
            return values
        if unit == self.unit and self.plain is None and np.isfinite(self.as_numbers[row]):
            raise self.fault(
                row,
                "leaves the decimal mark in doubt. Use one throughout, and name it: data.decimal="
                "point (1,234.5) or data.decimal=comma (1.234,5); for predict, with --decimal.",
            )
        kind = f"a number in {unit!r}, as the others are" if unit else "a plain, finite number"
        raise self.fault(row, f"is not {kind}. Correct it or leave it empty; or {remedy}.")

    def values(self, rows: np.ndarray, notes: list[str]) -> list[str]:
        """The classes or categories that these rows have."""
        counts = Counter[str]()
        for code, count in enumerate(np.bincount(self.codes[rows[~self.gaps[rows]]])):
            counts[self._texts[code]] += int(count)
        values = vocabulary(counts := +counts)
        read_as = zip(counts, (values[k] for k in lookup([*counts], values)), strict=True)
        if merged := [f"{a!r} as {b!r}" for a, b in read_as if b not in (a, shortest(a))]:
            notes.append(f"Column {self.name!r}: read {brief(merged)}.")
        return values

    def positions(self, values: list[str]) -> np.ndarray:
        """Where each cell is among `values`. If it is not: GAP, or else UNSEEN."""
        found = lookup(self._texts, values)
        found[(found == UNSEEN) & np.isin(self._texts, _NO_WORD)] = GAP
        return found[self.codes]

    @property
    def codes(self) -> np.ndarray:
        return self._coded.indices.to_numpy()

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode()

    @cached_property
    def _texts(self) -> list[str]:
        """The different cells, in the order of their `codes`."""
        texts = self._coded.dictionary.cast(pa.string()).to_pylist()
        return [numbers.with_point(tidy(text), self.decimal) for text in texts]

    @cached_property
    def _no_number(self) -> np.ndarray:
        return _trimmed(self.cells).is_null().to_numpy(zero_copy_only=False)

    @cached_property
    def as_numbers(self) -> np.ndarray:
        """Its numbers, by whichever decimal mark reads them."""
        if self.plain is not None:
            return self.plain
        cells = _trimmed(self.cells)
        return np.fmax(*(numbers.read(cells, mark, self.unit) for mark in ("point", "comma")))


def _trimmed(cells: pa.Array) -> pa.Array:
    """With null for whatever stands for no number."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(
        pc.is_in(pc.ascii_lower(pc.replace_substring(cells, "None", "")), _NO_NUMBER), None, cells
    )


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[Column]
    header: bool
    separator: str = ""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
