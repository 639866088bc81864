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
    assert statuses.count("passed") > 40 and "failed" not in statuses


def test_in_a_pipeline_and_a_grid_search():
    X, y = load_digits(return_X_y=True)
    steps = make_pipeline(StandardScaler(), Pocket())
    search = GridSearchCV(steps, {"pocket__iterations": [1, 300]}, cv=3).fit(X, y)
    assert search.best_params_ == {"pocket__iterations": 300} and search.best_score_ > 0.8
    assert search.best_estimator_[-1].e_in_.shape == (10, 301)


def test_the_history_ends_at_the_training_error():
    X, y = load_digits(return_X_y=True)
    pocket = Pocket(iterations=200).fit(X / 7, y == 8)
    assert pocket.e_in_[0] == 1 and (np.diff(pocket.e_in_) <= 0).all()
    assert pocket.e_in_[-1] == pytest.approx(1 - pocket.score(X / 7, y == 8))


def test_only_a_perceptron_that_has_not_converged_warns():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    with pytest.warns(ConvergenceWarning, match="1,000 iterations"):
        Perceptron().fit(X, [0, 1, 1, 0])
    with warnings.catch_warnings(action="error"):
        Pocket().fit(X, [0, 1, 1, 0])
        Perceptron().fit(X, [0, 0, 0, 1])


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
    assert "pipeline" in imported and not imported & unwanted


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_estimators_keep_one_copy_of_a_data_frame():
    rows = digits.load(None).train
    fitted = Perceptron(iterations=5).fit(pd.DataFrame(rows.X), rows.y)
    assert len({id(points.pool) for points, _ in fitted._fitted}) == 1
