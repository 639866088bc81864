"""All classes from a linear learner's binary problems: errors at checkpoints."""

from dataclasses import dataclass

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.classes import Voting, decide
from pipeline.learners.contract import Linear
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import by_blocks, parallel_map
from pipeline.tasks.contract import Outcome, linear
from pipeline.tasks.sample import Sample

CHECKPOINTS = np.array([0, *(m * 10**e for e in range(8) for m in (1, 2, 5))])


@dataclass(frozen=True)
class Multiclass:
    learner: Linear

    def voting(self, sample: Sample) -> Voting:
        return sample.sampling.voting

    def solve(self, sample: Sample, budgets: list[Budget]) -> list[Fitted]:
        trained = self.train(sample, budgets)
        return [linear(trained["weights"][last]) for last in _lasts(trained)]

    def train(self, sample: Sample, budgets: list[Budget]) -> Arrays:
        """Steps count the iterations of the largest problem; in epochs, the others keep pace."""
        budget = max(budgets, key=lambda b: b.amount)
        problems = sample.classes(budget).binary_problems()
        limits = np.array([b.iterations_for(max(map(len, problems))) for b in budgets])
        longest = int(limits.max())
        steps = np.union1d(CHECKPOINTS[longest > CHECKPOINTS], limits)

        def solve(shared: Points) -> tuple[np.ndarray, np.ndarray, int, bool]:
            # A copy of the handle, so that what scoring caches on it is freed with this problem.
            points = Points(shared.pool, shared.members, shared.y)
            own = budget.iterations_for(len(points))
            history = self.learner.learn(Problem(points, own, sample.seed))
            paced = steps * own // max(longest, 1)
            end = -(-history.iterations * longest // max(own, 1))
            updates = history.updates.searchsorted(paced, "right")
            return history.weights_at(points, paced), updates, end, history.converged

        weights, updates, ends, converged = zip(
            *parallel_map(solve, problems, "binary problems"), strict=True
        )
        end = min(max(ends), longest)
        kept = int(np.searchsorted(steps, end)) + 1
        return {
            "steps": np.minimum(steps[:kept], end),
            "weights": np.stack(weights, axis=1)[:kept],
            "updates": np.sum(updates, axis=0)[:kept],
            "limits": limits,
            "converged": np.array(all(converged)),
        }

    def evaluate(self, trained: Arrays, sample: Sample, budgets: list[Budget]) -> list[Outcome]:
        steps, W, splits = trained["steps"], trained["weights"], sample.splits
        count, voting = sample.sampling.count, sample.sampling.voting
        # Only signs and ranks matter, so a power of two may bring any size within single precision.
        sizes = 2.0 ** np.frexp(np.abs(W).max(axis=(1, 2), keepdims=True))[1]
        stacked = (W / sizes).reshape(-1, W.shape[2]).T.astype(sample.train.X.dtype)

        def answers(X: np.ndarray) -> np.ndarray:
            return decide((X @ stacked).reshape(len(X), *W.shape[:2]), count, voting)

        errors = {
            suffix: (by_blocks(answers, rows.X) != rows.labels[:, None]).mean(axis=0)
            for suffix, rows in splits.items()
        }

        def until(last: int) -> Outcome:
            kept = [*np.flatnonzero(np.isin(steps[:last], CHECKPOINTS)), last]
            # The last point is in double precision, as the stored model will answer.
            model, curves = linear(W[last].copy()), {}
            signals = {suffix: model.apply(rows.X) for suffix, rows in splits.items()}
            for suffix, rows in splits.items():
                final = sample.sampling.losses(signals[suffix], rows.labels, voting).mean()
                curves[f"E_{suffix}"] = np.append(errors[suffix][kept[:-1]], final)
            return Outcome(
                steps[kept],
                curves,
                bool(trained["converged"]) and last == len(steps) - 1,
                model,
                {"updates": int(trained["updates"][last])},
                lambda: {"steps": steps[kept], "weights": W[kept]},
                signals,
            )

        return [until(last) for last in _lasts(trained)]


def _lasts(trained: Arrays) -> list[int]:
    """The checkpoint at which each budget ends."""
    steps = trained["steps"]
    return np.searchsorted(steps, np.minimum(trained["limits"], steps[-1])).tolist()
