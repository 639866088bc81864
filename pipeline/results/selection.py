"""`Selection`: the candidates that `select` compared, and the one that it chose."""

import math
from dataclasses import dataclass

from pipeline.results.names import as_text

ABSENT = object()
"""Stands for a setting that a candidate does not have. None is a value: `null`."""


@dataclass(frozen=True)
class Selection:
    keys: list[str]
    """The settings in which the candidates differ."""
    values: list[list[object]]
    """For each candidate, its value of each key, or ABSENT."""
    errors: list[float]
    """Each candidate's error on held-out training rows; NaN for one that diverged."""
    metric: str
    """`E_cv` or `E_val`."""

    @property
    def winner(self) -> int:
        """The position of the least error. A tie goes to the first, and NaN never wins."""
        least = min(error for error in self.errors if not math.isnan(error))
        return next(k for k, error in enumerate(self.errors) if error <= least * (1 + 1e-12))

    def table(self) -> list[list[object]]:
        """Return the header and the rows of `selection.csv`."""
        winner = self.winner
        rows: list[list[object]] = [[*self.keys, self.metric, "selected"]]
        for k, values in enumerate(self.values):
            cells = ["" if value is ABSENT else as_text(value) for value in values]
            rows.append([*cells, self.errors[k], as_text(k == winner)])
        return rows

    def summary(self) -> str:
        """Return the winning values, and say which lie at an end of those that were tried."""
        chosen = []
        at_edge = []
        for column, value in enumerate(self.values[self.winner]):
            key = self.keys[column]
            if value is not ABSENT:
                chosen.append(f"{key}={as_text(value)}")
            if self._is_at_edge(column, value):
                at_edge.append(key.rpartition(".")[2])
        text = " ".join(chosen)
        if at_edge:
            text += f" ({' and '.join(at_edge)} at the edge of the range)"
        diverged = sum(math.isnan(error) for error in self.errors)
        if diverged:
            text += f"; {diverged} diverged"
        return text

    def _is_at_edge(self, column: int, value: object) -> bool:
        tried = [row[column] for row in self.values]
        numbers = {x for x in tried if isinstance(x, int | float) and not isinstance(x, bool)}
        return len(numbers) > 1 and value in (min(numbers), max(numbers))
