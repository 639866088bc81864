"""One learner's training, which may serve several budgets and be repeated for several seeds."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.storage.parallel import parallel_map
from pipeline.storage.progress import Meter, metered
from pipeline.tasks.binary import Binary
from pipeline.tasks.contract import Task
from pipeline.tasks.direct import Direct
from pipeline.tasks.multiclass import Multiclass
from pipeline.tasks.sample import Sample, Sampling

T = TypeVar("T")
Metric = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True, eq=False)
class Training:
    sampling: Sampling
    learner: Linear | Nonlinear
    budgets: list[Budget]
    seeds: range
    metrics: Mapping[str, Metric] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        if isinstance(self.learner, Nonlinear) or not self.sampling.count:
            return Direct(self.learner)
        return Binary(self.learner) if self.sampling.pair else Multiclass(self.learner)


def each_seed(
    trainings: Sequence[Training],
    work: Callable[[Sample, list[Training]], Sequence[T | Exception]],
    side_by_side: bool,
) -> list[list[T] | Exception]:
    """For each training, what `work` made of each of its seeds, or else its first failure.

    The trainings have one sampling. Each seed's sample is drawn once, for all that have the seed.
    """
    made: dict[Training, list[T | Exception]] = {training: [] for training in trainings}
    failed: set[Training] = set()
    done: list[int] = []

    def at(seed: int) -> dict[Training, T | Exception]:
        due = [t for t in trainings if seed in t.seeds and t not in failed]
        try:
            results = work(due[0].sampling[seed], due) if due else []
        except Exception as error:
            results = [error] * len(due)
        named = dict(zip(due, results, strict=True))
        failed.update(t for t, result in named.items() if isinstance(result, Exception))
        done.append(seed)
        return named

    seeds = sorted({seed for training in trainings for seed in training.seeds})
    with metered(
        Meter("seeds", len(seeds) * any(len(t.seeds) > 1 for t in trainings), done.__len__)
    ):
        first, start = [*map(at, seeds[:1])], time.thread_time()
        first += map(at, seeds[1:4])
        # Seeds this quick spend their time in Python, where threads would only wait for each other.
        spread = parallel_map if side_by_side and time.thread_time() - start > 0.005 else map
        lots = [seeds[k : k + 8] for k in range(4, len(seeds), 8)]
        for results in chain(first, *spread(lambda some: [*map(at, some)], lots)):
            for training, result in results.items():
                made[training].append(result)
    trainings[0].sampling.release()
    return [_whole(results) for results in made.values()]


def _whole(results: list[T | Exception]) -> list[T] | Exception:
    failure = next((result for result in results if isinstance(result, Exception)), None)
    return failure or [result for result in results if not isinstance(result, Exception)]
