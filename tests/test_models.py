"""Stored models: `predict`, MLflow models, and the file format."""

import csv
import json
import subprocess
import sys
from contextlib import chdir
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import requests
from PIL import Image, ImageOps

from pipeline import Model, PocketlineError, run
from pipeline.commands.main import dispatch
from pipeline.datasets import digits, mnist
from pipeline.results.run_result import RunResult
from pipeline.storage import folders
from tests.project import REPO, SMALL, Project, free_port

TEN = ["task=ovo", "model=averaged", "pick=any", "epochs=5", "plots.gallery=false"]


def predictions(output):
    return [row[2] for row in csv.reader(output.splitlines()) if len(row) == 3 and row[1].isdigit()]


def save_as_people_do(ink, style, stem, rng):
    side = int(rng.integers(60, 200))
    digit = Image.fromarray((255 * ink).astype(np.uint8)).resize(
        (side, side), Image.Resampling.BILINEAR
    )
    page = ImageOps.expand(digit, tuple(rng.integers(5, 120, 4).tolist()))
    if style == 0:
        picture = page
    elif style == 1:
        picture = ImageOps.colorize(page, black="#f0ead8", white="navy")
    else:
        picture = Image.new("RGBA", page.size, "black" if style == 2 else "white")
        picture.putalpha(page)
    path = stem.with_suffix(".JPG" if style == 1 else ".png")
    picture.save(path)
    return path


@pytest.mark.parametrize("data", ["usps", "mnist"])
def test_pictures_are_read_nearly_as_well_as_the_rows_they_came_from(project, usps, data):
    (result,) = run(f"data={data}", "features=gradients", "train_size=5000", *TEN)
    source = usps if data == "usps" else mnist.load(project.root / "data/downloads")
    test = source.test[np.arange(80)]
    schema = source.schema
    inks = ((test.X - schema.paper) / (schema.ink - schema.paper)).reshape(
        -1, schema.side, schema.side
    )
    rng = np.random.default_rng(0)
    files = [
        save_as_people_do(ink, k % 4, project.root / str(k), rng) for k, ink in enumerate(inks)
    ]
    from_pictures = predictions(project.pocketline("predict", result.folder, *files))
    from_rows = Model.load(result.folder / "model.npz").predict(test.X)
    truth = test.y.astype(str)
    assert (from_pictures == truth).mean() > (from_rows == truth).mean() - 0.03 > 0.89


def test_predict_points_out_a_value_unseen_in_training_beside_its_csv(project):
    (project.root / "old.csv").write_text("city,label\n" + "Lyon,yes\nOslo,no\n" * 5)
    (project.root / "new.csv").write_text("city\nLyon\nLoyn\n")
    (result,) = run("data=table", "data.train=old.csv", "model=pla", until="evaluate")
    command = ["pocketline", "predict", result.folder, "new.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "new.csv" in done.stderr
    assert "unseen in training, such as 'Loyn'" in done.stderr
    assert len(done.stdout.splitlines()) == 3
    assert predictions(done.stdout)[0] == "yes"


class LoggedRun(NamedTuple):
    project: Project
    result: RunResult


@pytest.fixture(scope="module")
def logged_run(tmp_path_factory, empty_store):
    """A run of ten classes, whose MLflow model a second command has added. Tests only read it."""
    project = Project(tmp_path_factory.mktemp("logged"), store=empty_store)
    settings = ["data=digits", "features=gradients", "deskew=true", "transform=fourier", *TEN]
    with chdir(project.root):
        run(*settings)
        (result,) = run(*settings, "tracking.log_model=true")
    np.savetxt(project.root / "rows.csv", digits.load(None).test.X, delimiter=",")
    return LoggedRun(project, result)


def error_on_test_rows(answers):
    return (answers != digits.load(None).test.y.astype(str)).mean()


def test_predict_by_run_name_gives_the_runs_error(logged_run):
    output = logged_run.project.pocketline("predict", "ovo averaged", "rows.csv")
    assert error_on_test_rows(predictions(output)) == logged_run.result.metrics["E_out"]


def test_predict_suggests_the_run_whose_name_is_mistyped(logged_run):
    output = logged_run.project.pocketline("predict", "ovo' averaged", "rows.csv", fails=True)
    assert "Did you mean 'ovo averaged'" in output


def test_predict_refuses_a_blank_picture(logged_run, tmp_path):
    blank = tmp_path / "blank.png"
    Image.new("L", (9, 9), 255).save(blank)
    output = logged_run.project.pocketline("predict", logged_run.result.folder, blank, fails=True)
    assert "looks blank" in output


LOAD_AND_PREDICT = """
import mlflow, numpy, sys
model = mlflow.pyfunc.load_model(sys.argv[1])
print(sys.modules["pipeline"].__file__)
print(*model.predict(numpy.loadtxt("rows.csv", delimiter=",")))
"""


class LoadedModel(NamedTuple):
    code_file: str
    answers: list[str]


@pytest.fixture(scope="module")
def loaded_elsewhere(logged_run):
    """What came of loading the MLflow model in another process."""
    project = logged_run.project
    (logged,) = project.runs()
    uri = logged.data.tags["logged_model"]
    env = {"MLFLOW_TRACKING_URI": project.store.address.uri}
    output = project.sh(sys.executable, "-c", LOAD_AND_PREDICT, uri, env=env)
    *_, code_file, answers = output.splitlines()
    return LoadedModel(code_file, answers.split())


def test_an_mlflow_model_gives_the_runs_error_in_another_process(logged_run, loaded_elsewhere):
    assert error_on_test_rows(loaded_elsewhere.answers) == logged_run.result.metrics["E_out"]


def test_an_mlflow_model_runs_its_own_copy_of_the_code(loaded_elsewhere):
    assert not loaded_elsewhere.code_file.startswith(str(REPO / "pipeline"))


def test_an_mlflow_model_holds_no_pickle(logged_run):
    assert not list(logged_run.project.root.glob("mlruns/**/*.pkl"))


@pytest.mark.full
def test_a_table_model_answers_under_mlflow_serve(project):
    frame = pd.read_csv(REPO / "examples/synthetic_credit_approval.csv")
    frame[:300].to_csv(project.root / "train.csv", index=False)
    frame[300:].to_csv(project.root / "test.csv", index=False)
    files = ["data.train=train.csv", "data.test=test.csv"]
    (result,) = run(
        "data=table", *files, "model=logistic", "transform=poly", "tracking.log_model=true"
    )
    port = free_port()
    uri = project.runs()[0].data.tags["logged_model"]
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-p", port]
    with project.serving(
        *command, port=port, env={"MLFLOW_TRACKING_URI": project.store.address.uri}
    ) as url:
        rows = frame[300:].drop(columns="approved").to_dict("records")
        reply = requests.post(
            f"{url}/invocations", json={"dataframe_records": rows}, timeout=60
        ).json()
    assert (frame["approved"][300:] != reply["predictions"]).mean() == result.metrics["E_out"]


def write_like_format_1(folder, version):
    """Write a model's file by hand, so that no change to the writer can move it."""
    about = {
        "format": version,
        "schema": {
            "classes": ["no", "yes"],
            "columns": ["x"],
            "label": "y",
            "categories": {},
            "side": 0,
            "paper": 0.0,
            "ink": 1.0,
        },
        "framing": None,
        "transform": "poly",
        "features": {"name": "raw"},
        "deskew": False,
        "learner": "pocket",
        "classes": ["yes", "no"],
        "rule": "ovo",
    }
    arrays = {
        "w": np.array([[-1.0, 0, 1]]),
        "preparation/mean": np.array([10.0]),
        "preparation/scale": np.array([2.0]),
        "preparation/factors": np.array([[0, 1], [1, 1]]),
    }
    folders.write(folder, {"model.npz": arrays | {"about": np.array(json.dumps(about).encode())}})
    return folder / "model.npz"


def test_format_1_still_opens(tmp_path):
    model = Model.load(write_like_format_1(tmp_path, version=1))
    assert model.predict(np.array([[5.0], [11], [12]])).tolist() == ["yes", "no", "undecided"]


def test_a_format_from_a_later_release_is_refused(tmp_path):
    with pytest.raises(PocketlineError, match="format 4"):
        Model.load(write_like_format_1(tmp_path, version=4))


@pytest.mark.full
@pytest.mark.parametrize("task", ["pairs", "ovr"])
def test_a_tiny_cnn_committee(project, task):
    options = [
        "model.cnn.members=2",
        "model.cnn.kernels=[3]",
        "model.cnn.batch=32",
        "model.cnn.distortion=0.3",
    ]
    (result,) = run(
        "data=digits", "features=raw", f"task={task}", "model=cnn", "epochs=15", *options
    )
    model = Model.load(result.folder / "model.npz")
    test = digits.load(None).test
    test = test[np.isin(test.y.astype(str), model.classes)]
    assert (model.predict(test.X) != test.y.astype(str)).mean() == result.metrics["E_out"] < 0.05


@pytest.fixture
def model_with_own_features(project):
    """The file of a model whose features are a function in the project's ink.py."""
    project.write("conf/features/ink.yaml", "name: ink\n_target_: ink.rows\n")
    project.write("ink.py", "def rows(images):\n    return 4 * images.mean(axis=2)\n")
    (result,) = run(*SMALL, "features=ink", "model=regression", until="evaluate")
    return result.folder / "model.npz"


def test_a_model_survives_a_harmless_edit_of_its_features(project, model_with_own_features):
    X = digits.load(None).test.X
    answers = Model.load(model_with_own_features).predict(X)
    project.write("ink.py", "def sums(images):\n    return images.sum(axis=2) / 2\n")
    project.edit("conf/features/ink.yaml", "ink.rows", "ink.sums")
    assert (Model.load(model_with_own_features).predict(X) == answers).all()


def test_a_model_refuses_features_that_have_changed(project, model_with_own_features):
    project.write("ink.py", "def sums(images):\n    return images.sum(axis=2) / 2.01\n")
    project.edit("conf/features/ink.yaml", "ink.rows", "ink.sums")
    with pytest.raises(PocketlineError, match=r"features=ink .* no longer give"):
        Model.load(model_with_own_features)


def test_predict_takes_the_run_that_was_last_asked_for(project, capsys):
    np.savetxt("rows.csv", digits.load(None).test.X[:2], delimiter=",")
    for features in ("raw", "textbook", "raw"):
        run(*SMALL, "model=averaged", f"features={features}")
        dispatch(["predict", "4v9 averaged", "rows.csv"])
    last_note = capsys.readouterr().err.splitlines()[-1]
    assert last_note.startswith("Using 4v9 averaged features=raw (run ")
