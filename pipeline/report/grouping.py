"""Sorting runs so that only like is ever put together with like."""

from dataclasses import dataclass, field
from itertools import combinations
from statistics import mean, median
from typing import TYPE_CHECKING

from pipeline.config import Settings

if TYPE_CHECKING:
    from pipeline.tracking.reading import Logged

_SHARED = set(Settings.model_fields) - {"model", "pick", "init", "iterations", "epochs"}


@dataclass
class Setup:
    """Runs that differ in nothing but pair and seed."""

    shared: dict[str, str]
    """The settings of the data and its features."""
    learner: dict[str, str]
    """The model and its options."""
    budget: dict[str, str]
    by_pair: dict[str, list["Logged"]] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, str]:
        return self.shared | self.learner | self.budget

    @property
    def amount(self) -> int:
        return int(next(iter(self.budget.values())))

    def value(self, pair: str, metric: str = "E_out") -> float | None:
        """The median over the pair's seeds."""
        values = [run.metrics[metric] for run in self.by_pair[pair] if metric in run.metrics]
        return median(values) if values else None

    def errors(self, metric: str = "E_out") -> dict[str, float]:
        values = {pair: self.value(pair, metric) for pair in self.by_pair}
        return {pair: value for pair, value in values.items() if value is not None}


def setups_of(runs: list["Logged"]) -> list[Setup]:
    setups: dict[str, Setup] = {}
    # A forced repeat, or the same run in two experiments, counts once.
    for run in {run.tags["fingerprint"]: run for run in reversed(runs)}.values():
        params = {k: v for k, v in sorted(run.params.items()) if k not in ("pair", "seed")}
        shared = {k: params.pop(k) for k in list(params) if k.partition(".")[0] in _SHARED}
        shared |= {key: run.tags[key][:8] for key in ("data_digest", "code_digest")}
        measure = "epochs" if "epochs" in params else "iterations"
        budget = {measure: params.pop(measure)}
        setup = Setup(shared, {"model": params.pop("model")} | params, budget)
        setup = setups.setdefault(repr(setup.settings), setup)
        setup.by_pair.setdefault(run.params.get("pair", "–"), []).append(run)
    return sorted(setups.values(), key=lambda s: (repr(s.shared), repr(s.learner), s.amount))


def grouped(setups: list[Setup], part: str) -> list[list[Setup]]:
    groups: dict[str, list[Setup]] = {}
    for setup in setups:
        groups.setdefault(repr(getattr(setup, part)), []).append(setup)
    return list(groups.values())


def by_budget(setups: list[Setup]) -> tuple[list[float], list[float], int]:
    """Iteration budgets, the mean E_out at each over the pairs that all have, and their number."""
    setups = [setup for setup in setups if "iterations" in setup.budget]
    pairs = set.intersection(*(set(setup.by_pair) for setup in setups)) if setups else set()
    if len(setups) < 2 or not pairs:
        return [], [], 0
    means = [mean(error for p, error in s.errors().items() if p in pairs) for s in setups]
    return [setup.amount for setup in setups], means, len(pairs)


def optima(setups: list[Setup]) -> dict[str, float]:
    """The least E_in that a line can have on each pair, where some run has worked it out."""
    return {pair: e for setup in setups for pair, e in setup.errors("E_in_optimum").items()}


def rivals(setups: list[Setup]) -> list[tuple[Setup, Setup]]:
    """Every two setups on the same data that differ in one choice."""
    found = []
    for a, b in combinations(setups, 2):
        ours, theirs = a.settings, b.settings
        differing = {k.partition(".")[0] for k in ours | theirs if ours.get(k) != theirs.get(k)}
        if "model" in differing:  # an option that only one of them has is part of that choice
            differing -= a.learner.keys() ^ b.learner.keys()
        if len(differing) == 1 and len(a.by_pair.keys() & b.by_pair.keys()) > 1:
            (choice,) = differing
            if choice not in ("iterations", "epochs", "data", "data_digest", "code_digest"):
                found.append((a, b))
    return found
