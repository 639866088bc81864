"""Every way of counting mistakes against a plain sum from left to right."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pipeline import rule
from pipeline.learners.history import Walk
from pipeline.learners.problem import Problem
from pipeline.training import counting as scoring
from pipeline.training.points import Points, with_bias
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


def plainly(W, points):
    signals = np.zeros((len(W), len(points)))
    for w_j, x_j in zip(W.T, points.X.T, strict=True):
        signals += np.outer(w_j, x_j)
    return (points.y * signals <= 0).sum(axis=1).tolist()


def drawn(kind, n, d, seed):
    rng = np.random.default_rng(seed)
    return Points.of(with_bias(KINDS[kind](rng, (n, d))), rng.choice([-1.0, 1.0], n))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [2, 13, 70])
def test_a_long_walks_curves_equal_a_plain_loops(kind, d):
    train, test = drawn(kind, 200, d, 0), drawn(kind, 900, d, 1)
    walks = [("pla", {"pick": "mistake"})]
    if kind != "single":  # each rule would be compiled once more
        walks += [(forgetful, {"pick": "any"}), (pegasos, {"pick": "any", "rate": 0.7})]
    for (written, options), averaged in product(walks, (False, True)):
        walk = replace(learn(written, Problem(train, 1200, 0), **options), averaged=averaged)
        assert scoring.follows_updates(test, walk.used[walk.used >= 0]) == (d > 2)
        W = walk.weights_at(train, np.arange(walk.iterations + 1))
        for points in (train, test):
            assert walk.curve(train, points).tolist() == plainly(W, points)
            assert scoring.mistakes(points, W).tolist() == plainly(W, points)


@pytest.mark.parametrize(("cores", "model"), [(1, "pla"), (3, "pla"), (3, "averaged")])
def test_a_walk_of_several_parts_on_several_cores(monkeypatch, cores, model):
    monkeypatch.setattr(scoring, "cores", lambda: cores)
    points = drawn("normal", 101, 13, 0)
    walk = learn(model, Problem(points, 140_000, 0), pick="mistake")
    some = np.r_[:140_000:97, 131_000:131_200, 140_000]
    some.sort()
    assert walk.curve(points, points)[some].tolist() == plainly(
        walk.weights_at(points, some), points
    )


def test_the_mean_of_a_walk_that_never_moves():
    points = drawn("normal", 50, 20, 0)
    one, w = np.ones(1), np.arange(21.0)
    walk = Walk(w, np.full(500, -1, np.int8), one, one, w, False, averaged=True)
    assert walk.curve(points, points).tolist() == plainly(w[None], points) * 501


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "single"])
def test_sifting_out_the_right_points_changes_no_walk(kind):
    @rule
    def unsifted(s, xx, t):
        return 1.0 if s <= 0 * t else 0.0

    points = drawn(kind, 200, 70, 0)
    ours, plain = (
        learn(each, Problem(points, 500, 0), pick="mistake") for each in ("pla", unsifted)
    )
    assert ours.used.tolist() == plain.used.tolist()
