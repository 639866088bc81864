"""The line with the fewest training errors, for two features, in O(N² log N).

Any line can be nudged and slid, without changing an answer, until it rests on just one point.
So turn a line half a circle about each point in turn. Its errors change only as it passes
another point, and one sort by angle gives them all. The line is only ever judged *between* two
angles, so points in a row are passed together and need no care of their own.
"""

from typing import NamedTuple

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.training import counting

FULL_BATCH = True
ITERATIVE = False
MAX_POINTS = 50_000
_SAME_ANGLE = 1e-11
"""Closer angles are taken as one: 0.1, 0.2 and 0.3 lie in a row, whatever binary makes of them."""


class _BestLines(NamedTuple):
    """The best line through each pivot."""

    gains: np.ndarray
    """Its right answers minus its wrong ones."""
    angles: np.ndarray
    """Its direction. This stands for an angle, and rises from −1 to 1 over half a circle."""


def check(*, features: int, rows: int) -> None:
    """Refuse a run that would take too long."""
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
    """Return the weights with the lowest E_in."""
    points = problem.points
    check(features=points.width - 1, rows=len(points))
    X = np.zeros((len(points), 2))
    X[:, : points.width - 1] = points.X[:, 1:]

    # Equal points get one answer, so each location counts once, for the sum of its labels.
    locations, location_of = np.unique(X, axis=0, return_inverse=True)
    label_sums = np.bincount(location_of, points.y).astype(np.int32)
    extent = np.ptp(locations, axis=0)
    extent[extent == 0] = 1
    gains, angles = _turn_about_each((locations - locations.min(axis=0)) / extent, label_sums)
    normals = np.column_stack([1 - np.abs(angles), angles]) / extent

    best = np.zeros(points.width)
    fewest = len(points) + 1
    for pivot in np.argsort(-gains, kind="stable"):
        promised = (len(points) - gains[pivot]) // 2
        if promised >= fewest:
            break
        # Recounted, because a gap can be too thin for weights in floating point to fit in.
        w = _best_threshold(locations, label_sums, normals[pivot])[: points.width]
        (mistakes,) = counting.mistakes(points, w[None])
        if mistakes < fewest:
            best = w
            fewest = mistakes
    return Steps.solved(best)


def _turn_about_each(locations: np.ndarray, label_sums: np.ndarray) -> _BestLines:
    """Return the best line through each location, working on a few at a time."""
    n = len(locations)
    if n == 1:
        return _BestLines(gains=np.abs(label_sums), angles=np.zeros(1))
    columns = locations.T.copy()
    groups = np.array_split(np.arange(n), min(n, 1 + n * n // 2**15))
    lines = [_turn_about(pivots, columns, label_sums) for pivots in groups]
    return _BestLines(
        gains=np.concatenate([each.gains for each in lines]),
        angles=np.concatenate([each.angles for each in lines]),
    )


def _turn_about(pivots: np.ndarray, columns: np.ndarray, label_sums: np.ndarray) -> _BestLines:
    """Return the best line through each pivot. Each matrix has a row for each pivot."""
    rows = np.arange(len(pivots))
    dx = columns[0] - columns[0, pivots, None]
    dy = columns[1] - columns[1, pivots, None]
    # A point below the pivot is mirrored through it, and so counts for the other label.
    is_below = (dy < 0) | ((dy == 0) & (dx < 0))
    side = 1 - 2 * is_below.astype(np.int32)  # −1 or 1, faster than by np.where
    angles = -side * dx / np.maximum(np.abs(dx) + np.abs(dy), 1e-300)  # needs no trigonometry
    votes = side * label_sums
    # The pivot has no angle of its own, and the line can be nudged to get it right.
    votes[rows, pivots] = 0
    angles[rows, pivots] = angles[rows, pivots - 1]

    votes_passed = np.take_along_axis(votes, angles.argsort(axis=1), axis=1).cumsum(axis=1)
    angles.sort(axis=1)
    gaps = np.diff(angles, axis=1, append=angles[:, :1] + 2)
    gains = np.abs(votes_passed[:, -1:] - 2 * votes_passed)
    # Of equally good gaps, take the widest.
    best = np.where(gaps > _SAME_ANGLE, gains + gaps / 4, -1).argmax(axis=1)
    mid_gap = angles[rows, best] + gaps[rows, best] / 2
    return _BestLines(
        gains=gains[rows, best] + np.abs(label_sums[pivots]), angles=(mid_gap + 1) % 2 - 1
    )


def _best_threshold(
    locations: np.ndarray, label_sums: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """Return the weights of the best line with this normal, midway between its nearest points."""
    heights, height_of = np.unique(locations @ normal, return_inverse=True)
    above_minus_below = label_sums.sum() - 2 * np.bincount(height_of, label_sums).cumsum()
    cut = np.abs(above_minus_below).argmax()
    if cut == len(heights) - 1:  # one answer for every point
        return np.array([1.0 if label_sums.sum() >= 0 else -1.0, 0.0, 0.0])
    bias = -(heights[cut] + heights[cut + 1]) / 2
    w = np.array([bias, *normal])
    return w if above_minus_below[cut] >= 0 else -w
