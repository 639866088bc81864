"""`Perceptron` and `Pocket` as scikit-learn estimators."""

import doctest
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pipeline import Perceptron, Pocket, estimators
from pipeline.datasets import digits


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [Perceptron, Pocket])
def test_check_estimator(kind):
    statuses = [result["status"] for result in check_estimator(kind())]
    assert statuses.count("passed") > 40
    assert "failed" not in statuses


def test_in_a_pipeline_and_a_grid_search():
    X, y = load_digits(return_X_y=True)
    steps = make_pipeline(StandardScaler(), Pocket())
    search = GridSearchCV(steps, {"pocket__iterations": [1, 300]}, cv=3).fit(X, y)
    assert search.best_params_ == {"pocket__iterations": 300}
    assert search.best_score_ > 0.8
    assert search.best_estimator_[-1].e_in_.shape == (10, 301)


@pytest.fixture(scope="module")
def eights():
    """Rows, whether each is an eight, and a Pocket fitted to them."""
    X, y = load_digits(return_X_y=True)
    return X / 7, y == 8, Pocket(iterations=200).fit(X / 7, y == 8)


def test_the_pockets_e_in_starts_at_one_and_never_rises(eights):
    _, _, pocket = eights
    assert pocket.e_in_[0] == 1
    assert (np.diff(pocket.e_in_) <= 0).all()


def test_e_in_ends_at_the_training_error(eights):
    X, y, pocket = eights
    assert pocket.e_in_[-1] == pytest.approx(1 - pocket.score(X, y))


SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = [0, 1, 1, 0]
AND = [0, 0, 0, 1]


def test_a_perceptron_that_has_not_converged_warns():
    with pytest.warns(ConvergenceWarning, match="1,000 iterations"):
        Perceptron().fit(SQUARE, XOR)


@pytest.mark.parametrize(("kind", "y"), [(Pocket, XOR), (Perceptron, AND)])
def test_a_pocket_or_a_perceptron_that_has_converged_does_not_warn(kind, y):
    with warnings.catch_warnings(action="error"):
        kind().fit(SQUARE, y)


def test_the_docstring_example():
    assert doctest.testmod(estimators) == (0, 2)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            ["-c", "from pipeline import Pocket; Pocket().fit([[0], [1]], [0, 1])"],
            {"mlflow", "hydra"},
        ),
        (["-m", "pipeline", "--help"], {"mlflow", "numba", "matplotlib"}),
    ],
)
def test_what_is_not_imported(code, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *code], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pipeline" in imported
    assert not imported & unwanted


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_estimators_keep_one_copy_of_a_data_frame():
    rows = digits.load(None).train
    fitted = Perceptron(iterations=5).fit(pd.DataFrame(rows.X), rows.y)
    assert len({id(each.points.pool) for each in fitted._trajectories}) == 1
