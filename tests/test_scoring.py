"""Every way of counting mistakes against a plain sum from left to right."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline import rule
from pipeline.learners.problem import Problem
from pipeline.training import counting, counting_along
from pipeline.training.points import Points, with_bias
from pipeline.training.walk import Walk
from tests.parts import learn
from tests.test_rules import pegasos

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(-1, 2, shape) * (rng.random(shape) < 0.2) * 1.0,
    "ties but for rounding": lambda rng, shape: rng.integers(-1, 2, shape) * 0.1,
    "nearly parallel": lambda rng, shape: 1000 + rng.normal(size=shape),
    "single": lambda rng, shape: rng.integers(0, 3, shape).astype(np.float32) / 3,
    "huge": lambda rng, shape: 1e60 * rng.normal(size=shape),
}


@rule
def forgetful(s, xx, t):
    """Now and then it cancels all that it has learnt."""
    return (0.0, 0.0) if t % 50 == 49 else (1.0 if s <= 0 else 0.0, 1.0)


def plain_counts(W, points):
    """Return the mistakes of each row of W, by sums from left to right."""
    signals = np.zeros((len(W), len(points)))
    for w_j, x_j in zip(W.T, points.X.T, strict=True):
        signals += np.outer(w_j, x_j)
    return (points.y * signals <= 0).sum(axis=1).tolist()


def random_points(kind, n, d, seed):
    rng = np.random.default_rng(seed)
    return Points.of(with_bias(KINDS[kind](rng, (n, d))), rng.choice([-1.0, 1.0], n))


RULES = {
    "pla": ("pla", {"pick": "mistake"}),
    "forgetful": (forgetful, {"pick": "any"}),
    "pegasos": (pegasos, {"pick": "any", "rate": 0.7}),
}
# In single precision each rule would be compiled once more, so only PLA is tried.
CASES = [(kind, name) for kind in KINDS for name in RULES if kind != "single" or name == "pla"]


@pytest.mark.parametrize("d", [2, 13, 70])
@pytest.mark.parametrize("averaged", [False, True])
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_both_ways_of_counting_a_long_walk_equal_a_plain_loop(kind, name, averaged, d):
    train = random_points(kind, 200, d, seed=0)
    test = random_points(kind, 900, d, seed=1)
    written, options = RULES[name]
    walk = replace(learn(written, Problem(train, 1200, 0), **options), averaged=averaged)
    assert counting_along.is_quicker(test, walk.used[walk.used >= 0]) == (d > 2)

    W = walk.weights_at(np.arange(walk.iterations + 1))
    for points in (train, test):
        expected = plain_counts(W, points)
        assert walk.mistakes(points).tolist() == expected
        assert counting.mistakes(points, W).tolist() == expected


@pytest.mark.parametrize(("cores", "model"), [(1, "pla"), (3, "pla"), (3, "averaged")])
def test_a_walk_of_several_parts_on_several_cores(monkeypatch, cores, model):
    monkeypatch.setattr(counting, "cores", lambda: cores)
    points = random_points("normal", 101, 13, seed=0)
    walk = learn(model, Problem(points, 140_000, 0), pick="mistake")
    some = np.sort(np.r_[:140_000:97, 131_000:131_300, 140_000])
    assert walk.mistakes(points)[some].tolist() == plain_counts(walk.weights_at(some), points)


def test_the_mean_of_a_walk_that_never_moves():
    points = random_points("normal", 50, 20, seed=0)
    w = np.arange(21.0)
    used = np.full(500, -1, np.int8)
    walk = Walk(points, w, used, np.ones(1), np.ones(1), end=w, converged=False, averaged=True)
    assert walk.mistakes(points).tolist() == plain_counts(w[None], points) * 501


@rule
def pla_without_sieve(s, xx, t):
    return 1.0 if s <= 0 * t else 0.0


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "single"])
def test_sifting_out_the_right_points_changes_no_walk(kind):
    problem = Problem(random_points(kind, 200, 70, seed=0), 500, 0)
    with_sieve = learn("pla", problem, pick="mistake")
    without = learn(pla_without_sieve, problem, pick="mistake")
    assert with_sieve.used.tolist() == without.used.tolist()
