"""Two classes and a linear learner: errors at every iteration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.classes import Voting
from pipeline.learners.contract import Linear
from pipeline.learners.history import History
from pipeline.learners.points import Points
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import slices
from pipeline.tasks.contract import FRAMES, Outcome, linear
from pipeline.tasks.sample import Sample

LOSS_STEPS = np.r_[:1000, np.outer(10 ** np.arange(2, 7), np.arange(10, 100)).ravel()]
"""The loss costs fifty times what a count does, so a long run has it at ever fewer iterations."""


@dataclass(frozen=True)
class Binary:
    learner: Linear

    def voting(self, sample: Sample) -> Voting:
        return "ovo"

    def solve(self, sample: Sample, budgets: list[Budget]) -> list[Fitted]:
        limits = [budget.iterations_for(len(sample.train)) for budget in budgets]
        problem = sample.problem(max(limits))
        history = self.learner.learn(problem)
        return [linear(history.weights_at(problem.points, [limit])) for limit in limits]

    def train(self, sample: Sample, budgets: list[Budget]) -> Arrays:
        problem = sample.problem(max(b.iterations_for(len(sample.train)) for b in budgets))
        history = self.learner.learn(problem)
        return history.as_arrays() | {"mistakes": problem.mistakes(history)}

    def evaluate(self, trained: Arrays, sample: Sample, budgets: list[Budget]) -> list[Outcome]:
        history = History.from_arrays({k: v for k, v in trained.items() if k != "mistakes"})
        train, splits = sample.train.points, sample.splits
        curves = {"E_in": trained["mistakes"] / len(train)}
        for suffix, rows in splits.items():
            if suffix != "in":
                mistakes = history.curve(train, rows.points)
                curves[f"E_{suffix}"] = mistakes / len(rows)

        def within(limit: int) -> Outcome:
            end = min(limit, history.iterations)
            own = {key: values[: end + 1] for key, values in curves.items()}
            if self.learner.probability:
                steps = np.append(LOSS_STEPS[end > LOSS_STEPS], end)
                for suffix, rows in splits.items():
                    loss = own[f"cross_entropy_{suffix}"] = np.full(end + 1, np.nan)
                    loss[steps] = self._cross_entropy(rows.points, history.replay(train, steps, 64))
            return Outcome(
                np.arange(end + 1),
                own,
                bool(history.converged and history.iterations <= limit),
                linear(history.weights_at(train, [end])),
                {"updates": int(history.updates.searchsorted(end, "right"))},
                partial(_snapshots, history, train, end),
            )

        return [within(budget.iterations_for(len(train))) for budget in budgets]

    def _cross_entropy(self, points: Points, blocks: Iterator[np.ndarray]) -> np.ndarray:
        """The mean of −ln P(y | x), where P(y | x) is the probability of the signal y·(w·x)."""
        assert self.learner.probability
        X, least, probability = points.shared_X, np.finfo(float).tiny, self.learner.probability

        def total(W: np.ndarray, some: slice) -> list[float]:
            margins = points.y[some] * (W @ X[some].T)
            return [-np.log(np.maximum(probability(s), least)).sum() for s in margins]

        sums = [np.sum([total(W, some) for some in slices(len(X), len(W))], 0) for W in blocks]
        return np.concatenate(sums) / len(X)


def _snapshots(history: History, train: Points, end: int) -> Arrays:
    steps = np.unique((np.geomspace(end + 1, 1, FRAMES) - 1).round().astype(int))
    return {"steps": steps, "weights": history.weights_at(train, steps)[:, None]}
