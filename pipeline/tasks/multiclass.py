"""All classes from a linear learner's binary problems: errors at checkpoints."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.classes import Voting, decide
from pipeline.learners.contract import Linear
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import by_blocks, by_slices, parallel_map, slices
from pipeline.tasks.contract import Outcome, linear
from pipeline.tasks.sample import Prepared, Sample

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
        largest = max(map(len, problems))
        limits = np.array([b.iterations_for(largest) for b in budgets])
        longest = int(limits.max())
        steps = np.union1d(CHECKPOINTS[longest > CHECKPOINTS], limits)

        def solve(points: Points) -> tuple[np.ndarray, np.ndarray, int, bool]:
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
        sampling, count, voting = sample.sampling, sample.sampling.count, sample.sampling.voting
        errors = {
            suffix: np.concatenate(
                [_errors(W[some], rows, count, voting) for some in slices(len(W), 512 * W.shape[1])]
            )
            for suffix, rows in splits.items()
        }

        def until(last: int) -> Outcome:
            kept = [*np.flatnonzero(np.isin(steps[:last], CHECKPOINTS)), last]
            # The last point is in double precision, as the stored model will answer.
            model, curves = linear(W[last].copy()), {}
            verdicts = {
                key: sampling.verdicts(model, rows.X, voting) for key, rows in splits.items()
            }
            for suffix, rows in splits.items():
                final = sampling.losses(verdicts[suffix], rows.labels).mean()
                curves[f"E_{suffix}"] = np.append(errors[suffix][kept[:-1]], final)
            return Outcome(
                steps[kept],
                curves,
                bool(trained["converged"]) and last == len(steps) - 1,
                model,
                {"updates": int(trained["updates"][last])},
                lambda: {"steps": steps[kept], "weights": W[kept]},
                verdicts,
            )

        return [until(last) for last in _lasts(trained)]


def _errors(W: np.ndarray, rows: Prepared, count: int, voting: Voting) -> np.ndarray:
    """At each of some checkpoints."""
    # Only signs and ranks matter, so a power of two may bring any size within single precision.
    sizes = 2.0 ** np.frexp(np.abs(W).max(axis=(1, 2), keepdims=True))[1]
    stacked = (W / sizes).reshape(-1, W.shape[2]).T.astype(rows.X.dtype)

    def answers(X: np.ndarray) -> np.ndarray:
        return decide((X @ stacked).reshape(len(X), *W.shape[:2]), count, voting)

    said = by_blocks(partial(by_slices, answers, width=stacked.shape[1]), rows.X)
    return (said != rows.labels[:, None]).mean(axis=0)


def _lasts(trained: Arrays) -> list[int]:
    """The checkpoint at which each budget ends."""
    steps = trained["steps"]
    return np.searchsorted(steps, np.minimum(trained["limits"], steps[-1])).tolist()
