"""Cross-validation and selection, against plain loops and scikit-learn."""

import csv
import shlex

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


@pytest.fixture
def table(project):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(140, 6)) * [1, 5, 0.1, 1, 1, 30]
    y = (X[:, 0] + X[:, 1] / 5 + rng.normal(size=140) > 0).astype(int)
    for name, rows, labels in (
        ("train", X[:70], y[:70]),
        ("test", X[70:], y[70:]),
        ("flipped", X[70:], 1 - y[70:]),
    ):
        np.savetxt(f"{name}.csv", np.column_stack([rows, labels]), "%.17g", ",")
    return X[:70], y[:70]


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
    models = [
        "model=[regression,logistic,svm,pocket]",
        "model.regression.ridge=20",
        "iterations=200",
    ]
    results = run(*TABLE, *models, f"folds={folds}", "seed=3", until="evaluate")
    split = (
        LeaveOneOut() if folds == "loo" else PredefinedSplit(assign_folds(1 - y, True, folds, 3))
    )
    theirs = {
        "regression": [PolynomialFeatures(1), RidgeClassifier(20, fit_intercept=False)],
        "logistic": [LogisticRegression(tol=1e-10)],
        "svm": [SVC(C=10)],
        "pocket": [Pocket(iterations=200, random_state=3)],
    }
    for result in results:
        steps = make_pipeline(StandardScaler(), *theirs[result.params["model"]])
        assert result.metrics["E_cv"] == (cross_val_predict(steps, X, y, cv=split) != y).mean(), (
            result.name
        )


@pytest.mark.parametrize("target", ["classes", "real"])
@pytest.mark.parametrize("columns", ["plain", "repeated", "one row's own", "wide", "far apart"])
def test_leave_one_out_by_its_formula_equals_a_plain_loop(table, target, columns, monkeypatch):
    (X, y), rng = table, np.random.default_rng(1)
    more = {
        "plain": X[:, :0],
        "repeated": X[:, :2],
        "one row's own": np.eye(70, 3),
        "wide": rng.normal(size=(70, 90)),
        "far apart": 1e13 * rng.normal(size=(70, 1)),
    }
    X = np.column_stack([X, more[columns]])
    np.savetxt("train.csv", np.column_stack([y, X]), "%.17g", ",")
    solved, solve = [], regression.least_squares
    monkeypatch.setattr(
        regression, "least_squares", lambda *a, **k: solved.append(1) or solve(*a, **k)
    )
    files = ["data.train=train.csv", "data.test=train.csv", "data.label=0", f"data.target={target}"]
    options = [
        "model=[regression,pla]" if target == "classes" else "model=regression",
        "iterations=5",
    ]
    options += ["model.regression.ridge=[0,3]", "standardize=false", "folds=loo"]
    results = run(*files, *options, "plots.gallery=false", until="evaluate")

    Z, t = np.column_stack([np.ones(70), X]), y if target == "real" else 2.0 * y - 1
    scale = np.linalg.norm(Z, axis=0) if columns == "far apart" else 1
    for result in [result for result in results if result.params["model"] == "regression"]:
        decay = np.sqrt(float(result.params["ridge"])) * np.eye(Z.shape[1])
        signals = []
        for n in range(70):
            A, b = np.vstack([np.delete(Z, n, 0), decay]), np.r_[np.delete(t, n), 0 * decay[0]]
            signals.append(Z[n] @ (np.linalg.lstsq(A / scale, b)[0] / scale))
        losses = (signals - t) ** 2 if target == "real" else signals * t <= 0
        assert result.metrics["E_cv"] == pytest.approx(losses.mean(), rel=1e-8)
    again = {"one row's own": 3, "wide": 70, "far apart": 140}.get(columns, 0)
    assert len(solved) == 2 + again


@pytest.mark.parametrize("parameters", ["X, y", "problem"])
def test_only_a_declared_formula_is_used_and_its_failure_is_its_own(project, parameters):
    project.write("conf/model/mine.yaml", "mine: {_target_: mine.learn}")
    project.write(
        "mine.py",
        "from pipeline.learners.history import Steps\nITERATIVE = False\n"
        "def learn(problem):\n    return Steps.solved(problem.points.y @ problem.points.X)\n"
        f"def leave_one_out({parameters}):\n    return 1 / 0\n",
    )
    study = *SMALL, "model=[mine,pla]", "folds=loo", "train_size=20"
    if parameters == "problem":
        with pytest.raises(PocketlineError, match=r"^4v9 mine failed. ZeroDivisionError"):
            run(*study, until="evaluate")
    else:
        assert len(run(*study, until="evaluate")) == 2


def test_folds_are_stratified_and_follow_the_seed():
    labels = np.repeat([0, 1, 2], [50, 23, 7])
    folds = assign_folds(labels, True, 5, 0)
    assert all(np.ptp(np.bincount(folds[labels == c], minlength=5)) <= 1 for c in range(3))
    assert np.ptp(np.bincount(folds)) <= 1 and (folds != assign_folds(labels, True, 5, 1)).any()


def test_e_cv_of_all_classes_and_of_a_real_target_equal_a_plain_loop(table):
    train = digits.load(None).train
    (result,) = run(
        *SMALL,
        "features=raw",
        "task=ovr",
        "model=regression",
        "model.regression.ridge=1",
        "folds=3",
        until="evaluate",
    )
    steps = make_pipeline(PolynomialFeatures(1), RidgeClassifier(1, fit_intercept=False))
    answers = cross_val_predict(
        steps, train.X / 8 - 1, train.y, cv=PredefinedSplit(assign_folds(train.y, True, 3, 0))
    )
    assert result.metrics["E_cv"] == (answers != train.y).mean()

    (result,) = run(*TABLE, "data.target=real", "model=regression", "folds=loo", until="evaluate")
    X, y = np.column_stack([np.ones(70), table[0]]), table[1]
    errors = [
        (X[i] @ np.linalg.lstsq(np.delete(X, i, 0), np.delete(y, i))[0] - y[i]) ** 2
        for i in range(70)
    ]
    assert result.metrics["E_cv"] == pytest.approx(np.mean(errors))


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
    assert result.metrics["E_in"] == 0 and 0.42 < result.metrics["E_cv"] < 0.6


@pytest.mark.parametrize("by", ["folds=5", "validation=0.3"])
def test_only_the_winner_is_tested_and_flipped_test_labels_change_no_choice(
    project, table, capsys, by
):
    contest = [
        *RIDGES,
        "model=[regression,pocket]",
        "iterations=[3,50]",
        "select=[model,iterations]",
        by,
    ]
    measure = "E_cv" if "folds" in by else "E_val"
    (result,) = run(*TABLE, *contest)
    assert f"{measure} chose model=" in capsys.readouterr().out
    with (result.folder / "selection.csv").open() as file:
        rows = list(csv.DictReader(file))
    alone = run(*TABLE, *contest[:-2], by, until="evaluate")
    assert sorted(float(row[measure]) for row in rows) == sorted(r.metrics[measure] for r in alone)
    assert (
        result.metrics[measure] == min(float(row[measure]) for row in rows)
        and "E_out" not in rows[0]
    )
    assert result.metrics["rows_in"] == 70 and len(rows) == 5
    (logged,) = project.runs()
    assert "selected" in logged.data.tags and project.artifacts(logged) >= {
        "selection.csv",
        "selection.png",
    }
    assert (
        run(*shlex.split(result.tags["command"])[1:], until="evaluate")[0].folder == result.folder
    )

    (flipped,) = run(*TABLE, "data.test=flipped.csv", *contest, until="evaluate")
    assert flipped.tags["selected"] == result.tags["selected"]
    assert flipped.metrics["E_out"] == pytest.approx(1 - result.metrics["E_out"])


def test_each_pair_and_each_other_setting_has_its_own_contest(project):
    contest = [
        *RIDGES,
        "folds=4",
        "select=[model.regression.ridge,features]",
        "features=[textbook,raw]",
    ]
    results = run(*SMALL, "pair=[4v9,1v8]", "standardize=[false,true]", *contest, until="evaluate")
    assert [r.params["features"] for r in results] == ["raw"] * 4


def test_a_tie_goes_to_the_first_listed_and_an_edge_is_named(project):
    for ridges, edge in (("[1e-4,1e-5,1e-3]", False), ("[1e-3,1e-5,1e-4]", True)):
        contest = [
            "model=regression",
            f"model.regression.ridge={ridges}",
            "select=[model]",
            "folds=4",
        ]
        (result,) = run(*SMALL, *contest, until="evaluate")
        assert float(result.params["ridge"]) == float(ridges[1:5])
        assert ("at the edge" in result.tags["selected"]) == edge


def test_a_candidate_that_diverges_loses(project):
    project.write(
        "conf/model/lms.yaml", "lms:\n  _target_: lms.lms\n  pick: any\n  rate: [50.0, 0.01]\n"
    )
    project.write(
        "lms.py",
        "import pipeline\n@pipeline.rule\ndef lms(s, xx, t, *, rate):\n    return rate * (1 - s)\n",
    )
    (result,) = run(
        *SMALL, "iterations=500", "model=lms", "select=[model]", "folds=3", until="evaluate"
    )
    assert result.params["rate"] == "0.01" and "1 diverged" in result.tags["selected"]
    with pytest.raises(PocketlineError, match=r"4v9 lms failed. It diverged at iteration \d+"):
        run(*SMALL, "iterations=500", "model=lms")
    assert len(project.runs()) == 1


@pytest.mark.parametrize(
    ("typed", "message"),
    [("select=[seed] folds=3", "cannot choose seed"),
     ("select=[model.margn] folds=3", "no setting here"),
     ("select=[model]", "Add folds=10"), ("folds=1", "at least 2"),
     ("folds=5000", "more than its")],
)  # fmt: skip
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
    fold_of = assign_folds(labels, True, 10, 0)
    wrong = 0
    for fold in range(10):
        held = fold_of == fold
        alone = Problem(Points.of(with_bias(X[~held]), y[~held]), 1000, 0)
        w = logistic.learn(alone, ridge=1).weights[-1]
        wrong += np.sum(y[held] * (with_bias(X[held]) @ w) <= 0)
    rows = ["data=table", "data.train=rows.csv", "data.test=rows.csv", "standardize=false"]

    (result,) = run(*rows, "pair=0v1", "model=logistic", "folds=10", until="evaluate")

    assert result.metrics["E_cv"] == pytest.approx(wrong / len(X))
