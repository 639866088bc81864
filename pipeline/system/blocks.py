"""Applying a function to a matrix a few rows at a time: on several threads, or in little memory."""

from collections.abc import Callable

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.system.threads import parallel_map

RowFunction = Callable[[np.ndarray], np.ndarray]
"""Returns one result for each row that it is given, whatever the other rows are."""

_ROWS_IN_BLOCK = 512
_VALUES_IN_SLICE = 2**20


def by_blocks(work: RowFunction, X: np.ndarray, values: int = 0) -> np.ndarray:
    """Return `work(X)`, computed on several threads in blocks of rows.

    The blocks do not depend on the number of cores, so neither does the result's rounding.
    If the rows are so short that a block holds fewer than `values`, all but the first are longer.
    """
    first = work(X[:_ROWS_IN_BLOCK])
    if len(X) <= _ROWS_IN_BLOCK:
        return np.ascontiguousarray(first)
    result = np.empty((len(X), *first.shape[1:]), first.dtype)
    result[:_ROWS_IN_BLOCK] = first
    values_per_row = max(X[0].size, first[0].size)
    rows = max(_ROWS_IN_BLOCK, values // values_per_row)

    def fill_block(start: int) -> None:
        result[start : start + rows] = work(X[start : start + rows])

    parallel_map(fill_block, range(_ROWS_IN_BLOCK, len(X), rows))
    return result


def row_slices(rows: int, width: int) -> list[slice]:
    """Split rows of `width` values into slices of about 2²⁰ values. There is at least one."""
    rows_each = max(1, _VALUES_IN_SLICE // width)
    return [slice(start, start + rows_each) for start in range(0, max(rows, 1), rows_each)]


def by_slices(work: RowFunction, X: np.ndarray, width: int) -> np.ndarray:
    """Return `work(X)`, computed one slice after another to save memory.

    `width` is the number of values that `work` holds for each row on its way to the result.
    """
    return np.concatenate([work(X[rows]) for rows in row_slices(len(X), width)])


def require_independent_rows(work: RowFunction, X: np.ndarray, name: str) -> None:
    """Refuse a user's function if its result for a row depends on the other rows, or on chance.

    Blocks would change what such a function returns, and it would mix test rows into each other.
    """
    with np.errstate(all="ignore"):
        among_others = work(X[:64])[:2]
        alone = work(X[:2])
    tolerance = 1e-4 * np.abs(np.nan_to_num(among_others)).max()
    is_same = among_others.shape == alone.shape and np.allclose(
        among_others, alone, rtol=0, atol=tolerance, equal_nan=True
    )
    if not is_same:
        raise PocketlineError(
            f"{name} gives a row other values when it comes with other rows, or at random. Treat "
            "each row by itself. To learn from the training rows, or to draw at random, use "
            "standardize=true or a scikit-learn transformer."
        )
