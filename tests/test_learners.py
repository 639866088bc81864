"""Regression, logistic regression, the exact line, voting, and the theory."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from pipeline import run
from pipeline.datasets import separable
from pipeline.learners import exact, logistic, regression, svm
from pipeline.learners.problem import Problem
from pipeline.training import theory
from pipeline.training.budget import Budget
from pipeline.training.classes import UNDECIDED, MulticlassProblem, decide
from pipeline.training.counting import mistakes
from pipeline.training.least_squares import least_squares
from pipeline.training.points import Points, with_bias
from tests.parts import features_of, learn, pair_rows, preparation
from tests.project import SMALL


def problem_of(X, y, iterations=1000, seed=0):
    return Problem(Points.of(with_bias(np.asarray(X, float)), np.asarray(y)), iterations, seed)


def pair_of(usps, split, a, b, features="textbook"):
    rows = getattr(usps, split)
    rows = rows[np.isin(rows.y, [a, b])]
    return features_of(rows.X, usps.schema, features), np.where(rows.y == a, 1, -1)


def grid_points(most):
    point = st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([-1, 1]))
    return st.lists(point, min_size=1, max_size=most)


def fewest_errors(problem):
    return mistakes(problem.points, exact.learn(problem).weights)[0]


@settings(max_examples=150)
@given(
    grid_points(most=14),
    st.sampled_from([(1, 0), (0.1, 0), (1e-6, 3), (1000, 1e6)]),
)
def test_exact_equals_brute_force(rows, placing):
    X = np.array(rows)[:, :2]
    y = np.array(rows)[:, 2]
    # Between any two directions that this grid spans lies one of these, in exact integers.
    best = len(y)
    for normal in product(range(-8, 9), repeat=2):
        heights = 2 * X @ normal
        cuts = np.r_[heights + 1, heights.min() - 1][:, None]
        best = min(best, (y * (heights - cuts) <= 0).sum(axis=1).min())
    scale, offset = placing
    assert fewest_errors(problem_of(X * scale + offset, y)) == best


def test_exact_on_usps_matches_the_reference(usps):
    problems = {p: problem_of(*pair_of(usps, "train", *p)) for p in combinations(range(10), 2)}
    errors = {p: fewest_errors(problem) for p, problem in problems.items()}
    assert [errors[p] for p in [(1, 5), (0, 1), (2, 7), (4, 9), (3, 8)]] == [5, 47, 385, 490, 400]
    mean = np.mean([errors[p] / len(problems[p].points) for p in errors])
    assert mean == pytest.approx(0.2008, abs=5e-5)


@pytest.mark.parametrize("ridge", [0, 1e-8, 0.5])
def test_regression_on_rank_deficient_columns(ridge):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(50, 4))
    X = with_bias(np.column_stack([A, A[:, 0], -np.ones(50)]))
    y = rng.normal(size=50)
    theirs = (
        Ridge(ridge, fit_intercept=False).fit(X, y).coef_ if ridge > 0.1 else np.linalg.pinv(X) @ y
    )
    assert np.allclose(least_squares(Points.of(X, y), ridge=ridge), theirs, atol=1e-6)


def test_regression_keeps_a_small_column_beside_a_huge_one():
    rng = np.random.default_rng(0)
    X = with_bias(rng.uniform(1, 2, (50, 2)) * [1e16, 1])
    assert np.allclose(
        least_squares(Points.of(X, X @ [1, 2e-16, 3]), ridge=0), [1, 2e-16, 3], atol=0
    )


@pytest.mark.parametrize(("ridge", "expected"), [(0.01, [7, 12]), (1, [8, 11])])
def test_weight_decay_on_usps_matches_the_reference(usps, ridge, expected):
    splits = [pair_of(usps, split, 1, 5) for split in ("train", "test")]
    prepare = preparation(splits[0][0], False, "poly", degree=2)
    train, test = (Points.of(prepare(X), y) for X, y in splits)
    w = regression.learn(Problem(train, 0, 0), ridge=ridge).weights
    assert [mistakes(train, w)[0], mistakes(test, w)[0]] == expected


@pytest.mark.parametrize(("noise", "ridge"), [(1, 1), (1, 0), (0, 1), (0, 0.01)])
def test_logistic_agrees_with_scikit_learn(noise, ridge):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 3))
    y = np.where(X @ [1, -2, 0.5] + 0.3 + noise * rng.normal(size=300) > 0, 1, -1)
    X *= [1, 1000, 0.1]
    ours = logistic.learn(problem_of(X, y), ridge=ridge)
    theirs = LogisticRegression(
        C=1 / ridge if ridge else np.inf, solver="newton-cholesky", tol=1e-12
    ).fit(X, y)
    assert ours.converged
    assert np.allclose(ours.weights[-1], np.r_[theirs.intercept_, theirs.coef_[0]], rtol=1e-4)


def test_logistic_stops_on_separable_data_without_a_penalty():
    problem = problem_of([[0, 0], [0, 0], [1, 0], [3, 0]], [1, 1, -1, -1])
    steps = logistic.learn(problem, ridge=0)
    assert steps.converged
    assert mistakes(problem.points, steps.weights)[-1] == 0


def test_svm_signals_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 200)
    X = rng.normal(size=(200, 5)) + labels[:, None]
    weights = svm.fit(
        MulticlassProblem(with_bias(X), labels, 4, "ovo", Budget(0, False), 0),
        C=10,
        kernel="gaussian",
    )
    theirs = SVC(C=10, decision_function_shape="ovo").fit(X, labels).decision_function(X)
    assert np.allclose(svm.restore(weights)(with_bias(X)), theirs, atol=0.01)


def test_a_tied_vote_goes_to_the_stronger_signal():
    # 0 beats 1, 2 beats 0 and 1 beats 2, so each class has one vote.
    signals = np.array([[9, -1, 1], [1, -1, 9], [1, -9, 1], [0, 0, 0], [0.1, 0.1, 50]])
    assert decide(signals, 3, "ovo").tolist() == [0, 1, 2, UNDECIDED, 0]


def test_binary_problems_share_one_matrix():
    X = with_bias(np.zeros((20, 2)))
    problems = MulticlassProblem(
        X, np.arange(20) % 10, 10, "ovo", Budget(1, False), 0
    ).binary_problems()
    assert len(problems) == 45
    assert all(points.pool is X for points in problems)


@pytest.mark.parametrize(("size", "updates", "e_out"), [(10, 9, 0.11), (100, 95, 0.014)])
def test_pla_on_separable_draws_meets_its_bound_and_the_reference(size, updates, e_out):
    figures = []
    for seed in range(600):
        data = separable.load(None, size=size, test_size=1000, seed=seed)
        problem = problem_of(data.train.X, 1 - 2 * data.train.y, 10**6, seed)
        walk = learn("pla", problem, pick="mistake", init="zeros", margin=0)
        X = problem.points.X
        y = problem.points.y
        target = separable.target_weights(seed)
        bound = (X**2).sum(axis=1).max() * (target @ target) / (y * (X @ target)).min() ** 2
        assert walk.converged
        assert walk.iterations <= bound
        w = walk.weights_at([walk.iterations])
        test = Points.of(with_bias(data.test.X), 1 - 2 * data.test.y)
        figures.append((walk.iterations, mistakes(test, w)[0] / 1000))
    assert np.mean(figures, axis=0) == pytest.approx([updates, e_out], rel=0.3)


@settings(max_examples=60)
@given(grid_points(most=8))
def test_separable_means_that_the_best_line_makes_no_error(rows):
    problem = problem_of(np.array(rows)[:, :2], np.array(rows)[:, 2])
    assert theory.is_separable(problem.points) == (fewest_errors(problem) == 0)


def test_vc_bound_matches_the_textbook():
    assert theory.vc_slack(100, 1, delta=0.1) == pytest.approx(0.848, abs=5e-4)


def test_vc_bound_does_not_overflow():
    assert 1 < theory.vc_slack(60_000, 20_000) < 10


@pytest.mark.parametrize("errors", [0, 8, 424])
def test_interval_is_wilsons(errors):
    theirs = binomtest(errors, 424).proportion_ci(method="wilson")
    assert theory.wilson_interval(errors / 424, 424) == pytest.approx(tuple(theirs))


@pytest.mark.parametrize("kernel", ["poly", "linear"])
def test_the_svms_other_kernels_are_scikit_learns(in_tmp_path, kernel):
    (result,) = run(
        *SMALL, "features=raw", "model=svm", f"model.svm.kernel={kernel}", until="evaluate"
    )
    train = pair_rows("train")
    X = pair_rows("test").X / 8 - 1
    theirs = SVC(C=10, kernel=kernel, degree=2, gamma=1, coef0=1, tol=1e-5).fit(
        train.X / 8 - 1, train.y == 4
    )
    assert np.allclose(
        np.load(result.folder / "answers.npz")["signal"], theirs.decision_function(X), atol=1e-3
    )
    assert result.metrics["support_vectors"] == len(theirs.support_)
