"""Cross-validation and selection, against plain loops and scikit-learn."""

import csv
import io
import shlex
from contextlib import chdir, redirect_stdout
from itertools import product
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from pipeline import Pocket, PocketlineError, run
from pipeline.datasets import digits
from pipeline.learners import logistic, regression
from pipeline.learners.problem import Problem
from pipeline.training.folds import assign_folds
from pipeline.training.points import Points, with_bias
from tests.project import SMALL

RIDGES = ["model=regression", "model.regression.ridge=[0.01,10,10000]"]


def write_tables():
    """Write train.csv, test.csv, and the test rows with flipped labels. Return the train rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(140, 6)) * [1, 5, 0.1, 1, 1, 30]
    y = (X[:, 0] + X[:, 1] / 5 + rng.normal(size=140) > 0).astype(int)
    write_table("train.csv", X[:70], y[:70])
    write_table("test.csv", X[70:], y[70:])
    write_table("flipped.csv", X[70:], 1 - y[70:])
    return X[:70], y[:70]


def write_table(name, *columns):
    np.savetxt(name, np.column_stack(columns), "%.17g", ",")


@pytest.fixture
def table(project):
    return write_tables()


TABLE = [
    "data=table",
    "data.train=train.csv",
    "data.test=test.csv",
    "data.label=6",
    "plots.gallery=false",
]


@pytest.mark.parametrize("folds", [5, "loo"])
def test_e_cv_equals_scikit_learns_on_the_same_folds(table, folds):
    X, y = table
    models = ["model=[regression,logistic,svm,pocket]", "model.regression.ridge=20"]
    results = run(*TABLE, *models, "iterations=200", f"folds={folds}", "seed=3", until="evaluate")
    splitter = LeaveOneOut()
    if folds != "loo":
        splitter = PredefinedSplit(assign_folds(1 - y, stratified=True, folds=folds, seed=3))
    their_steps = {
        "regression": [PolynomialFeatures(1), RidgeClassifier(20, fit_intercept=False)],
        "logistic": [LogisticRegression(tol=1e-10)],
        "svm": [SVC(C=10)],
        "pocket": [Pocket(iterations=200, random_state=3)],
    }
    for result in results:
        theirs = make_pipeline(StandardScaler(), *their_steps[result.params["model"]])
        predictions = cross_val_predict(theirs, X, y, cv=splitter)
        assert result.metrics["E_cv"] == (predictions != y).mean(), result.name


ROWS_BEYOND_THE_FORMULA = {
    "plain": 0,
    "repeated": 0,
    "one row's own": 3,
    "wide": 70,
    "far apart": 140,
}
"""For each kind of extra columns, how many rows must be left out by training, over two ridges."""


@pytest.fixture(
    scope="module",
    params=product(ROWS_BEYOND_THE_FORMULA, ["classes", "real"]),
    ids=" ".join,
)
def left_out(request, shared_project):
    """Regression under `folds=loo` with two ridges, and how often it solved least squares."""
    columns, target = request.param
    models = "[regression,pla]" if target == "classes" else "regression"
    data = ["data.train=train.csv", "data.test=train.csv", "data.label=0", f"data.target={target}"]
    options = ["iterations=5", "model.regression.ridge=[0,3]", "standardize=false", "folds=loo"]
    counting = mock.patch.object(regression, "least_squares", wraps=regression.least_squares)
    with shared_project(), counting as least_squares:
        X, y = write_tables()
        X = np.column_stack([X, extra_columns(X, columns)])
        write_table("train.csv", y, X)
        results = run(*data, f"model={models}", *options, "plots.gallery=false", until="evaluate")
    return SimpleNamespace(
        columns=columns,
        is_real=target == "real",
        X=with_bias(X),
        y=y if target == "real" else 2.0 * y - 1,
        results=[result for result in results if result.params["model"] == "regression"],
        solutions=least_squares.call_count,
    )


def extra_columns(X, kind):
    rng = np.random.default_rng(1)
    return {
        "plain": X[:, :0],
        "repeated": X[:, :2],
        "one row's own": np.eye(70, 3),
        "wide": rng.normal(size=(70, 90)),
        "far apart": 1e13 * rng.normal(size=(70, 1)),
    }[kind]


def signals_when_left_out(X, y, ridge, scale=1):
    """Return each row's signal under ridge regression on all the other rows."""
    width = X.shape[1]
    signals = []
    for row in range(len(X)):
        others = np.vstack([np.delete(X, row, 0), np.sqrt(ridge) * np.eye(width)])
        targets = np.append(np.delete(y, row), np.zeros(width))
        w = np.linalg.lstsq(others / scale, targets)[0] / scale
        signals.append(X[row] @ w)
    return np.array(signals)


def test_leave_one_out_by_its_formula_equals_a_plain_loop(left_out):
    X = left_out.X
    y = left_out.y
    scale = np.linalg.norm(X, axis=0) if left_out.columns == "far apart" else 1
    assert len(left_out.results) == 2
    for result in left_out.results:
        signals = signals_when_left_out(X, y, float(result.params["ridge"]), scale)
        losses = (signals - y) ** 2 if left_out.is_real else signals * y <= 0
        assert result.metrics["E_cv"] == pytest.approx(losses.mean(), rel=1e-8)


def test_leave_one_out_trains_again_only_where_its_formula_cannot_tell(left_out):
    assert left_out.solutions == 2 + ROWS_BEYOND_THE_FORMULA[left_out.columns]


def run_with_a_failing_formula(project, parameters):
    """Run PLA beside a learner whose `leave_one_out` has these parameters, and divides by zero."""
    project.write("conf/model/mine.yaml", "mine: {_target_: mine.learn}")
    project.write(
        "mine.py",
        "from pipeline.learners.history import Steps\nITERATIVE = False\n"
        "def learn(problem):\n    return Steps.solved(problem.points.y @ problem.points.X)\n"
        f"def leave_one_out({parameters}):\n    return 1 / 0\n",
    )
    return run(*SMALL, "model=[mine,pla]", "folds=loo", "train_size=20", until="evaluate")


def test_a_function_that_is_only_called_leave_one_out_is_not_used(project):
    assert len(run_with_a_failing_formula(project, "X, y")) == 2


def test_a_formula_that_fails_is_blamed_on_its_own_run(project):
    with pytest.raises(PocketlineError, match=r"^4v9 mine failed. ZeroDivisionError"):
        run_with_a_failing_formula(project, "problem")


UNEVEN_LABELS = np.repeat([0, 1, 2], [50, 23, 7])


def five_folds(seed):
    return assign_folds(UNEVEN_LABELS, stratified=True, folds=5, seed=seed)


def test_each_class_is_spread_evenly_over_the_folds():
    for label in range(3):
        folds_of_class = five_folds(seed=0)[np.equal(UNEVEN_LABELS, label)]
        assert np.ptp(np.bincount(folds_of_class, minlength=5)) <= 1


def test_the_folds_are_of_one_size():
    assert np.ptp(np.bincount(five_folds(seed=0))) <= 1


def test_the_folds_follow_the_seed():
    assert (five_folds(seed=0) != five_folds(seed=1)).any()


def test_e_cv_of_all_classes_equals_scikit_learns(project):
    train = digits.load(None).train
    model = ["model=regression", "model.regression.ridge=1"]
    (result,) = run(*SMALL, "features=raw", "task=ovr", *model, "folds=3", until="evaluate")
    theirs = make_pipeline(PolynomialFeatures(1), RidgeClassifier(1, fit_intercept=False))
    splitter = PredefinedSplit(assign_folds(train.y, stratified=True, folds=3, seed=0))
    predictions = cross_val_predict(theirs, train.X / 8 - 1, train.y, cv=splitter)
    assert result.metrics["E_cv"] == (predictions != train.y).mean()


def test_e_cv_of_a_real_target_equals_a_plain_loop(table):
    X, y = table
    (result,) = run(*TABLE, "data.target=real", "model=regression", "folds=loo", until="evaluate")
    signals = signals_when_left_out(with_bias(X), y, ridge=0)
    assert result.metrics["E_cv"] == pytest.approx(np.mean((signals - y) ** 2))


def test_a_distorted_copy_stays_with_its_original(project):
    """On random labels, a nearest neighbour beats chance only by seeing a held-out row's copy."""
    project.write(
        "conf/model/nn.yaml",
        "nn:\n  _target_: sklearn.neighbors.KNeighborsClassifier\n  n_neighbors: 1\n",
    )
    X = digits.load(None).train.X[:300]
    np.savetxt(
        "t.csv", np.column_stack([X, np.random.default_rng(0).integers(2, size=300)]), "%d", ","
    )
    settings = [
        "data=table",
        "data.train=t.csv",
        "data.label=64",
        "data.image=true",
        "standardize=false",
    ]
    (result,) = run(*settings, "model=nn", "augment=12", "folds=4", until="evaluate")
    assert result.metrics["E_in"] == 0
    assert 0.42 < result.metrics["E_cv"] < 0.6


@pytest.fixture(scope="module", params=["E_cv", "E_val"])
def search(request, shared_project):
    """A search among three ridges and two budgets of the pocket, by folds or by validation rows."""
    held_out = {"E_cv": "folds=5", "E_val": "validation=0.3"}[request.param]
    grid = [*RIDGES, "model=[regression,pocket]", "iterations=[3,50]", held_out]
    select = "select=[model,iterations]"
    with shared_project() as project, redirect_stdout(io.StringIO()) as output:
        write_tables()
        (result,) = run(*TABLE, *grid, select)
    with (result.folder / "selection.csv").open() as file:
        candidates = list(csv.DictReader(file))
    return SimpleNamespace(
        project=project,
        grid=grid,
        select=select,
        measure=request.param,
        result=result,
        output=output.getvalue(),
        candidates=candidates,
        errors=[float(candidate[request.param]) for candidate in candidates],
    )


def evaluate_in(project, *settings):
    with chdir(project.root):
        return run(*settings, until="evaluate")


def test_a_search_says_what_it_chose(search):
    assert f"{search.measure} chose model=" in search.output


def test_each_candidate_has_the_held_out_error_that_it_has_alone(search):
    alone = evaluate_in(search.project, *TABLE, *search.grid)
    assert len(search.errors) == 5
    assert sorted(search.errors) == sorted(result.metrics[search.measure] for result in alone)


def test_the_candidate_with_the_lowest_held_out_error_wins(search):
    assert search.result.metrics[search.measure] == min(search.errors)


def test_only_the_winner_is_tested(search):
    assert "E_out" not in search.candidates[0]


def test_the_winner_is_trained_on_all_the_training_rows(search):
    assert search.result.metrics["rows_in"] == 70


def test_a_search_is_logged_as_one_run_with_its_candidates(search):
    (logged,) = search.project.runs()
    assert "selected" in logged.data.tags
    assert search.project.artifacts(logged) >= {"selection.csv", "selection.png"}


def test_the_logged_command_repeats_the_search(search):
    settings = shlex.split(search.result.tags["command"])[1:]
    (again,) = evaluate_in(search.project, *settings)
    assert again.folder == search.result.folder


def test_flipped_test_labels_change_no_choice(search):
    settings = [*TABLE, "data.test=flipped.csv", *search.grid, search.select]
    (flipped,) = evaluate_in(search.project, *settings)
    assert flipped.tags["selected"] == search.result.tags["selected"]
    assert flipped.metrics["E_out"] == pytest.approx(1 - search.result.metrics["E_out"])


def test_each_pair_and_each_other_setting_has_its_own_search(project):
    search = [*RIDGES, "features=[textbook,raw]", "select=[model.regression.ridge,features]"]
    grid = ["pair=[4v9,1v8]", "standardize=[false,true]"]
    results = run(*SMALL, *grid, *search, "folds=4", until="evaluate")
    assert [result.params["features"] for result in results] == ["raw"] * 4


@pytest.fixture(scope="module")
def tied(shared_project):
    """Two searches among three ridges that tie, by the ridge that each lists first."""
    search = [*SMALL, "model=regression", "select=[model]", "folds=4"]
    with shared_project():
        (middle,) = run(*search, "model.regression.ridge=[1e-4,1e-5,1e-3]", until="evaluate")
        (largest,) = run(*search, "model.regression.ridge=[1e-3,1e-5,1e-4]", until="evaluate")
    return {1e-4: middle, 1e-3: largest}


def test_a_tie_goes_to_the_first_listed(tied):
    for first_listed, result in tied.items():
        assert float(result.params["ridge"]) == first_listed


def test_a_winner_at_the_edge_of_the_values_tried_is_pointed_out(tied):
    assert "at the edge" in tied[1e-3].tags["selected"]
    assert "at the edge" not in tied[1e-4].tags["selected"]


@pytest.fixture(scope="module")
def lms_project(shared_project):
    """A project with a rule that is given two rates, and diverges at the first."""
    with shared_project() as project:
        project.write(
            "conf/model/lms.yaml", "lms:\n  _target_: lms.lms\n  pick: any\n  rate: [50.0, 0.01]\n"
        )
        project.write(
            "lms.py",
            "import pipeline\n@pipeline.rule\n"
            "def lms(s, xx, t, *, rate):\n    return rate * (1 - s)\n",
        )
    return project


def test_a_candidate_that_diverges_loses(lms_project):
    search = ["model=lms", "select=[model]", "folds=3"]
    (result,) = evaluate_in(lms_project, *SMALL, "iterations=500", *search)
    assert result.params["rate"] == "0.01"
    assert "1 diverged" in result.tags["selected"]


def test_outside_a_search_a_run_that_diverges_fails_alone(lms_project, monkeypatch):
    monkeypatch.chdir(lms_project.root)
    with pytest.raises(PocketlineError, match=r"4v9 lms failed. It diverged at iteration \d+"):
        run(*SMALL, "iterations=500", "model=lms")
    assert len(lms_project.runs()) == 1


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("select=[seed] folds=3", "cannot choose seed"),
        ("select=[model.margn] folds=3", "no setting here"),
        ("select=[model]", "Add folds=10"),
        ("folds=1", "at least 2"),
        ("folds=5000", "more than its"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused(project, typed, message):
    with pytest.raises(PocketlineError, match=message):
        run(*SMALL, *typed.split(), until="evaluate")


@pytest.mark.usefixtures("in_tmp_path")
def test_no_fold_learns_from_another_folds_weights():
    """On separable rows of a huge scale the loss is flat, so a solver stays near its start."""
    rng = np.random.default_rng(0)
    X = 1e6 * rng.normal(size=(40, 60))
    labels = rng.integers(0, 2, len(X))
    header = ",".join([*(f"x{j}" for j in range(60)), "label"])
    np.savetxt("rows.csv", np.column_stack([X, labels]), delimiter=",", header=header, comments="")
    y = 1 - 2 * labels
    fold_of = assign_folds(labels, stratified=True, folds=10, seed=0)
    wrong = 0
    for fold in range(10):
        held = fold_of == fold
        alone = Problem(Points.of(with_bias(X[~held]), y[~held]), 1000, 0)
        w = logistic.learn(alone, ridge=1).weights[-1]
        wrong += np.sum(y[held] * (with_bias(X[held]) @ w) <= 0)
    rows = ["data=table", "data.train=rows.csv", "data.test=rows.csv", "standardize=false"]

    (result,) = run(*rows, "pair=0v1", "model=logistic", "folds=10", until="evaluate")

    assert result.metrics["E_cv"] == pytest.approx(wrong / len(X))
