"""What release 8d2ae0c stored opens whole: its MLflow store, its run folders and its models."""

import csv
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from pipeline import load_curves, load_runs, run
from tests.project import REPO, SMALL, Project
from tests.releases import checkout, recording
from tests.releases.differences import describe, differences

pytestmark = pytest.mark.full

LOAD_LOGGED_MODEL = """
import sys
import mlflow, numpy, pipeline
from sklearn.datasets import load_digits

mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
model = mlflow.pyfunc.load_model(f"runs:/{sys.argv[1]}/model")
numpy.save("answers.npy", numpy.ravel(model.predict(load_digits().data[::9])).astype(str))
"""


@pytest.fixture
def study(released_study, tmp_path, monkeypatch):
    """A copy of the study that the release ran, as the working folder."""
    root = tmp_path / "study"
    shutil.copytree(released_study, root)
    monkeypatch.chdir(root)
    return Project(root)


@pytest.fixture(scope="module")
def recorded(released_study):
    return checkout.read(released_study, recording.RECORDING)


@pytest.fixture(scope="module")
def folders(released_study):
    """Each run's folder, relative to the study."""
    return checkout.read(released_study, recording.FOLDERS)


def assert_as_recorded(recorded, today):
    found = differences({subject: recorded.get(subject, {}) for subject in today}, today)
    assert today
    assert today.keys() <= recorded.keys()
    assert not found, describe(found)


def logged_as(project, fingerprint):
    (logged,) = [each for each in project.runs() if each.data.tags["fingerprint"] == fingerprint]
    return logged


def test_every_model_answers_as_it_did(study, recorded, folders):
    checkout.record(study, "predictions", REPO)
    today = checkout.read(study.root, recording.PREDICTIONS)
    then = {subject: {"predictions": recorded[subject]["predictions"]} for subject in folders}
    found = differences(then, today)
    assert not found, describe(found)


def test_the_predict_command_answers_as_it_did(study, recorded, folders):
    assert_as_recorded(recorded, recording.record_predict_command(folders))


def test_the_runs_and_leaderboards_read_as_they_did(study, recorded):
    assert_as_recorded(recorded, recording.record_store())


def test_the_curves_of_every_run_load(study, recorded, folders):
    curves = load_curves(load_runs())
    stored = [recorded[subject]["trace.csv/E_out"] for subject in folders]
    loaded = [curve.tolist() for _, curve in curves.groupby("run_id").E_out]
    assert set(map(tuple, loaded)) == set(map(tuple, stored))


def test_the_report_lists_its_runs(study):
    condition = "params.data = 'table'"
    study.pocketline("report", "--filter", condition)
    with (study.root / "outputs/report/runs.csv").open(encoding="utf-8") as file:
        listed = {row["run_id"] for row in csv.DictReader(file)}
    assert listed
    assert listed == set(load_runs(filter=condition).run_id)


def test_its_runs_of_every_kind_are_verified(study, folders):
    subjects = [
        "built-in learners: 3v8 pocket",
        "built-in learners: 3v8 svm",
        "own learners: 3v8 knn",
        "own learners: 3v8 centroid",
        "a table: yes v no logistic",
    ]
    output = study.pocketline("verify", *(folders[subject] for subject in subjects))
    assert output.count("): the same") == len(subjects), output


def test_its_compacted_metrics_table_takes_new_runs_and_keeps_the_old(study, recorded):
    with closing(sqlite3.connect(study.root / "mlruns/mlflow.db")) as store:
        (schema,) = store.execute("SELECT sql FROM sqlite_master WHERE name = 'metrics'").fetchone()
    assert "WITHOUT ROWID" in schema
    before = len(study.runs())

    (result,) = run(*SMALL, "model=pla", "seed=99", "tracking.experiment=held")

    assert [each.info.status for each in study.runs()] == ["FINISHED"] * (before + 1)
    trace = pd.read_csv(result.folder / "trace.csv", engine="pyarrow")
    new = logged_as(study, result.tags["fingerprint"])
    assert study.history(new, "E_out") == list(enumerate(trace.E_out))
    then = recorded["built-in learners: 3v8 pocket"]
    old = logged_as(study, then["tags/fingerprint"])
    assert study.history(old, "E_out") == list(enumerate(then["trace.csv/E_out"]))
    assert study.artifacts(old) >= {"boundary.png", "errors.png", "trace.csv", "model.npz"}


def test_its_mlflow_model_loads_in_a_program_that_imports_todays_code(study, recorded):
    then = recorded["a logged model: 3v8 pocket"]
    logged = logged_as(study, then["tags/fingerprint"])
    study.sh(sys.executable, "-c", LOAD_LOGGED_MODEL, logged.info.run_id)
    assert np.load(study.root / "answers.npy").tolist() == then["predictions"].tolist()
