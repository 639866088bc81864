"""`Setup`, the runs that make one row of a leaderboard, and `Group`, the setups that make one."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, mean
from typing import NamedTuple

import numpy as np

from pipeline.results.names import Params, shared_params
from pipeline.results.run_result import HEADLINES, RunResult
from pipeline.storage.arrays import Arrays

NO_PAIR = "–"
"""Stands for the pair of a run that has a real target."""


@dataclass(eq=False)
class Setup:
    """Runs that differ in nothing but pair and seed."""

    settings: Params
    """Their other settings, with short digests of their `code` and of any fixed data."""
    runs_by_pair: dict[str, list[RunResult]] = field(default_factory=dict)
    distinguishing_settings: str = ""
    """The settings that tell it from the others in its group, as text."""

    @property
    def model(self) -> str:
        return self.settings.get("model", "?")

    @property
    def label(self) -> str:
        return f"{self.model} {self.distinguishing_settings}".strip()

    @property
    def pairs(self) -> list[str]:
        return list(self.runs_by_pair)

    @property
    def runs(self) -> list[RunResult]:
        return [run for runs in self.runs_by_pair.values() for run in runs]

    @property
    def effective_settings(self) -> Params:
        """Its settings without the code digest, and without a budget that it does not use."""
        settings = dict(self.settings)
        settings.pop("code", None)
        if settings.get("iterations") == "none":
            del settings["iterations"]
        return settings

    @property
    def is_random_with_one_seed(self) -> bool:
        seeds = {seed for run in self.runs for seed in run.seeds}
        return len(seeds) == 1 and self.runs[0].params.get("seed") != "none"

    @cached_property
    def answers(self) -> dict[str, list[Arrays]]:
        """For each pair, the answers of each of its runs."""
        return {pair: [run.answers for run in runs] for pair, runs in self.runs_by_pair.items()}

    @property
    def has_answers(self) -> bool:
        """Whether every run kept its answers, which those of release 0.1.0 did not."""
        return all(all(answers) for answers in self.answers.values())

    def row_losses(self, pair: str) -> np.ndarray:
        """Return the loss on each of a pair's test rows, as a mean over the runs."""
        return np.mean([answers["loss"] for answers in self.answers[pair]], axis=0)

    def errors_by_pair(self, metric: str = "E_out") -> dict[str, float]:
        """Return a metric's mean over the seeds, for each pair that has the metric."""
        errors = {}
        for pair, runs in self.runs_by_pair.items():
            values = [_mean_over_seeds(run, metric) for run in runs if metric in run.metrics]
            if values:
                errors[pair] = mean(values)
        return errors

    def mean_error(self, metric: str, pairs: list[str]) -> float | None:
        """Return a metric's mean over these pairs, or None if any of them lacks it."""
        errors = self.errors_by_pair(metric)
        if not errors.keys() >= set(pairs):
            return None
        return mean(errors[pair] for pair in pairs)

    def mean_errors(self, pairs: list[str]) -> dict[str, float]:
        """Return the means over these pairs of E_cv, E_val, E_in and E_out, where it has them."""
        means = {metric: self.mean_error(metric, pairs) for metric in HEADLINES}
        return {metric: error for metric, error in means.items() if error is not None}

    def errors_by_seed(self, pairs: list[str]) -> dict[int, float]:
        """Return the mean E_out over these pairs, for each seed that they all have."""
        by_pair = [_errors_by_seed(self.runs_by_pair[pair]) for pair in pairs]
        common_seeds = set(by_pair[0]).intersection(*by_pair)
        return {seed: fmean(errors[seed] for errors in by_pair) for seed in sorted(common_seeds)}


@dataclass(eq=False)
class Group:
    """Setups that were tested on the same rows, and so can be compared."""

    setups: list[Setup]
    title: str = ""

    @property
    def pairs(self) -> set[str]:
        """The pairs that any of its setups has."""
        return {pair for setup in self.setups for pair in setup.pairs}

    @property
    def is_classification(self) -> bool:
        return self._any_run.is_classification

    @property
    def data_follows_seed(self) -> bool:
        return self._any_run.data_follows_seed

    @property
    def splits_overlap(self) -> bool:
        """Whether its seeds split the same rows in different ways, and do not draw new ones."""
        return self._any_run.tags.get("data_by_seed", "").startswith("split")

    @property
    def shared_settings(self) -> Params:
        """The settings that have one value wherever they apply."""
        return shared_params([setup.effective_settings for setup in self.setups])

    @property
    def _any_run(self) -> RunResult:
        return self.setups[0].runs[0]


class ValueOrder(NamedTuple):
    """Sorts a setting's values: numbers first and by size, then words."""

    is_word: bool
    number: float
    text: str


def value_order(text: str) -> ValueOrder:
    """Return the sort key of a setting's value."""
    try:
        return ValueOrder(is_word=False, number=float(text), text=text)
    except ValueError:
        return ValueOrder(is_word=True, number=0, text=text)


def settings_text(settings: Params) -> str:
    """Return settings as one types them, such as `features=raw iterations=100`."""
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _mean_over_seeds(run: RunResult, metric: str) -> float:
    """Return a metric's mean. With several seeds, its bare name holds their median."""
    return run.metrics.get(f"{metric}_mean", run.metrics[metric])


def _errors_by_seed(runs: list[RunResult]) -> dict[int, float]:
    """Return the E_out of each seed of these runs."""
    errors: dict[int, float] = {}
    for run in runs:
        figures = run.seed_figures if len(run.seeds) > 1 else {}
        if figures:
            seeds = figures["seed"].astype(int).tolist()
            errors.update(zip(seeds, figures["E_out"].tolist(), strict=True))
        else:
            errors[run.seeds[0]] = run.metrics["E_out"]
    return errors
