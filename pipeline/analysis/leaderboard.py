"""Leaderboards: the setups of a group, ranked, and each compared with a baseline."""

import math
from dataclasses import dataclass

from pipeline.analysis.comparison import (
    Comparison,
    beats_commonest_class,
    common_pairs,
    compare,
    with_holm_correction,
)
from pipeline.analysis.grouping import group_runs
from pipeline.analysis.setups import Group, Setup
from pipeline.errors import PocketlineError, suggest
from pipeline.results.run_result import RunResult

DEFAULT_BASELINE = "pocket"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One row of a leaderboard."""

    setup: Setup
    pairs: list[str]
    """The pairs that it has in common with the baseline; or its own, if there are none."""
    errors: dict[str, float]
    """The means over those pairs of E_cv, E_val, E_in and E_out, where it has them."""
    comparison: Comparison
    trivial_pairs: list[str]
    """The pairs on which it is not shown to beat always answering the commonest class."""


@dataclass(frozen=True)
class Leaderboard:
    group: Group
    baseline: Setup
    standings: list[Standing]


def leaderboards(runs: list[RunResult], baseline: str | None = None) -> list[Leaderboard]:
    """Return a leaderboard for each set of test rows. `baseline` is a model or a row's label."""
    groups = group_runs(runs)
    if baseline is None:
        baseline = DEFAULT_BASELINE
    else:
        _require_known(baseline, groups)
    return [leaderboard(group, _choose_baseline(group, baseline)) for group in groups]


def leaderboard(group: Group, baseline: Setup) -> Leaderboard:
    """Compare each of a group's setups with the baseline, and rank them."""
    comparisons = with_holm_correction([compare(setup, baseline, group) for setup in group.setups])
    standings = []
    for setup, comparison in zip(group.setups, comparisons, strict=True):
        pairs = common_pairs(setup, baseline)
        if not pairs:
            pairs = sorted(setup.pairs)
        standing = Standing(
            setup=setup,
            pairs=pairs,
            errors=setup.mean_errors(pairs),
            comparison=comparison,
            trivial_pairs=_trivial_pairs(setup, pairs, group),
        )
        standings.append(standing)
    return Leaderboard(group, baseline, _ranked(standings))


def _require_known(baseline: str, groups: list[Group]) -> None:
    names = []
    for group in groups:
        for setup in group.setups:
            names += [setup.model, setup.label]
    if baseline not in names:
        remedy = suggest(baseline, dict.fromkeys(names))
        raise PocketlineError(f"No run that matches has the model {baseline!r}. {remedy}")


def _choose_baseline(group: Group, name: str) -> Setup:
    """Return the setup with this label; or else the best of this model, or else the best of all.

    The best has the most pairs, then the least held-out error, then the newest run.
    """
    candidates = [setup for setup in group.setups if setup.label == name]
    if not candidates:
        candidates = [setup for setup in group.setups if setup.model == name]
    if not candidates:
        candidates = group.setups

    def preference(setup: Setup) -> tuple[int, float, int]:
        held_out_error = _held_out_error(setup.mean_errors(setup.pairs))
        last_asked = max(run.asked for run in setup.runs)
        return -len(setup.pairs), held_out_error, -last_asked

    return min(candidates, key=preference)


def _trivial_pairs(setup: Setup, pairs: list[str], group: Group) -> list[str]:
    if not (group.is_classification and setup.has_answers):
        return []
    return [pair for pair in pairs if not beats_commonest_class(setup, pair, group)]


def _ranked(standings: list[Standing]) -> list[Standing]:
    """Return the rows in blocks of one model and one number of pairs, the most pairs first.

    Within a block only the held-out error counts, so that one model's settings are never ranked by
    their test error. A block is placed by its first row: by held-out error if every row has one,
    and otherwise by its difference from the baseline. Rows that tie keep their order.
    """
    blocks: dict[tuple[int, str], list[Standing]] = {}
    for standing in sorted(standings, key=lambda standing: _held_out_error(standing.errors)):
        blocks.setdefault((len(standing.pairs), standing.setup.model), []).append(standing)
    all_have_held_out = all(_held_out_error(standing.errors) < math.inf for standing in standings)

    def place(block: list[Standing]) -> tuple[int, float, str]:
        first = block[0]
        error = _held_out_error(first.errors) if all_have_held_out else first.comparison.difference
        return -len(first.pairs), 0.0 if error is None else error, first.setup.model

    return [standing for block in sorted(blocks.values(), key=place) for standing in block]


def _held_out_error(errors: dict[str, float]) -> float:
    """Return E_cv, or else E_val, or else infinity."""
    return errors.get("E_cv", errors.get("E_val", math.inf))
