"""The course's exercises, against the answers that independent NumPy code gave."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.polynomial.legendre import legval

from pipeline import run
from tests.parts import features_of
from tests.project import REPO
from tests.test_docs import blocks


def evaluate(*overrides):
    return run(*overrides, "plots.gallery=false", until="evaluate")


def figures(results, *keys):
    """Return these metrics of each run."""
    return [tuple(result.metrics[key] for key in keys) for result in results]


@pytest.fixture(scope="module")
def homework_1(shared_project):
    """PLA on 10 and on 100 separable points."""
    with shared_project() as project:
        small, large = run("experiment=homework1", until="evaluate")
    return SimpleNamespace(project=project, small=small.metrics, large=large.metrics)


def test_homework_1_updates_until_convergence(homework_1):
    assert homework_1.small["updates_mean"] == pytest.approx(10, rel=0.2)
    assert 90 < homework_1.large["updates_mean"] < 140


def test_homework_1_disagreement_with_the_target(homework_1):
    assert homework_1.small["E_out_mean"] == pytest.approx(0.107, rel=0.1)
    assert homework_1.large["E_out_mean"] == pytest.approx(0.0135, rel=0.1)


def test_homework_1_draws_its_seeds(homework_1):
    assert len(list(homework_1.project.root.glob("outputs/runs/*/seeds.png"))) == 2


def test_homework_2_regression_on_separable_points(project):
    settings = ["data=separable", "data.test_size=1000", "model=regression", "repeats=1000"]
    (result,) = evaluate(*settings)
    assert result.metrics["E_in_mean"] == pytest.approx(0.039, rel=0.08)
    assert result.metrics["E_out_mean"] == pytest.approx(0.049, rel=0.08)


def test_homework_2_pla_started_from_regression(project):
    (result,) = evaluate("experiment=homework1", "data.size=10", "init=regression")
    assert 3.5 < result.metrics["updates_mean"] < 6


@pytest.fixture(scope="module")
def noisy_circle(shared_project):
    """Homework 2's regression, without a transform and with one."""
    with shared_project():
        line, conic = evaluate("experiment=homework2", "repeats=200")
    return SimpleNamespace(line=line, conic=conic)


def test_homework_2_errors_on_a_noisy_circle(noisy_circle):
    assert noisy_circle.line.metrics["E_in_mean"] == pytest.approx(0.505, abs=0.01)
    assert noisy_circle.conic.metrics["E_out_mean"] == pytest.approx(0.126, abs=0.01)


def test_homework_2_weights_on_a_noisy_circle(noisy_circle):
    weights = list(noisy_circle.conic.weights.values())
    assert weights == pytest.approx([-0.99, 0, 0, 1.56, 0, 1.56], abs=0.02)


def test_homework_5_epochs_and_cross_entropy_of_sgd(project):
    (result,) = evaluate("experiment=homework5", "repeats=40")
    assert result.metrics["iterations_mean"] / 100 == pytest.approx(341, rel=0.08)
    assert result.metrics["cross_entropy_out_mean"] == pytest.approx(0.102, rel=0.08)


def test_homework_6_through_the_manuals_own_transform(project, mirror):
    for _, title, code in blocks(REPO / "docs/course.md"):
        if title:
            project.write(title, code)
    for name in ("in.dta", "out.dta"):
        shutil.copy(mirror / "samples" / name, name)
    results = evaluate("experiment=homework6")
    assert figures(results, "errors_in", "errors_out") == [(1, 21), (1, 20), (1, 14), (13, 109)]


def test_homework_8_polynomial_kernel(project, mirror):
    results = evaluate("experiment=homework8")
    assert figures(results, "errors_in", "support_vectors") == [(772, 2179), (105, 386)]


def test_homework_8_gaussian_kernel(project, mirror):
    results = evaluate("model=svm", "model.svm.width=1", "model.svm.C=[0.01,1,100]")
    assert figures(results, "errors_in", "errors_out") == [(6, 10), (7, 9), (5, 8)]


def leave_one_out_error(X, y, ridge):
    """Return E_cv of ridge regression on the Legendre polynomials of two features, to degree 8."""
    coefficients = np.eye(9)
    degrees = [(p, q) for p in range(9) for q in range(9 - p)]
    wrong = 0
    for row in range(len(y)):
        low = np.delete(X, row, 0).min(axis=0)
        high = np.delete(X, row, 0).max(axis=0)
        x1, x2 = (2 * (X - low) / (high - low) - 1).T
        Z = np.column_stack(
            [legval(x1, coefficients[p]) * legval(x2, coefficients[q]) for p, q in degrees]
        )
        others = np.delete(Z, row, 0)
        w = np.linalg.solve(others.T @ others + ridge * np.eye(45), others.T @ np.delete(y, row))
        if y[row] * (Z[row] @ w) <= 0:
            wrong += 1
    return wrong / len(y)


def test_assignment_9_equals_a_plain_loop(project, usps):
    """On the first 80 training images, which stand for the 300 that the preset draws."""
    X = features_of(usps.train.X[:80], usps.schema, "textbook")
    y = np.where(usps.train.y[:80] == 1, 1, -1)
    np.savetxt("t.csv", np.column_stack([X, y]), "%.17g", ",")
    table = ["data=table", "data.train=t.csv", "data.test=t.csv"]
    settings = ["standardize=false", "train_size=null", "model.regression.ridge=[0.01,1,10]"]
    (result,) = evaluate("experiment=assignment9", *table, *settings)
    ours = np.loadtxt(result.folder / "selection.csv", delimiter=",", skiprows=1, usecols=1)
    assert ours.tolist() == [leave_one_out_error(X, y, ridge) for ridge in (0.01, 1, 10)]


def test_assignment_9_has_300_rows_and_45_weights(project, mirror):
    (result,) = evaluate("experiment=assignment9")
    assert result.metrics["rows_in"] == 300
    assert result.metrics["vc_dimension"] == 45
