"""Work out whether a file's decimal mark is the point or the comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.datasets.dataset import DecimalMark, Reading
from pipeline.datasets.table import numbers

_SAMPLE_CELLS = 2000
_MAYBE_THOUSANDS = r"^\s*-?(\d{0,3}|[1-9]\d{0,2}\.\d{3})$"
"""A cell such as 6.443 or 850, in which a point may separate the thousands."""
_COMMA_OR_WHOLE_NUMBER = r"\d,\d|^\s*-?[1-9]\d*\s*$"


def find_decimal_mark(
    columns: list[pa.Array], separator: str, training_file: Reading
) -> DecimalMark:
    """Return the mark that the cells prove, as 12,5 does and 1,234 does not; or else "auto"."""
    marked = [cells for cells in columns if _may_contain_a_mark(cells)]
    proven = _proven_marks([cells[: _SAMPLE_CELLS // len(marked) + 1] for cells in marked])
    if not proven:
        proven = _proven_marks(marked)

    training_mark = training_file.get("decimal", "auto")
    if training_mark != "auto" and training_file["separator"] == separator:
        proven.add(training_mark)  # it is a file like the training file

    if len(proven) > 1:
        return "auto"
    if "comma" in proven:
        return "comma"
    if "point" in proven:
        # A month such as 03.2023 proves nothing about 6.443 beside 850.
        if separator == ";" and any(_all_match(cells, _MAYBE_THOUSANDS) for cells in marked):
            return "auto"
        return "point"

    # Where commas or spaces separate the cells, 1.752 is a fraction, unless 850 stands beside it.
    if not marked or separator not in (",", " ") or training_mark == "comma":
        return "auto"
    if any(_any_matches(cells, _COMMA_OR_WHOLE_NUMBER) for cells in marked):
        return "auto"
    return "point"


def _proven_marks(columns: list[pa.Array]) -> set[DecimalMark]:
    """Return each mark with which some cell is a number, while with the other mark it is not."""
    cells = pa.chunked_array(columns, pa.string()).unique()
    # $1,234 is never a fraction, so it counts as $1,234.0 does.
    cells = pc.replace_substring_regex(cells, r"^(-?[$£]\d+,\d{3})$", r"\1.0")
    currency_or_unit = rf"^\s+|({numbers.CURRENCY}) ?|[^\d.,]\D*$"
    cells = pc.replace_substring_regex(cells, currency_or_unit, "")

    fits_point = ~np.isnan(numbers.parse(cells, "point"))
    fits_comma = ~np.isnan(numbers.parse(cells, "comma"))
    proven: set[DecimalMark] = set()
    if (fits_point & ~fits_comma).any():
        proven.add("point")
    if (fits_comma & ~fits_point).any():
        proven.add("comma")
    return proven


def _may_contain_a_mark(cells: pa.Array) -> bool:
    return numbers.may_contain(cells, b".") or numbers.may_contain(cells, b",")


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(cells, pattern)).as_py()


def _any_matches(cells: pa.Array, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(cells, pattern)).as_py()
