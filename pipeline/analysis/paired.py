"""The paired test and the confidence interval for the difference between two learners' errors.

Both learners are scored on the same independent units. A unit is a test row; or, where each seed
draws data of its own, a seed. A row that is in many pairs of classes is still one unit.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
_RESAMPLES = 10_000
_MAX_DISTINCT_VALUES = 300


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class SeedVariance:
    """The variance of the difference that comes from the choice of seeds.

    A seed changes the model, and so moves all rows at once. Resampling the rows cannot show that.
    """

    variance: float
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class PairedDifference:
    """A difference between two errors, with all that is known of its uncertainty."""

    contributions: np.ndarray
    """What each unit adds to the difference, which is their sum."""
    resolution: float = 0.0
    """What one unit contributes if the learners disagree on it. Only the interval uses this."""
    seed_variance: SeedVariance | None = None

    def p_value(self) -> float:
        """Return the two-sided p-value for the hypothesis that the true difference is zero.

        It comes from the sign-flip permutation test on the units. With a variance between seeds, it
        is the larger of that and the p-value of Welch's t-test on both sources of variance.
        """
        p = _sign_flip_test(self.contributions)
        if self.seed_variance is None:
            return p
        return max(p, _welch_test(self.contributions, self.seed_variance))

    def interval(self) -> Interval:
        """Return the 95% percentile bootstrap interval, from resampling the units.

        Half a unit of disagreement is added in each direction, because learners that never
        disagreed still might. The variance between seeds is added as t-distributed noise.
        """
        values, counts = _distinct_values(self.contributions)
        values = np.append(values, [-self.resolution, self.resolution])
        weights = np.append(counts, [0.5, 0.5])
        resampled_counts = np.random.default_rng(0).multinomial(
            len(self.contributions), weights / weights.sum(), _RESAMPLES
        )
        differences = resampled_counts @ values
        seeds = self.seed_variance
        if seeds:
            noise = np.random.default_rng(1).standard_t(seeds.degrees_of_freedom, _RESAMPLES)
            differences += seeds.variance**0.5 * noise
        tail = SIGNIFICANCE_LEVEL / 2
        low, high = np.quantile(differences, [tail, 1 - tail])
        return Interval(float(low), float(high))


def row_contributions(
    row_ids: Sequence[np.ndarray], loss_differences: Sequence[np.ndarray]
) -> np.ndarray:
    """Return what each test row adds to a difference in error that is a mean over pairs of classes.

    Both arguments have an array for each pair, with an entry for each of its test rows.
    """
    _, units = np.unique(np.concatenate(row_ids), return_inverse=True)
    within_pairs = [differences / len(differences) for differences in loss_differences]
    return np.bincount(units, np.concatenate(within_pairs)) / len(row_ids)


def seed_variance(ours: Mapping[int, float], theirs: Mapping[int, float]) -> SeedVariance | None:
    """Return the variance of the difference of two means over seeds, from each seed's error.

    The samples are paired if both have the same seeds, and independent otherwise. The degrees of
    freedom are Welch and Satterthwaite's. Return None if the errors do not vary.
    """
    if ours.keys() == theirs.keys():
        samples = [[ours[seed] - theirs[seed] for seed in ours]]
    else:
        samples = [list(ours.values()), list(theirs.values())]

    variance = 0.0
    denominator = 0.0
    for sample in samples:
        if len(sample) > 1:
            variance_of_mean = float(np.var(sample, ddof=1)) / len(sample)
            variance += variance_of_mean
            denominator += variance_of_mean**2 / (len(sample) - 1)
    if variance < 1e-24:
        return None
    return SeedVariance(variance, degrees_of_freedom=variance**2 / denominator)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values with Holm's correction, which controls the family-wise error rate."""
    order = np.argsort(p_values, kind="stable")
    multipliers = np.arange(len(p_values), 0, -1)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * multipliers)
    return np.minimum(adjusted, 1)[order.argsort()].tolist()


def _sign_flip_test(contributions: np.ndarray) -> float:
    """Return the chance of so large a sum, if each unit's sign were the toss of a coin.

    Where all that are not zero have one size, as on one pair, this is McNemar's exact test.
    """
    sizes = np.abs(contributions)
    d = contributions[sizes > 1e-9 * sizes.max(initial=0)]
    if len(d) == 0:
        return 1.0
    d = d / np.abs(d).max()
    if np.allclose(np.abs(d), 1):
        return _exact_sign_test(positive=int((d > 0).sum()), negative=int((d < 0).sum()))
    # With an effective sample size, (Σd²)² / Σd⁴, of over 100, the sum is as good as normal.
    if (d @ d) ** 2 > 100 * (d**4).sum():
        return math.erfc(abs(d.sum()) / math.sqrt(2 * (d @ d)))
    return _monte_carlo_sign_flips(d)


def _exact_sign_test(*, positive: int, negative: int) -> float:
    """Return the p-value of the two-sided binomial test with a probability of one half."""
    n = positive + negative
    k = np.arange(min(positive, negative))
    log_binomial_coefficients = np.append(0, np.log((n - k) / (k + 1)).cumsum())
    tail = float(np.exp(log_binomial_coefficients - n * math.log(2)).sum())
    return min(1.0, 2 * tail)


def _monte_carlo_sign_flips(contributions: np.ndarray) -> float:
    """Estimate the sign-flip test's p-value. Units of one size are flipped in one binomial draw."""
    sizes, counts = _distinct_values(np.abs(contributions))
    positive_counts = np.random.default_rng(0).binomial(counts, 0.5, (_RESAMPLES, len(counts)))
    sums = (2 * positive_counts - counts) @ sizes
    is_as_large = np.abs(sums) >= abs(contributions.sum()) - 1e-9
    return float(1 + is_as_large.sum()) / (1 + _RESAMPLES)


def _welch_test(contributions: np.ndarray, seeds: SeedVariance) -> float:
    """Return the p-value of Welch's t-test, with the units' variance taken as known."""
    from scipy.special import stdtr  # slow to import, and most commands do without it

    variance = contributions @ contributions + seeds.variance
    degrees_of_freedom = seeds.degrees_of_freedom * (variance / seeds.variance) ** 2
    t = abs(contributions.sum()) / variance**0.5
    return 2 * float(stdtr(degrees_of_freedom, -t))


def _distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values and their counts, which are quicker to resample than the units.

    If there are too many, near ones are binned together at their mean.
    """
    distinct, bins = np.unique(values, return_inverse=True)
    if len(distinct) > _MAX_DISTINCT_VALUES:
        positions = np.round(_MAX_DISTINCT_VALUES * (values - distinct[0]) / np.ptp(distinct))
        _, bins = np.unique(positions, return_inverse=True)
    counts = np.bincount(bins)
    return np.bincount(bins, values) / counts, counts
