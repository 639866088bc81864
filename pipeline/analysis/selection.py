"""Choosing among candidates by their error on held-out training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Spell = Callable[[object], str]
ABSENT = object()
"""Stands for a setting that a candidate does not have. None is a value: `null`."""


def winner(errors: Sequence[float]) -> int:
    """The least error. A tie goes to the first, and NaN never wins."""
    least = min(error for error in errors if not math.isnan(error))
    return next(k for k, error in enumerate(errors) if error <= least * (1 + 1e-12))


@dataclass(frozen=True)
class Contest:
    keys: list[str]
    values: list[list[object]]
    """For each candidate, its value of each key; ABSENT where it has no such setting."""
    errors: list[float]
    measure: str

    def table(self, spell: Spell) -> list[list[object]]:
        best = winner(self.errors)
        rows = [
            [*("" if v is ABSENT else spell(v) for v in values), error, spell(k == best)]
            for k, (values, error) in enumerate(zip(self.values, self.errors, strict=True))
        ]
        return [[*self.keys, self.measure, "selected"], *rows]

    def verdict(self, spell: Spell) -> str:
        """The winning values, and which of them lie at an end of those that were tried."""
        chosen, edges = [], []
        for j, value in enumerate(self.values[winner(self.errors)]):
            tried = {row[j] for row in self.values if type(row[j]) in (int, float)}
            if value is not ABSENT:
                chosen.append(f"{self.keys[j]}={spell(value)}")
            if len(tried) > 1 and value in (min(tried), max(tried)):  # type: ignore[type-var]
                edges.append(_short(self.keys[j]))
        edge = f" ({' and '.join(edges)} at the edge of the range)" if edges else ""
        lost = sum(map(math.isnan, self.errors))
        return " ".join(chosen) + edge + (f"; {lost} diverged" if lost else "")

    def series(
        self, spell: Spell
    ) -> tuple[str, list[str], dict[str, list[tuple[int, float]]], tuple[int, float]]:
        """For a plot: the key along x, its values, a line for each of the rest, and the winner."""
        columns = list(zip(*self.values, strict=True))
        shared = [j for j, column in enumerate(columns) if ABSENT not in column]
        one_model = "model" not in self.keys or len(shared) == len(columns)
        along = (
            [max(shared, key=lambda j: len({*map(spell, columns[j])}))]
            if shared and one_model
            else []
        )

        def words(row: list[object], at: Sequence[int]) -> str:
            named = ((_short(self.keys[j]), row[j]) for j in at if row[j] is not ABSENT)
            return " ".join(spell(v) if isinstance(v, str) else f"{k}={spell(v)}" for k, v in named)

        if along:
            (j,) = along
            ticks = [spell(value) for value in columns[j]]
            lines = [words(row, [k for k in range(len(row)) if k != j]) for row in self.values]
        else:  # the models have unlike options, so each candidate has a place of its own
            ticks = [words(row, range(len(row))) for row in self.values]
            lines = [tick.partition(" ")[0] for tick in ticks]
        places = {tick: x for x, tick in enumerate(dict.fromkeys(ticks))}
        points = [(places[tick], error) for tick, error in zip(ticks, self.errors, strict=True)]
        series: dict[str, list[tuple[int, float]]] = {}
        for line, point in zip(lines, points, strict=True):
            series.setdefault(line, []).append(point)
        return self.keys[along[0]] if along else "", [*places], series, points[winner(self.errors)]


def _short(key: str) -> str:
    return key.rpartition(".")[2]
