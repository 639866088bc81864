"""One seed's curve, kept without loss in little memory until every seed's is known."""

from dataclasses import dataclass

import numpy as np

LONG = 4096
"""A shorter curve is not worth the time of packing it."""


@dataclass(frozen=True)
class Curve:
    """`values[k] / out_of` holds from the position `starts[k]`; without `starts`, at position k."""

    values: np.ndarray
    length: int
    starts: np.ndarray | None = None
    out_of: int = 1

    @classmethod
    def of(cls, values: np.ndarray, rows: int) -> "Curve":
        """Pocket's errors seldom change, and any walk's are small counts out of `rows`."""
        if len(values) < LONG:
            return cls(values, len(values))
        bits = values.view(np.int64)  # so that NaN equals NaN
        changed = np.append(True, bits[1:] != bits[:-1])
        if 16 * np.count_nonzero(changed) < len(values):
            return cls(values[changed], len(values), np.flatnonzero(changed))
        with np.errstate(invalid="ignore"):
            counts = np.rint(values * rows).astype(np.min_scalar_type(rows))
        if np.array_equal(counts / rows, values):
            return cls(counts, len(values), out_of=rows)
        return cls(values, len(values))

    @property
    def last(self) -> float:
        return self.values[-1] / self.out_of

    def between(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """What `values[start:stop]` was."""
        if self.starts is None:
            return self.values[start:stop] / self.out_of
        edges = np.append(self.starts, self.length).clip(start, stop)
        return self.values.repeat(np.diff(edges))
