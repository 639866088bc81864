"""One result, with no history: a learner that is not linear, or a real-valued target."""

from dataclasses import dataclass

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.classes import Voting
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays, part, prefixed
from pipeline.tasks.contract import Outcome, linear
from pipeline.tasks.sample import Sample


@dataclass(frozen=True)
class Direct:
    learner: Linear | Nonlinear

    def voting(self, sample: Sample) -> Voting:
        by_class = isinstance(self.learner, Nonlinear) and self.learner.one_signal_a_class
        return "ovr" if by_class else sample.sampling.voting

    def solve(self, sample: Sample, budgets: list[Budget]) -> list[Fitted]:
        return [self._fit(sample, budget) for budget in budgets]

    def train(self, sample: Sample, budgets: list[Budget]) -> Arrays:
        models = enumerate(self.solve(sample, budgets))
        return {k: v for n, model in models for k, v in prefixed(str(n), model.arrays()).items()}

    def evaluate(self, trained: Arrays, sample: Sample, budgets: list[Budget]) -> list[Outcome]:
        return [self._score(part(str(n), trained), sample) for n in range(len(budgets))]

    def _fit(self, sample: Sample, budget: Budget) -> Fitted:
        if isinstance(self.learner, Nonlinear):
            return self.learner.fit(sample.classes(budget))
        points = Points.of(sample.train.X, sample.train.labels)
        limit = budget.iterations_for(len(points))
        history = self.learner.learn(Problem(points, limit, sample.seed))
        return linear(history.weights_at(points, [limit]))

    def _score(self, arrays: Arrays, sample: Sample) -> Outcome:
        """What is scored is what was stored, so a model that cannot be read back fails here."""
        if isinstance(self.learner, Nonlinear):
            model = Fitted(self.learner.restore(arrays), lambda: arrays)
            counts = self.learner.figures(arrays)
        else:
            model, counts = linear(arrays["w"]), {}
        sampling, verdicts, curves = sample.sampling, {}, {}
        for suffix, rows in sample.splits.items():
            said = verdicts[suffix] = sampling.verdicts(model, rows.X, self.voting(sample))
            curves[f"E_{suffix}"] = sampling.losses(said, rows.labels).mean(keepdims=True)
        return Outcome(np.zeros(1, int), curves, True, model, counts, verdicts=verdicts)
