"""Whether two learners differ, judged from their losses on the same independent units.

A unit is a test row, or a whole simulated data set. Each has one number: its share of the
difference between the two errors. A row that is in many pairs is still one unit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
_DRAWS = 10_000


@dataclass(frozen=True)
class Luck:
    """What other seeds would have changed. It moves all rows at once, so no row can show it."""

    variance: float
    freedom: float


def luck_of_seeds(ours: dict[int, float], theirs: dict[int, float]) -> Luck | None:
    """From each side's error for each of its seeds. None if neither shows any spread."""
    if ours.keys() == theirs.keys():
        sides = [[ours[seed] - theirs[seed] for seed in ours]]
    else:
        sides = [list(ours.values()), list(theirs.values())]
    parts = [(np.var(side, ddof=1) / len(side), len(side) - 1) for side in sides if len(side) > 1]
    if (variance := sum(part for part, _ in parts)) < 1e-24:
        return None
    return Luck(float(variance), float(variance**2 / sum(part**2 / n for part, n in parts)))


def p_value(shares: np.ndarray, luck: Luck | None = None) -> float:
    """With the seeds' `luck`, the larger of the test on the units and Welch's on both."""
    if luck is None:
        return _sign_flips(shares)
    from scipy.special import stdtr

    variance = shares @ shares + luck.variance
    freedom = luck.freedom * (variance / luck.variance) ** 2
    return max(_sign_flips(shares), 2 * float(stdtr(freedom, -abs(shares.sum()) / variance**0.5)))


def _sign_flips(shares: np.ndarray) -> float:
    """The chance of so large a difference, if each unit's sign were the toss of a coin.

    Where all shares are of one size, as on one pair, this is McNemar's exact test.
    """
    d = shares[np.abs(shares) > 1e-9 * np.abs(shares).max(initial=0)]
    if not len(d):
        return 1.0
    d, n = d / np.abs(d).max(), len(d)
    if np.allclose(np.abs(d), 1):
        k = np.arange(min((d > 0).sum(), (d < 0).sum()))
        log_ways = np.append(0, np.log((n - k) / (k + 1)).cumsum())
        return min(1.0, 2 * float(np.exp(log_ways - n * math.log(2)).sum()))
    if (d @ d) ** 2 > 100 * (d**4).sum():  # so many units count that their sum is normal
        return math.erfc(abs(d.sum()) / math.sqrt(2 * (d @ d)))
    sizes, counts = _grouped(np.abs(d))
    heads = np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts)))
    as_large = np.abs((2 * heads - counts) @ sizes) >= abs(d.sum()) - 1e-9
    return float(1 + as_large.sum()) / (1 + _DRAWS)


def interval(shares: np.ndarray, step: float, luck: Luck | None = None) -> tuple[float, float]:
    """The 95% interval of the difference, from resampling the units.

    Half a unit of size `step` is added each way, as learners that never disagreed still might.
    """
    values, counts = _grouped(shares)
    values, weights = np.append(values, [-step, step]), np.append(counts, [0.5, 0.5])
    drawn = np.random.default_rng(0).multinomial(len(shares), weights / weights.sum(), _DRAWS)
    seeds = (
        luck.variance**0.5 * np.random.default_rng(1).standard_t(luck.freedom, _DRAWS)
        if luck
        else 0
    )
    low, high = np.quantile(drawn @ values + seeds, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def holm(ps: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false claim among them all stays at the level."""
    order = np.argsort(ps, kind="stable")
    adjusted = np.maximum.accumulate(np.array(ps)[order] * np.arange(len(ps), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()].tolist()


def _grouped(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values and their counts. Past 300, near ones are drawn as one, at their mean."""
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) > 300:
        which = np.unique(
            np.round(300 * (values - distinct[0]) / np.ptp(distinct)), return_inverse=True
        )[1]
    counts = np.bincount(which)
    return np.bincount(which, values) / counts, counts
