"""Stage 4: replay what was learned on the held-out rows, and work out each run's figures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pipeline import theory
from pipeline.folders import Arrays
from pipeline.grid import Unit
from pipeline.learners import exact
from pipeline.learners.classes import decide
from pipeline.model import Model
from pipeline.runs import Run
from pipeline.stages.train import Course, Samples
from pipeline.tasks.outcome import SUFFIXES, Outcome, trace_of
from pipeline.tasks.reference import rule_of
from pipeline.tasks.sample import Prepared, Sample


@dataclass(frozen=True)
class Evaluation:
    """A run's numbers. Its model and rows are those of its first seed."""

    unit: Unit
    run: Run
    trace: Arrays
    seeds: Arrays
    """Each seed's final figures."""
    figures: dict[str, float]
    model_at: Callable[[int], Model]
    sample: Sample
    test: Prepared

    @cached_property
    def model(self) -> Model:
        return self.model_at(int(self.seeds["iterations"][0]))

    @cached_property
    def test_signals(self) -> np.ndarray:
        return self.model.signals(self.test.X)

    @cached_property
    def answers(self) -> np.ndarray:
        return decide(self.test_signals, self.sample.count, self.model.rule)

    @cached_property
    def confusion(self) -> np.ndarray:
        """Test rows by true class and answer. The last column counts the undecided."""
        counts = np.zeros((self.sample.count, self.sample.count + 1), int)
        np.add.at(counts, (self.test.labels, self.answers), 1)
        return counts

    @cached_property
    def most_confused(self) -> list[tuple[int, int, int]]:
        """(a, b, errors either way) for every pair of classes, the worst first."""
        both = self.confusion[:, :-1] + self.confusion[:, :-1].T
        pairs = [
            (int(a), int(b), int(both[a, b]))
            for a, b in np.transpose(np.triu_indices(len(both), 1))
        ]
        return sorted(pairs, key=lambda pair: -pair[2])


class Examiner:
    """Evaluates a unit's runs, keeping what they have in common."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.unit = samples, samples.unit
        source = self.unit.source
        self._splits = lru_cache(maxsize=1)(
            lambda sample: (
                {"train": sample.train}
                | {s: sample.prepare(rows, s) for s, rows in source.held_out.items()}
            )
        )

    def evaluate(self, course: Course, trained: list[Arrays]) -> list[Evaluation]:
        task, learner, unit = course.task, course.runs[0].learner, self.unit
        budgets = [run.budget for run in course.runs]
        first: list[Sample] = []

        def one_seed(seed: int, sample: Sample) -> list[Outcome]:
            splits = self._splits(sample)
            outcomes = task.evaluate(trained[seed - unit.seed], sample, splits, learner, budgets)
            if seed == unit.seed:
                first.append(sample)
                return outcomes
            # Only the first seed's weights are wanted, and the others' would hold on to their rows.
            return [Outcome(o.steps, o.curves, o.converged, lambda step: {}) for o in outcomes]

        by_run = zip(*self.samples.each_seed(course, one_seed), strict=True)
        return [
            self._summarise(run, list(outcomes), first[0])
            for run, outcomes in zip(course.runs, by_run, strict=True)
        ]

    def _summarise(self, run: Run, outcomes: list[Outcome], sample: Sample) -> Evaluation:
        unit, splits = self.unit, self._splits(sample)
        trace = trace_of(outcomes)
        seeds = {
            "seed": unit.seed + np.arange(len(outcomes)),
            "iterations": np.array([o.steps[-1] for o in outcomes]),
            "converged": np.array([int(o.converged) for o in outcomes]),
        } | {key: np.array([o.curves[key][-1] for o in outcomes]) for key in outcomes[0].curves}

        e_in, e_out = trace["E_in"][-1], trace["E_out"][-1]
        figures = {
            "iterations_done": np.median(seeds["iterations"]),
            "converged": seeds["converged"].mean(),
            "gap": e_out - e_in,
        }
        for split, rows in splits.items():
            suffix = SUFFIXES[split]
            figures[f"rows_{suffix}"] = len(rows)
            if unit.classes:
                figures[f"errors_{suffix}"] = round(trace[f"E_{suffix}"][-1] * len(rows), 1)
        if unit.classes:
            interval = theory.wilson_interval(e_out, len(splits["test"]))
            figures["E_out_low"], figures["E_out_high"] = interval
        if unit.pair and hasattr(run.learner, "learn"):
            count, dimension = sample.train.X.shape
            slack = theory.vc_slack(count // unit.source.copies, dimension)
            figures |= {"vc_dimension": dimension, "vc_bound": e_in + slack}
        if unit.pair and "separability" in run.extras:
            figures["separable"] = self._separable
        if "optimum" in run.extras:
            figures |= {"E_in_optimum": self._optimum, "above_optimum": e_in - self._optimum}

        def model_at(step: int) -> Model:
            source, job = unit.source, unit.job
            return Model(
                source.schema, source.framing, job.features, job.deskew, sample.preparation,
                run.model, outcomes[0].weights_at(step), unit.classes, rule_of(run.learner, sample),
            )  # fmt: skip

        numbers = {key: float(value) for key, value in figures.items()}
        return Evaluation(unit, run, trace, seeds, numbers, model_at, sample, splits["test"])

    def _per_sample(self, measure: Callable[[Sample], float]) -> list[float]:
        count = self.unit.job.repeats if self.samples.vary else 1
        return [measure(self.samples[self.unit.seed + k]) for k in range(count)]

    @cached_property
    def _separable(self) -> float:
        return float(np.mean(self._per_sample(lambda s: theory.is_separable(s.train.points))))

    @cached_property
    def _optimum(self) -> float:
        def fewest(sample: Sample) -> float:
            problem = sample.problem(0, 0)
            return problem.mistakes(exact.learn(problem))[-1] / len(problem.points)

        return float(np.median(self._per_sample(fewest)))
