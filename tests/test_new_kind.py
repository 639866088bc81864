"""A new kind of model takes one file, and gets curves, folds and a stored model from it."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from pipeline import Model, run
from tests.parts import pair_rows

MEMORISER = '''
"""The nearest neighbour among the first rows: each iteration memorises one more."""

from dataclasses import dataclass

import numpy as np

from pipeline.training.learner import Learner
from pipeline.training.predictors import Predictor
from pipeline.training.trajectory import ModelList


@dataclass(eq=False)
class Nearest(Predictor):
    X: np.ndarray
    y: np.ndarray
    voting: str = "ovo"

    def signals(self, X):
        distances = ((X[:, None] - self.X) ** 2).sum(axis=2)
        return self.y[distances.argmin(axis=1), None]

    def as_arrays(self):
        return {"X": self.X, "y": self.y}


@dataclass(frozen=True, kw_only=True)
class Memoriser(Learner):
    first: int

    def train(self, training_set, budgets):
        split = training_set.split
        iterations = max(budget.iterations_for(len(split)) for budget in budgets)
        sizes = range(self.first, self.first + iterations + 1)
        models = [Nearest(split.X[:size], split.y[:size]) for size in sizes]
        return ModelList(split, models, np.arange(iterations + 1), iterations, converged=False)

    def restore_model(self, arrays, voting):
        return Nearest(arrays["X"], arrays["y"])


def learner(*, first: int):
    return Memoriser(first=first, seeded=False, anytime=True)
'''
FIRST = 2


@pytest.fixture
def results(project):
    project.write("memoriser.py", MEMORISER)
    project.write(
        "conf/model/memoriser.yaml", f"memoriser: {{_target_: memoriser, first: {FIRST}}}"
    )
    settings = ["data=digits", "pair=4v9", "features=raw", "model=memoriser", "plots.gallery=false"]
    return run(*settings, "iterations=[3,12]", "folds=2", until="evaluate")


def test_its_curve_is_that_of_scikit_learns_nearest_neighbour(results):
    train = pair_rows("train")
    test = pair_rows("test")
    expected = []
    for size in range(FIRST, FIRST + 13):
        nearest = KNeighborsClassifier(1).fit(train.X[:size], train.y[:size])
        expected.append((nearest.predict(test.X) != test.y).mean())
    short, long = results
    assert len(set(expected)) > 1
    assert np.allclose(long.trace["E_out"], expected)
    assert np.allclose(short.trace["E_out"], expected[:4])


def test_its_stored_model_gives_the_runs_error(results):
    test = pair_rows("test")
    for result in results:
        predictions = Model.load(result.folder / "model.npz").predict(test.X)
        assert (predictions != test.y.astype(str)).mean() == result.metrics["E_out"]
