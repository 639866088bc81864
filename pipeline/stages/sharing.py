"""Doing the same work for many specs, while they share all that they can.

- Specs that agree through `sample` share each seed's prepared rows.
- Specs that differ only in their budget share one training, if the learner allows it.
"""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning.sizes import is_light
from pipeline.stages.sample import Sample, Sampler
from pipeline.system.progress import reporting
from pipeline.system.threads import cores, map_on_threads
from pipeline.training.budget import Budget
from pipeline.training.learner import Learner

T = TypeVar("T")
Outcomes = dict[RunSpec, T | Exception]
"""What came of each spec. One spec's failure does not stop the others."""


@dataclass(frozen=True, eq=False)
class Training:
    """One call of a learner for each seed. It serves specs that differ only in their budget."""

    sampler: Sampler
    specs: list[RunSpec]
    learner: Learner
    budgets: list[Budget]
    """One for each spec."""
    seeds: range


SeedWork = Callable[[Sample, list[Training]], Sequence[Sequence[T] | Exception]]
"""Does one seed of some trainings. It returns for each a value for each spec, or its failure."""


def attempt(work: Callable[..., T], *arguments: object) -> T | Exception:
    """Return what `work` returns, or else the exception that it raises."""
    try:
        return work(*arguments)
    except Exception as error:
        return error


def one_by_one(work: Callable[[Training, Sample], list[T]]) -> SeedWork[T]:
    """Return the work that does each training of a seed in turn, whether or not others fail."""
    return lambda sample, trainings: [attempt(work, training, sample) for training in trainings]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return the items in groups with equal keys, in the order in which they first appear."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def trainings_by_rows(specs: list[RunSpec], inputs: Inputs) -> Iterator[list[Training]]:
    """Yield the trainings that the specs need, in groups that have the same rows and folds."""
    for same_rows in grouped(specs, lambda spec: (spec.key(through="sample"), spec.folds)):
        sampler = Sampler(same_rows[0], inputs.features(same_rows[0]), inputs.context)
        yield _trainings(same_rows, sampler)
        sampler.release()


def for_each_seed(
    trainings: list[Training], work: SeedWork[T], inputs: Inputs
) -> Outcomes[list[T]]:
    """Return for each spec of the trainings a value for each of its seeds, or its first failure.

    The trainings must have the same rows. Each seed's sample is drawn once for all of them.
    """
    values: dict[Training, list[Sequence[T] | Exception]] = {each: [] for each in trainings}
    failed: set[Training] = set()

    def do_seed(seed: int) -> dict[Training, Sequence[T] | Exception]:
        due = [each for each in trainings if seed in each.seeds and each not in failed]
        if not due:
            return {}
        results = attempt(lambda: work(due[0].sampler.draw(seed), due))
        if isinstance(results, Exception):
            results = [results] * len(due)
        by_training = dict(zip(due, results, strict=True))
        failed.update(each for each in due if isinstance(by_training[each], Exception))
        return by_training

    seeds = sorted({seed for each in trainings for seed in each.seeds})
    has_repeats = any(len(each.seeds) > 1 for each in trainings)
    may_use_threads = all(is_light(each.specs[0], inputs) for each in trainings)
    with reporting(len(seeds) if has_repeats else 0, "seeds") as report:
        for done, by_training in enumerate(_map_seeds(do_seed, seeds, may_use_threads), start=1):
            for training, result in by_training.items():
                values[training].append(result)
            report(done)

    outcomes: Outcomes[list[T]] = {}
    for training, results in values.items():
        failures = [result for result in results if isinstance(result, Exception)]
        if not failures:
            values_by_spec = map(list, zip(*results, strict=True))
            outcomes.update(zip(training.specs, values_by_spec, strict=True))
        elif len(training.specs) == 1:
            outcomes[training.specs[0]] = failures[0]
        else:
            # A long walk can fail after a short one has ended, which must not fail with it.
            alone = [_training([spec], training.sampler) for spec in training.specs]
            outcomes |= for_each_seed(alone, work, inputs)
    return outcomes


def _trainings(specs: list[RunSpec], sampler: Sampler) -> list[Training]:
    def key(spec: RunSpec) -> Hashable:
        if spec.learner.serves_several_budgets(sampler.task):
            return spec.key(without="budget"), spec.budget.for_learner(spec.learner).in_epochs
        return spec

    return [_training(group, sampler) for group in grouped(specs, key)]


def _training(specs: list[RunSpec], sampler: Sampler) -> Training:
    learner = specs[0].learner
    budgets = [spec.budget.for_learner(learner) for spec in specs]
    return Training(sampler, specs, learner, budgets, specs[0].seeds.all)


def _map_seeds(work: Callable[[int], T], seeds: list[int], may_use_threads: bool) -> Iterator[T]:
    """Yield `work` of each seed in order, on several threads if the first few show that it pays.

    Seeds that take under two milliseconds spend them in Python, where threads only wait for each
    other. The very first is not timed, as it also prepares the rows and loads the compiled code.
    """
    yield from map(work, seeds[:1])
    start = time.thread_time()
    yield from map(work, seeds[1:4])
    are_slow = time.thread_time() - start > 0.005
    if not (may_use_threads and are_slow and cores() > 1):
        yield from map(work, seeds[4:])
        return
    lots = [seeds[first : first + 8] for first in range(4, len(seeds), 8)]
    for results in map_on_threads(lambda lot: [work(seed) for seed in lot], lots, cores()):
        yield from results
