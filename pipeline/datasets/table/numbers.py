"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency sign or a unit."""

import re
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.dataset import Mark, Reading

CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|EUR|USD|GBP|CHF"
LIKE_ONE = re.compile(
    rf"[-+−<>~( ]*(?:{CURRENCY})? ?-?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?(\D{{0,8}})"
)
"""Wider than what is read, so that "<5" among numbers is refused and not taken for a word."""
_GROUPING = {"point": "[,'’ \u00a0\u202f\u2009]", "comma": "[.'’ \u00a0\u202f\u2009]"}
_SPELLING = {
    name: rf"^[-+−]?((\d*{mark}?\d+|\d+{mark})([eE][-+]?\d+)?"
    rf"|[1-9]\d{{0,2}}({_GROUPING[name]}\d{{3}})+({mark}\d*)?)$"
    for name, mark in [("point", r"\."), ("comma", ",")]
}


def holds(cells: pa.Array, character: bytes) -> bool:
    """Whether any cell may hold it. This looks at the bytes of all of them at once."""
    return cells.type == pa.string() and character in cells.buffers()[2].to_pybytes()


def unit_of(texts: list[str]) -> str:
    """The currency sign beside any of these numbers, or else the unit after most."""
    units = [match[1].strip() for text in texts if (match := LIKE_ONE.fullmatch(text))]
    sign = re.search(CURRENCY, " ".join(texts)) if units else None
    return sign[0] if sign else mode(units or [""])


def is_optional(unit: str) -> bool:
    """Only a currency sign may be left off: 900 beside 1.2k is not 900k."""
    return not unit or bool(re.fullmatch(CURRENCY, unit))


def cast(cells: pa.Array, decimal: Mark) -> np.ndarray:
    cells = pc.replace_substring(cells, ",", ".") if decimal == "comma" else cells
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def read(cells: pa.Array, decimal: Mark, unit: str = "") -> np.ndarray:
    """NaN for a cell that is no number in this unit or, with "auto", could be either of two."""
    if decimal == "auto":
        point, comma = read(cells, "point", unit), read(cells, "comma", unit)
        return np.where(np.abs(point - comma) > 0, np.nan, np.fmax(point, comma))
    bare = pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, "")) if unit else cells
    if unit and is_optional(unit):  # as accountants write them: (440) and 2.851,-
        bare = pc.replace_substring_regex(pc.replace_substring(bare, "(", "-"), r",-$|\)$", "")
    good = pc.match_substring_regex(bare, _SPELLING[decimal])
    if not is_optional(unit):
        good = pc.and_(good, pc.ends_with(cells, unit))
    bare = pc.replace_substring_regex(pc.if_else(good, bare, "nan"), _GROUPING[decimal], "")
    return cast(pc.replace_substring(bare, "−", "-"), decimal)


def with_point(text: str, decimal: Mark) -> str:
    """A label that is a number, as it would be written with a decimal point."""
    is_number = decimal != "auto" and re.match(_SPELLING[decimal], text)
    return re.sub(_GROUPING[decimal], "", text).replace(",", ".") if is_number else text


def decimal_mark(columns: list[pa.Array], separator: str, before: Reading) -> Mark:
    """The mark that the cells prove, as 12,5 does and 1,234 does not; "auto" if there is doubt."""
    marked = [cells for cells in columns if holds(cells, b".") or holds(cells, b",")]
    shown = _shown([cells[: 2000 // len(marked) + 1] for cells in marked]) or _shown(marked)
    then = before.get("decimal", "auto")
    if then != "auto" and before["separator"] == separator:  # it is a file like the training file
        shown = [*{then, *shown}]
    grouped = (pc.match_substring_regex(c, r"^\s*-?(\d{0,3}|[1-9]\d{0,2}\.\d{3})$") for c in marked)
    if shown == ["point"] and separator == ";" and any(pc.all(c).as_py() for c in grouped):
        return "auto"  # a month such as 03.2023 proves nothing about 6.443 beside 850
    if shown:
        return shown[0] if len(shown) == 1 else "auto"
    # Where commas or spaces part the cells, 1.752 is a fraction, unless 850 stands beside it.
    doubts = (pc.match_substring_regex(cells, r"\d,\d|^\s*-?[1-9]\d*\s*$") for cells in marked)
    usual = marked and separator in (",", " ") and then != "comma"
    return "point" if usual and not any(pc.any(each).as_py() for each in doubts) else "auto"


def _shown(columns: list[pa.Array]) -> list[Mark]:
    cells = pa.chunked_array(columns, pa.string()).unique()
    cells = pc.replace_substring_regex(cells, r"^(-?[$£]\d+,\d{3})$", r"\1.0")  # never a fraction
    cells = pc.replace_substring_regex(cells, rf"^\s+|({CURRENCY}) ?|[^\d.,]\D*$", "")
    point, comma = (~np.isnan(read(cells, mark)) for mark in ("point", "comma"))
    proofs: dict[Mark, np.ndarray] = {"point": point & ~comma, "comma": comma & ~point}
    return [mark for mark, proof in proofs.items() if proof.any()]
