"""The line with the fewest training errors, for two features, in O(N² log N).

Any line can be nudged and slid, without changing an answer, until it rests on just one point.
So turn a line half a circle about each point in turn. Its errors change only as it passes
another point, and one sort by angle gives them all. The line is only ever judged *between* two
angles, so points in a row are passed together and need no care of their own.
"""

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.training import counting as scoring

FULL_BATCH = True
ITERATIVE = False
MAX_POINTS = 50_000
_SAME_ANGLE = 1e-11
"""Closer angles are taken as one: 0.1, 0.2 and 0.3 lie in a row, whatever binary makes of them."""


def check(*, features: int, rows: int) -> None:
    if features > 2:
        raise PocketlineError(
            f"model=exact needs at most two features, and this run has {features}: with more, "
            "finding the fewest errors is NP-hard. Use features=textbook transform=none, "
            "or model=pocket."
        )
    if rows > MAX_POINTS:
        raise PocketlineError(
            f"model=exact takes at most {MAX_POINTS:,} training rows, as its time grows with "
            f"their square, and this run has {rows:,}. Set train_size={MAX_POINTS}."
        )


def learn(problem: Problem) -> Steps:
    points = problem.points
    check(features=points.width - 1, rows=len(points))
    X = np.zeros((len(points), 2))
    X[:, : points.width - 1] = points.X[:, 1:]

    # Equal points get one answer, so each spot counts for its majority's lead.
    spots, spot_of = np.unique(X, axis=0, return_inverse=True)
    lead = np.bincount(spot_of, points.y).astype(np.int32)
    span = np.ptp(spots, axis=0)
    span[span == 0] = 1
    gains, normals = _turn_about_each((spots - spots.min(axis=0)) / span, lead)

    best, fewest = np.zeros(points.width), len(points) + 1
    for pivot in np.argsort(-gains, kind="stable"):
        if (len(points) - gains[pivot]) // 2 >= fewest:
            break
        # Recounted, because a gap can be too thin for weights in floating point to fit in.
        w = _best_threshold(spots, lead, normals[pivot] / span)[: points.width]
        if (mistakes := scoring.mistakes(points, w[None])[0]) < fewest:
            best, fewest = w, mistakes
    return Steps.solved(best)


def _turn_about_each(spots: np.ndarray, lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pivot, the most right answers minus wrong ones, and that line's normal."""
    n = len(spots)
    if n == 1:
        return np.abs(lead), np.array([[1.0, 0.0]])
    across, up = spots.T.copy()
    gains, angles = np.empty(n, int), np.empty(n)
    for pivots in np.array_split(np.arange(n), min(n, 1 + n * n // 2**15)):
        each = np.arange(len(pivots))
        dx, dy = across - across[pivots, None], up - up[pivots, None]
        half = 1 - 2 * ((dy < 0) | ((dy == 0) & (dx < 0))).astype(np.int32)
        # Rises from -1 to 1 over the upper half circle, and needs no trigonometry.
        angle = -half * dx / np.maximum(np.abs(dx) + np.abs(dy), 1e-300)
        votes = half * lead
        votes[each, pivots] = 0
        angle[each, pivots] = angle[each, pivots - 1]

        passed = np.take_along_axis(votes, angle.argsort(axis=1), axis=1).cumsum(axis=1)
        angle.sort(axis=1)
        gap = np.diff(angle, axis=1, append=angle[:, :1] + 2)
        gain = np.abs(passed[:, -1:] - 2 * passed)
        # Of equally good gaps, take the widest.
        best = np.where(gap > _SAME_ANGLE, gain + gap / 4, -1).argmax(axis=1)
        gains[pivots] = gain[each, best] + np.abs(lead[pivots])
        angles[pivots] = angle[each, best] + gap[each, best] / 2
    angles = (angles + 1) % 2 - 1
    return gains, np.column_stack([1 - np.abs(angles), angles])


def _best_threshold(spots: np.ndarray, lead: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The best line with this normal, midway between its two nearest points."""
    heights, level_of = np.unique(spots @ normal, return_inverse=True)
    above_minus_below = lead.sum() - 2 * np.bincount(level_of, lead).cumsum()
    cut = np.abs(above_minus_below).argmax()
    if cut == len(heights) - 1:  # one answer for every point
        return np.array([1.0 if lead.sum() >= 0 else -1.0, 0.0, 0.0])
    bias = -(heights[cut] + heights[cut + 1]) / 2
    return np.array([bias, *normal]) * (1 if above_minus_below[cut] >= 0 else -1)
