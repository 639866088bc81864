"""The rows that one seed of a run trains on, and those that it is tested on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from pipeline.datasets.dataset import Rows
from pipeline.errors import PocketlineError
from pipeline.learners.budget import Budget
from pipeline.learners.classes import Classes, Voting, contest, decide, signal_count
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.storage.fitted import Fitted
from pipeline.storage.parallel import by_slices, cached_property
from pipeline.tasks.pairs import Pair
from pipeline.transforms.contract import Transform
from pipeline.transforms.preparation import Preparation

Splits = Callable[[str], Rows]
"""The features of "train", "test" or "validation", which are read only when asked for."""
SUFFIXES = {"train": "in", "test": "out", "validation": "val"}
"""E_in is measured on the training rows, and so on."""


@dataclass(frozen=True, eq=False)
class Prepared:
    rows: np.ndarray
    """Positions in the split that these came from."""
    X: np.ndarray
    labels: np.ndarray
    """Positions in the run's classes, so 0 is y = +1; or real values."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Prepared":
        return Prepared(self.rows[which], self.X[which], self.labels[which])

    @cached_property
    def points(self) -> Points:
        return Points.of(self.X, 1.0 - 2 * self.labels)


@dataclass(frozen=True, eq=False)
class Sampling:
    """How a run's rows are chosen and prepared, for any seed."""

    splits: Callable[[int], Splits]
    held_out: tuple[str, ...]
    copies: int
    """The training rows stand this many times: the originals, then each distortion of them."""
    pair: Pair | None
    classes: tuple[str, ...]
    """Empty for a real target."""
    voting: Voting
    size: int | None
    gaps: bool
    """Whether NaN is a gap in a table."""
    standardize: bool
    transform: Transform
    varies: bool
    """Whether the seed plays a part. If not, all seeds share one sample."""

    @property
    def count(self) -> int:
        return len(self.classes)

    def __getitem__(self, seed: int) -> "Sample":
        return self._draw(seed) if self.varies else replace(self._shared, seed=seed, problems={})

    def release(self) -> None:
        """The shared sample refers back to this, so it would last until a garbage collection."""
        vars(self).pop("_shared", None)

    def training_rows(self, train: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Their positions, with their copies', and their labels."""
        originals = len(train.y) // self.copies
        rows, labels = self._select(train.y[:originals])
        if self.size is not None:
            # A larger size extends a smaller one, and every class is in it.
            order = np.random.default_rng([seed, 0]).permutation(len(rows))
            firsts = np.unique(labels[order], return_index=True)[1] if self.count else order[:0]
            kept = np.sort(np.concatenate([order[firsts], np.delete(order, firsts)])[: self.size])
            rows, labels = rows[kept], labels[kept]
        if self.copies == 1:
            return rows, labels
        return (rows + originals * np.arange(self.copies)[:, None]).ravel(), np.tile(
            labels, self.copies
        )

    def fit(self, splits: Splits, rows: np.ndarray, labels: np.ndarray, seed: int) -> "Sample":
        """The sample of these training rows. Whatever is fitted sees them alone."""
        features = _take(splits("train").X, rows)
        preparation = Preparation.fit(
            features, labels, self.gaps, self.standardize, self.transform, seed
        )

        @cache
        def held_out(name: str) -> Prepared:
            split = splits(name)
            rows, labels = self._select(split.y)
            if not len(rows):
                raise PocketlineError(
                    f"The {name} set has no rows of this run's classes. Add some."
                )
            return Prepared(rows, preparation(_take(split.X, rows)), labels)

        train = Prepared(rows, preparation(features), labels)
        return Sample(self, splits, train, held_out, preparation, seed)

    def verdicts(self, model: Fitted, X: np.ndarray, voting: Voting) -> np.ndarray:
        """What a model says of each row: a pair's signal, a real value, or the class it chooses.

        Many classes have too many signals to keep.
        """

        def say(rows: np.ndarray) -> np.ndarray:
            if not np.isfinite(signals := model.apply(rows)).all():
                raise PocketlineError(
                    "It diverged: its signals are NaN or infinite. Take smaller steps."
                )
            if self.pair:
                return contest(signals, 2, voting, 0, 1)
            return decide(signals, self.count, voting) if self.count else signals[:, 0]

        return by_slices(say, X, signal_count(self.count, voting))

    def losses(self, verdicts: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each row, whether it is wrong; or its squared error."""
        if self.pair:
            return verdicts * (1 - 2 * labels) <= 0
        return verdicts != labels if self.count else (verdicts - labels) ** 2

    @cached_property
    def _shared(self) -> "Sample":
        return self._draw(0)

    def _draw(self, seed: int) -> "Sample":
        splits = self.splits(seed)
        return self.fit(splits, *self.training_rows(splits("train"), seed), seed)

    def _select(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if (pair := self.pair) is None:
            return np.arange(len(y)), y
        others = y != pair.first
        if (
            pair.second is None
            or (rows := (~others | (y == pair.second)).nonzero()[0]).size == y.size
        ):
            return np.arange(len(y)), others.astype(int)
        return rows, others[rows].astype(int)


@dataclass(frozen=True, eq=False)
class Sample:
    sampling: Sampling
    features: Splits
    train: Prepared
    held_out: Callable[[str], Prepared]
    """This run's rows of another split, seen as the training rows were."""
    preparation: Preparation
    seed: int
    problems: dict[int, Problem] = field(default_factory=dict)

    @property
    def splits(self) -> Mapping[str, Prepared]:
        """All its rows, by the suffix of the figures that are measured on them."""
        held_out = {SUFFIXES[name]: self.held_out(name) for name in self.sampling.held_out}
        return {"in": self.train} | held_out

    def problem(self, iterations: int) -> Problem:
        """The same object each time, so that learners share its walks."""
        if iterations not in self.problems:
            self.problems[iterations] = Problem(self.train.points, iterations, self.seed)
        return self.problems[iterations]

    def classes(self, budget: Budget) -> Classes:
        count, voting = self.sampling.count, self.sampling.voting
        return Classes(
            self.train.X, self.train.labels, count, voting, budget, self.seed, self.sampling.classes
        )


def _take(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X if len(rows) == len(X) else X[rows]
