"""The course's exercises, against the answers that independent NumPy code gave."""

import shutil

import numpy as np
import pytest
from numpy.polynomial.legendre import legval

from pipeline import run
from tests.parts import features_of
from tests.project import REPO
from tests.test_docs import blocks


def means(*overrides):
    return run(*overrides, "plots.gallery=false", until="evaluate")


def test_homework_1(project):
    small, large = (result.metrics for result in run("experiment=homework1", until="evaluate"))
    assert small["updates_mean"] == pytest.approx(10, rel=0.2) and 90 < large["updates_mean"] < 140
    assert [small["E_out_mean"], large["E_out_mean"]] == pytest.approx([0.107, 0.0135], rel=0.1)
    assert len(list(project.root.glob("outputs/runs/*/seeds.png"))) == 2


def test_homework_2(project):
    (result,) = means("data=separable", "data.test_size=1000", "model=regression", "repeats=1000")
    assert [result.metrics["E_in_mean"], result.metrics["E_out_mean"]] == pytest.approx(
        [0.039, 0.049], rel=0.08
    )
    (result,) = means("experiment=homework1", "data.size=10", "init=regression")
    assert 3.5 < result.metrics["updates_mean"] < 6
    line, conic = means("experiment=homework2", "repeats=200")
    assert [line.metrics["E_in_mean"], conic.metrics["E_out_mean"]] == pytest.approx(
        [0.505, 0.126], abs=0.01
    )
    assert list(conic.weights.values()) == pytest.approx([-0.99, 0, 0, 1.56, 0, 1.56], abs=0.02)


def test_homework_5(project):
    (result,) = means("experiment=homework5", "repeats=40")
    assert result.metrics["iterations_mean"] / 100 == pytest.approx(341, rel=0.08)
    assert result.metrics["cross_entropy_out_mean"] == pytest.approx(0.102, rel=0.08)


def test_homework_6_through_the_manuals_own_transform(project, mirror):
    for _, title, code in blocks(REPO / "docs/course.md"):
        if title:
            project.write(title, code)
    for name in ("in.dta", "out.dta"):
        shutil.copy(mirror / "samples" / name, name)
    errors = [
        (r.metrics["errors_in"], r.metrics["errors_out"]) for r in means("experiment=homework6")
    ]
    assert errors == [(1, 21), (1, 20), (1, 14), (13, 109)]


def test_homework_8(project, mirror):
    figures = [
        (r.metrics["errors_in"], r.metrics["support_vectors"])
        for r in means("experiment=homework8")
    ]
    assert figures == [(772, 2179), (105, 386)]
    gaussian = means("model=svm", "model.svm.width=1", "model.svm.C=[0.01,1,100]")
    assert [(r.metrics["errors_in"], r.metrics["errors_out"]) for r in gaussian] == [
        (6, 10),
        (7, 9),
        (5, 8),
    ]


def test_assignment_9_equals_a_plain_loop(project, usps):
    """On the first 80 training images, which stand for the 300 that the preset draws."""
    X, y = (
        features_of(usps.train.X[:80], usps.schema, "textbook"),
        np.where(usps.train.y[:80] == 1, 1, -1),
    )
    np.savetxt("t.csv", np.column_stack([X, y]), "%.17g", ",")
    table = [
        "data=table",
        "data.train=t.csv",
        "data.test=t.csv",
        "standardize=false",
        "train_size=null",
    ]
    (result,) = means("experiment=assignment9", *table, "model.regression.ridge=[0.01,1,10]")

    def e_cv(ridge):
        wrong = 0
        for i in range(len(y)):
            low, high = np.delete(X, i, 0).min(axis=0), np.delete(X, i, 0).max(axis=0)
            a, b = (2 * (X - low) / (high - low) - 1).T
            L = np.eye(9)
            Z = np.column_stack(
                [legval(a, L[p]) * legval(b, L[q]) for p in range(9) for q in range(9 - p)]
            )
            rest = np.delete(Z, i, 0)
            w = np.linalg.solve(rest.T @ rest + ridge * np.eye(45), rest.T @ np.delete(y, i))
            wrong += y[i] * (Z[i] @ w) <= 0
        return wrong / len(y)

    ours = np.loadtxt(result.folder / "selection.csv", delimiter=",", skiprows=1, usecols=1)
    assert ours.tolist() == [e_cv(ridge) for ridge in (0.01, 1, 10)]
    (result,) = means("experiment=assignment9")
    assert result.metrics["rows_in"] == 300 and result.metrics["vc_dimension"] == 45
