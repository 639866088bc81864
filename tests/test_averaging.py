"""Averaging runs to the end of the budget, on separable rows too, as scikit-learn's does."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

import pipeline
from pipeline.learners.problem import Problem
from pipeline.training.folds import assign_folds
from pipeline.training.points import Points, with_bias
from tests.parts import learn
from tests.test_perceptrons import every_weight, random_problem, running_means

TABLE = ["data=table", "data.train=rows.csv", "data.test=rows.csv", "standardize=false"]


def separable_rows(classes):
    """Return clusters far from the origin, where the first weights of a walk are poor."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(60) % classes)
    X = 5 + 3 * np.eye(4)[labels] + rng.normal(scale=0.3, size=(60, 4))
    return X.round(3), labels


def write_rows(X, labels):
    table = np.column_stack([X, labels])
    np.savetxt("rows.csv", table, fmt="%g", delimiter=",", header="a,b,c,d,label", comments="")


def scikit_learns_mean(X, is_positive, epochs):
    estimator = SGDClassifier(
        loss="perceptron",
        learning_rate="constant",
        eta0=1,
        penalty=None,
        average=True,
        shuffle=False,
        tol=None,
        fit_intercept=False,
        max_iter=epochs,
    )
    return estimator.fit(with_bias(X), np.where(is_positive, 1, -1)).coef_[0]


def stored_weights(result):
    with np.load(result.folder / "model.npz") as arrays:
        return next(arrays[key] for key in arrays if key.rpartition("/")[2] == "w")


@pytest.mark.parametrize(("model", "options"), [("averaged", {}), ("pla", {"readout": "average"})])
def test_the_mean_of_a_walk_that_converges_is_scikit_learns(model, options):
    X, labels = separable_rows(2)
    points = Points.of(with_bias(X), np.where(labels == 0, 1, -1))
    problem = Problem(points, 10 * len(X), 0)
    assert learn("pla", problem, pick="cyclic").iterations < 5 * len(X)

    averaged = learn(model, problem, pick="cyclic", **options)

    expected = scikit_learns_mean(X, labels == 0, epochs=10)
    assert np.allclose(every_weight(averaged)[-1], expected, rtol=1e-11)


def test_the_last_weights_of_a_walk_that_its_tolerance_stops_go_on_counting():
    problem = random_problem(n=20, iterations=600)
    options = {"pick": "cyclic", "rate": 0.1, "tolerance": 0.1}
    walk = learn("sgd", problem, **options)
    assert walk.iterations < 300

    averaged = learn("sgd", problem, readout="average", **options)

    expected = running_means(every_weight(walk), 600)
    assert np.allclose(every_weight(averaged), expected)


@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize("task", ["pairs", "ovo", "ovr"])
def test_each_budget_of_a_list_gets_scikit_learns_mean(task):
    X, labels = separable_rows(2 if task == "pairs" else 3)
    write_rows(X, labels)
    if task == "ovr":
        problems = [(X, labels == a) for a in range(3)]
    else:
        pairs = combinations(np.unique(labels), 2)
        members = [(a, np.isin(labels, [a, b])) for a, b in pairs]
        problems = [(X[rows], labels[rows] == a) for a, rows in members]
    settings = [*TABLE, f"task={task}", "model=averaged", "pick=cyclic", "epochs=[10,30]"]
    if task == "pairs":
        settings.append("pair=0v1")

    results = pipeline.run(*settings, until="evaluate")

    for result, epochs in zip(results, [10, 30], strict=True):
        expected = [scikit_learns_mean(*problem, epochs) for problem in problems]
        assert np.allclose(stored_weights(result), expected)
        assert result.metrics["iterations_done"] == epochs * len(problems[0][0])
        assert result.metrics["converged"] == 0


@pytest.mark.usefixtures("in_tmp_path")
def test_folds_are_scored_with_scikit_learns_mean():
    X, labels = separable_rows(2)
    write_rows(X, labels)
    fold_of = assign_folds(labels, True, 5, 0)
    wrong = 0
    for fold in range(5):
        held = fold_of == fold
        w = scikit_learns_mean(X[~held], labels[~held] == 0, epochs=10)
        wrong += np.sum((with_bias(X[held]) @ w > 0) != (labels[held] == 0))
    settings = [*TABLE, "pair=0v1", "model=averaged", "pick=cyclic", "epochs=10", "folds=5"]

    (result,) = pipeline.run(*settings, until="evaluate")

    assert result.metrics["E_cv"] == pytest.approx(wrong / len(X))
