"""`select`: choosing one spec among several, before the run, by its error on held-out rows."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from pipeline.config.job import RULE_DEFAULTS
from pipeline.config.spec import RunSpec
from pipeline.results.selection import ABSENT, Selection
from pipeline.training.trajectory import Diverged


def competes(key: str, select: Collection[str]) -> bool:
    """Return whether `select` chooses this key.

    A choice such as `features` brings its options with it, and `pick` stands for every model's.
    """
    model_option = key.rpartition(".")[2] if key.startswith("model.") else None
    for selected in select:
        if key == selected or key.startswith(f"{selected}."):
            return True
        if selected == model_option and selected in RULE_DEFAULTS:
            return True
    return False


def for_final_fit(spec: RunSpec) -> RunSpec:
    """Return the spec with which a winner is trained again: on all the training rows."""
    return spec.with_values(validation=0.0) if spec.extraction.validation else spec


def values_tried(specs: Iterable[RunSpec], select: Collection[str] = ()) -> dict[str, list[object]]:
    """Return the distinct values that the specs have for each key, as one would type them."""
    values: dict[str, list[object]] = {}
    for spec in specs:
        for key, value in spec.settings.items():
            known = values.setdefault(key, [])
            if value not in known:
                known.append(value)
    # A model that has no use for a seed or a budget has None, and one repeat. Those were not typed.
    for key in ("seed", "iterations", "epochs"):
        null_was_typed = key == "epochs" and key in select
        if len(values[key]) > 1 and not null_was_typed:
            values[key] = [value for value in values[key] if value is not None]
    values["repeats"] = [max(values["repeats"])]  # type: ignore[type-var]
    return values


@dataclass(frozen=True, eq=False)
class Search:
    """Specs that compete. Only the winner is trained on all the rows, and tested."""

    candidates: list[RunSpec]
    select: list[str]
    """The keys of the `select` setting that apply to these candidates."""

    @cached_property
    def values(self) -> dict[str, list[object]]:
        return values_tried(self.candidates, self.select)

    @cached_property
    def competing_keys(self) -> list[str]:
        """The keys in which the candidates differ."""
        return [key for key, values in self.values.items() if len(values) > 1]

    def selection(self, errors: list[float]) -> Selection:
        """Return the choice among the candidates, given their held-out errors."""
        rows = [[self._value(spec, key) for key in self.competing_keys] for spec in self.candidates]
        metric = "E_cv" if self.candidates[0].folds else "E_val"
        return Selection(self.competing_keys, rows, errors, metric)

    def winner(self, selection: Selection) -> RunSpec:
        """Return the spec of the run that follows the search."""
        return for_final_fit(self.candidates[selection.winner])

    def _value(self, spec: RunSpec, key: str) -> object:
        value = spec.settings.get(key, ABSENT)
        return value if value in self.values[key] else ABSENT


def errors_of_candidates(outcomes: list[float | Exception]) -> list[float]:
    """Return the errors, with NaN for a candidate that diverged and so has lost.

    Any other failure is a fault to be mended, and is raised. So is the divergence of them all.
    """
    failures = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    for failure in failures:
        if not isinstance(failure, Diverged):
            raise failure
    if len(failures) == len(outcomes):
        raise failures[0]
    return [math.nan if isinstance(outcome, Exception) else outcome for outcome in outcomes]
