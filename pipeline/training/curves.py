"""The curves of many seeds: keeping them in little memory, and taking their quantiles."""

from dataclasses import dataclass

import numpy as np

SHORTEST_PACKED = 4096
"""A shorter curve is not worth the time of packing it."""
QUANTILES = {"": 0.5, "_p05": 0.05, "_p95": 0.95}
"""By what each adds to a curve's name."""


@dataclass(frozen=True)
class Curve:
    """One seed's curve, without loss.

    `values[k] / divisor` holds from the position `starts[k]`; without `starts`, at position k.
    """

    values: np.ndarray
    length: int
    starts: np.ndarray | None = None
    divisor: int = 1

    @classmethod
    def of(cls, values: np.ndarray, rows: int) -> "Curve":
        """Pack a curve. Pocket's errors seldom change, and any errors are counts out of `rows`."""
        if len(values) < SHORTEST_PACKED:
            return cls(values, len(values))
        bits = values.view(np.int64)  # so that NaN equals NaN
        has_changed = np.append(True, bits[1:] != bits[:-1])
        if 16 * np.count_nonzero(has_changed) < len(values):
            return cls(values[has_changed], len(values), starts=np.flatnonzero(has_changed))
        with np.errstate(invalid="ignore"):
            counts = np.rint(values * rows).astype(np.min_scalar_type(rows))
        if np.array_equal(counts / rows, values):
            return cls(counts, len(values), divisor=rows)
        return cls(values, len(values))

    @property
    def last(self) -> float:
        return self.values[-1] / self.divisor

    def between(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Return what `values[start:stop]` was before it was packed."""
        if self.starts is None:
            return self.values[start:stop] / self.divisor
        edges = np.append(self.starts, self.length).clip(start, stop)
        return self.values.repeat(np.diff(edges))


def quantile_curves(curves: list[Curve]) -> dict[str, np.ndarray]:
    """Return each of the `QUANTILES` over the curves. One that has ended keeps its last value."""
    length = max(curve.length for curve in curves)
    size = max(1, 2**22 // len(curves))
    blocks = [
        _quantiles(curves, start, min(start + size, length)) for start in range(0, length, size)
    ]
    return dict(zip(QUANTILES, np.hstack(blocks), strict=True))


def _quantiles(curves: list[Curve], start: int, stop: int) -> np.ndarray:
    """Return what `np.quantile` would between these positions, but from one sort for all three."""
    values = np.empty((stop - start, len(curves)))
    values[:] = [curve.last for curve in curves]
    for column, curve in enumerate(curves):
        if curve.length > start:
            values[: curve.length - start, column] = curve.between(start, stop)
    values.sort(axis=1)
    ranks, fractions = np.divmod(np.array([*QUANTILES.values()]) * (len(curves) - 1), 1)
    below = values[:, ranks.astype(int)]
    above = values[:, ranks.astype(int) + 1]
    quantiles = below + fractions * (above - below)
    # NaN sorts last. It marks a point that some seed has not measured.
    return np.where(np.isnan(values[:, -1]), np.nan, quantiles.T)
