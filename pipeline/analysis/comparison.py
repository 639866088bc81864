"""Comparing one setup with a baseline: which units are paired, and whether a test applies."""

from dataclasses import dataclass, replace
from statistics import mean
from typing import Literal

import numpy as np

from pipeline.analysis.paired import (
    SIGNIFICANCE_LEVEL,
    Interval,
    PairedDifference,
    holm,
    row_contributions,
    seed_variance,
)
from pipeline.analysis.setups import Group, Setup

CANNOT_TELL_APART = "cannot tell apart"
_TIE_TOLERANCE = 1e-12

Counted = Literal["pairs", "seeds", "rows"]


@dataclass(frozen=True)
class Score:
    """On how many pairs, seeds or rows a setup has less error than the baseline, and more."""

    wins: int
    losses: int
    counted: Counted


@dataclass(frozen=True, kw_only=True)
class PairedTest:
    interval: Interval
    p_alone: float
    p: float
    """With Holm's correction for the other tests of the leaderboard."""

    @property
    def is_significant(self) -> bool:
        return self.p < SIGNIFICANCE_LEVEL


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How a setup does against the baseline."""

    difference: float | None = None
    """Its E_out less the baseline's."""
    score: Score | None = None
    test: PairedTest | None = None
    why_untested: str = ""
    rests_on_one_seed: bool = False
    """Whether either is random and has one seed, so that the test misses the seeds' variance."""

    @property
    def verdict(self) -> str:
        """The conclusion in a few words, or the reason why there is none."""
        if self.test is None or self.difference is None:
            return self.why_untested
        if not self.test.is_significant:
            return CANNOT_TELL_APART
        direction = "better" if self.difference < 0 else "worse"
        return f"{direction} with this seed" if self.rests_on_one_seed else direction


def compare(setup: Setup, baseline: Setup, group: Group) -> Comparison:
    """Compare a setup with the baseline, on the pairs that both have."""
    if setup is baseline:
        return Comparison(difference=0.0, why_untested="baseline")
    pairs = common_pairs(setup, baseline)
    if not pairs:
        return Comparison(why_untested="no pair in common")
    if group.data_follows_seed and not _have_one_data_set(setup, baseline, pairs):
        comparison = _compare_over_seeds(setup, baseline, pairs, group)
    else:
        comparison = _compare_over_rows(setup, baseline, pairs, group)
    rests_on_one_seed = setup.is_random_with_one_seed or baseline.is_random_with_one_seed
    return replace(comparison, rests_on_one_seed=rests_on_one_seed)


def common_pairs(setup: Setup, baseline: Setup) -> list[str]:
    """Return the pairs that both have, in order."""
    return sorted(set(setup.pairs) & set(baseline.pairs))


def with_holm_correction(comparisons: list[Comparison]) -> list[Comparison]:
    """Return the comparisons, with each `p` corrected for the number of tests among them."""
    tests = [comparison.test for comparison in comparisons if comparison.test]
    p_values = iter(holm([test.p_alone for test in tests]))
    corrected = []
    for comparison in comparisons:
        test = replace(comparison.test, p=next(p_values)) if comparison.test else None
        corrected.append(replace(comparison, test=test))
    return corrected


def p_values_by_pair(setup: Setup, baseline: Setup, pairs: list[str]) -> dict[str, float]:
    """Return each pair's own p-value, with Holm's correction; none, if a run kept no answers."""
    if not (setup.has_answers and baseline.has_answers):
        return {}
    p_values = []
    for pair in pairs:
        differences = setup.row_losses(pair) - baseline.row_losses(pair)
        variance = seed_variance(setup.errors_by_seed([pair]), baseline.errors_by_seed([pair]))
        paired = PairedDifference(differences / len(differences), seed_variance=variance)
        p_values.append(paired.p_value())
    return dict(zip(pairs, holm(p_values), strict=True))


def beats_commonest_class(setup: Setup, pair: str, group: Group) -> bool:
    """Return whether a classifier is significantly better than always answering that class."""
    answers = setup.answers[pair][0]
    # Runs that have test rows of their own cannot be averaged row by row.
    losses = answers["loss"] if group.data_follows_seed else setup.row_losses(pair)
    constant_losses = (answers["label"] != answers["commonest"]).astype(float)
    differences = losses - constant_losses
    return differences.sum() < 0 and PairedDifference(differences).p_value() < SIGNIFICANCE_LEVEL


def _have_one_data_set(setup: Setup, baseline: Setup, pairs: list[str]) -> bool:
    """Return whether two setups whose data follows the seed have the same one seed and data."""
    data_digests = {run.tags.get("data_digest") for run in (*setup.runs, *baseline.runs)}
    if len(data_digests) > 1:
        return False
    seeds = setup.errors_by_seed(pairs).keys()
    return len(seeds) == 1 and seeds == baseline.errors_by_seed(pairs).keys()


def _compare_over_seeds(
    setup: Setup, baseline: Setup, pairs: list[str], group: Group
) -> Comparison:
    """Compare with the seeds as the units, as each of them has test rows of its own."""
    ours = setup.errors_by_seed(pairs)
    theirs = baseline.errors_by_seed(pairs)
    differences = np.array([ours[seed] - theirs[seed] for seed in ours if seed in theirs])
    seed_count = len(differences)
    if seed_count == 0:
        return Comparison(why_untested="no seed in common")
    if seed_count == 1:
        untested = _untested_over_pairs(setup, baseline, pairs)
        return replace(untested, why_untested="no test: one seed in common")

    untested = _untested(differences, "seeds")
    if group.splits_overlap:
        return replace(untested, why_untested="no test: the splits overlap")
    resolution = np.abs(differences).mean() / seed_count
    return replace(untested, test=_test(PairedDifference(differences / seed_count, resolution)))


def _compare_over_rows(setup: Setup, baseline: Setup, pairs: list[str], group: Group) -> Comparison:
    """Compare with the test rows as the units, and add the variance between the seeds."""
    untested = _untested_over_pairs(setup, baseline, pairs)
    if not (setup.has_answers and baseline.has_answers):
        return replace(untested, why_untested="no test: no answers kept")

    row_ids = [setup.answers[pair][0]["row"] for pair in pairs]
    loss_differences = [setup.row_losses(pair) - baseline.row_losses(pair) for pair in pairs]
    contributions = row_contributions(row_ids, loss_differences)
    resolution = 0.0
    if group.is_classification:  # one mistake on one pair
        resolution = mean(1 / len(rows) for rows in row_ids) / len(pairs)
    variance = seed_variance(setup.errors_by_seed(pairs), baseline.errors_by_seed(pairs))

    test = _test(PairedDifference(contributions, resolution, variance))
    score = untested.score if len(pairs) > 1 else _score(contributions, "rows")
    return replace(untested, test=test, score=score)


def _untested_over_pairs(setup: Setup, baseline: Setup, pairs: list[str]) -> Comparison:
    ours = setup.errors_by_pair()
    theirs = baseline.errors_by_pair()
    return _untested(np.array([ours[pair] - theirs[pair] for pair in pairs]), "pairs")


def _untested(differences: np.ndarray, counted: Counted) -> Comparison:
    """Return a comparison that has the mean of these differences and their score."""
    return Comparison(difference=float(differences.mean()), score=_score(differences, counted))


def _score(differences: np.ndarray, counted: Counted) -> Score:
    return Score(
        wins=int((differences < -_TIE_TOLERANCE).sum()),
        losses=int((differences > _TIE_TOLERANCE).sum()),
        counted=counted,
    )


def _test(difference: PairedDifference) -> PairedTest:
    p = difference.p_value()
    return PairedTest(interval=difference.interval(), p_alone=p, p=p)
