"""Parse numbers as people write them: 1,234.5 or 1.234,5, with a currency sign or a unit."""

import re
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.dataset import DecimalMark

CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|EUR|USD|GBP|CHF"
NUMBER_LIKE = re.compile(
    rf"[-+−<>~( ]*(?:{CURRENCY})? ?-?"  # signs and currency
    r"[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"  # digits and exponent
    r"(?P<unit>\D{0,8})"
)
"""Wider than what is parsed, so that "<5" among numbers is refused and not taken for a word."""

_THOUSANDS_SEPARATOR = {"point": "[,'’ \u00a0\u202f\u2009]", "comma": "[.'’ \u00a0\u202f\u2009]"}


def _number_pattern(mark: str, thousands: str) -> str:
    """Return the pattern of a number, given those of its decimal mark and thousands separator."""
    ungrouped = rf"(\d*{mark}?\d+|\d+{mark})([eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}({thousands}\d{{3}})+({mark}\d*)?"
    return rf"^[-+−]?({ungrouped}|{grouped})$"


_NUMBER = {
    "point": _number_pattern(r"\.", _THOUSANDS_SEPARATOR["point"]),
    "comma": _number_pattern(",", _THOUSANDS_SEPARATOR["comma"]),
}


def may_contain(cells: pa.Array, character: bytes) -> bool:
    """Return whether any cell may contain the character.

    It searches the bytes of all cells at once, which is fast. Of a slice, that takes in the cells
    outside it too.
    """
    return cells.type == pa.string() and character in _bytes_of(cells)


def find_unit(texts: list[str]) -> str:
    """Return the currency sign beside any of these numbers, or else the unit after most."""
    matches = [NUMBER_LIKE.fullmatch(text) for text in texts]
    units = [match["unit"].strip() for match in matches if match]
    if not units:
        return ""
    currency = re.search(CURRENCY, " ".join(texts))
    return currency[0] if currency else mode(units)


def may_be_omitted(unit: str) -> bool:
    """Return whether the unit may be left off. Only a currency may: 900 beside 1.2k is not 900k."""
    return not unit or bool(re.fullmatch(CURRENCY, unit))


def parse_plain(cells: pa.Array, decimal: DecimalMark) -> np.ndarray:
    """Return the cells as floats, with NaN for null. Raise `ArrowInvalid` unless all are plain."""
    if decimal == "comma":
        cells = _commas_to_points(cells)
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def parse(cells: pa.Array, decimal: DecimalMark, unit: str = "") -> np.ndarray:
    """Return the cells as floats, with NaN for each that is no number in this unit.

    If the decimal mark is "auto", a cell that the two marks read differently is NaN too.
    """
    if decimal == "auto":
        with_point = parse(cells, "point", unit)
        with_comma = parse(cells, "comma", unit)
        is_ambiguous = np.abs(with_point - with_comma) > 0
        return np.where(is_ambiguous, np.nan, np.fmax(with_point, with_comma))

    bare = _without_unit(cells, unit)
    is_number = pc.match_substring_regex(bare, _NUMBER[decimal])
    if not may_be_omitted(unit):
        is_number = pc.and_(is_number, pc.ends_with(cells, unit))
    bare = pc.if_else(is_number, bare, "nan")
    bare = pc.replace_substring_regex(bare, _THOUSANDS_SEPARATOR[decimal], "")
    bare = pc.replace_substring(bare, "−", "-")
    return parse_plain(bare, decimal)


def with_decimal_point(text: str, decimal: DecimalMark) -> str:
    """Return a number such as "1.234,5" as "1234.5", and any other text as it is."""
    if decimal == "auto" or not re.match(_NUMBER[decimal], text):
        return text
    return re.sub(_THOUSANDS_SEPARATOR[decimal], "", text).replace(",", ".")


def _without_unit(cells: pa.Array, unit: str) -> pa.Array:
    if not unit:
        return cells
    bare = pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, ""))
    if may_be_omitted(unit):
        # Accountants write -440 as (440), and 2.851,00 as 2.851,-
        bare = pc.replace_substring(bare, "(", "-")
        bare = pc.replace_substring_regex(bare, r",-$|\)$", "")
    return bare


def _commas_to_points(cells: pa.Array) -> pa.Array:
    """Replace the commas in the bytes of all cells at once. Cell by cell takes much longer."""
    validity, offsets, _ = cells.buffers()
    data = pa.py_buffer(_bytes_of(cells).replace(b",", b"."))
    buffers = [validity, offsets, data]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers, offset=cells.offset)


def _bytes_of(cells: pa.Array) -> bytes:
    """Return the text of all cells, end to end, as Arrow stores it."""
    _, _, data = cells.buffers()
    return data.to_pybytes() if data else b""
