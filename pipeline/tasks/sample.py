"""The rows that one seed of a run trains on, and those that it is tested on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.datasets.dataset import Rows
from pipeline.errors import PocketlineError
from pipeline.learners.budget import Budget
from pipeline.learners.classes import Classes, Rule
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.pairs import Pair
from pipeline.transforms.preparation import Preparation


@dataclass(frozen=True, eq=False)
class Prepared:
    rows: np.ndarray
    """Positions in the split that these came from."""
    X: np.ndarray
    labels: np.ndarray
    """Positions in the run's classes, so 0 is y = +1; or real values."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def points(self) -> Points:
        return Points.of(self.X, 1 - 2 * self.labels)


@dataclass(frozen=True, eq=False)
class Sample:
    train: Prepared
    preparation: Preparation
    pair: Pair | None
    count: int
    """The number of classes."""
    rule: Rule
    _problems: dict[tuple[int, int], Problem] = field(default_factory=dict)

    def problem(self, iterations: int, seed: int) -> Problem:
        """The same object each time, so that learners share its walks."""
        fresh = Problem(self.train.points, iterations, seed)
        return self._problems.setdefault((iterations, seed), fresh)

    def classes(self, budget: Budget, seed: int) -> Classes:
        return Classes(self.train.X, self.train.labels, self.count, self.rule, budget, seed)

    def prepare(self, split: Rows, name: str) -> Prepared:
        """This run's rows of another split, seen as the training rows were."""
        rows, labels = _select(split.y, self.pair)
        if not len(rows):
            raise PocketlineError(f"The {name} set has no rows of this run's classes. Add some.")
        return Prepared(rows, self.preparation(split.X[rows]), labels)


def draw(
    train: Rows,
    *,
    copies: int,
    pair: Pair | None,
    count: int,
    rule: Rule,
    size: int | None,
    standardize: bool,
    transform: dict[str, Any],
    seed: int,
) -> Sample:
    originals = len(train.y) // copies
    rows, labels = _select(train.y[:originals], pair)
    if size is not None:
        # A larger size extends a smaller one, and every class is in it.
        order = np.random.default_rng([seed, 0]).permutation(len(rows))
        firsts = np.unique(labels[order], return_index=True)[1] if count else np.zeros(0, int)
        kept = np.sort(np.concatenate([order[firsts], np.delete(order, firsts)])[:size])
        rows, labels = rows[kept], labels[kept]
    rows = (rows + originals * np.arange(copies)[:, None]).ravel()
    features = train.X if len(rows) == len(train.X) else train.X[rows]
    preparation = Preparation.fit(features, standardize, transform, seed)
    prepared = Prepared(rows, preparation(features), np.tile(labels, copies))
    return Sample(prepared, preparation, pair, count, rule)


def _select(y: np.ndarray, pair: Pair | None) -> tuple[np.ndarray, np.ndarray]:
    if pair is None:
        return np.arange(len(y)), y
    rows = np.flatnonzero((y == pair.first) | (y == pair.second) | (pair.second is None))
    return rows, (y[rows] != pair.first).astype(int)
