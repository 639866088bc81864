"""The store: resuming, sharing and moving."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from pipeline import PocketlineError, run
from pipeline.tracking import store as stores
from tests.project import SMALL, Project


def test_a_finished_run_is_not_repeated_unless_forced(project, capsys):
    run(*SMALL, "model=pla")
    run(*SMALL, "dry_run=true")
    assert "Dry run: 1 done, 1 to run." in capsys.readouterr().out
    run(*SMALL)
    assert "Logged 1 run; 1 already finished" in capsys.readouterr().out
    project.assert_complete(2, points=31)
    assert [len(r.data.tags["sweeps"].split()) for r in project.runs()] == [1, 2]
    project.pocketline(*SMALL, "--force")
    assert len(project.runs()) == 4


def test_deleted_outputs_come_back_from_the_store_without_training(project, monkeypatch):
    first = run(*SMALL)
    shutil.rmtree(project.root / "outputs")
    monkeypatch.setattr("pipeline.tasks.binary.Binary.train", None)
    assert run(*SMALL) == first


def test_changed_data_is_a_new_run(project):
    for last in (0, 1):
        (project.root / "t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 5 + f"{last},a\n")
        run("data=table", "data.train=t.csv", "model=pla")
    assert len({r.data.tags["data_digest"] for r in project.runs()}) == 2


@pytest.mark.parametrize(
    "pattern",
    ["data/cache/datasets/*/train.npz", "data/cache/features/*/test.npz",
     "data/cache/features/*/about.json",
     "outputs/runs/*/trace.csv", "outputs/runs/*/manifest.json", "outputs/*/results.csv"],
)  # fmt: skip
def test_a_damaged_file_is_made_again(project, pattern):
    run(*SMALL)
    file = next(project.root.glob(pattern))
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    run(*SMALL)
    assert file.read_bytes() == whole
    project.assert_complete(2, points=31)


def test_a_run_left_running_is_completed_in_place(project):
    run(*SMALL)
    victim = project.runs()[0].info.run_id
    with closing(sqlite3.connect(project.root / "mlruns/mlflow.db")) as db, db:
        db.execute("UPDATE runs SET status = 'RUNNING' WHERE run_uuid = ?", [victim])
        db.execute("DELETE FROM metrics WHERE run_uuid = ? AND step > 10", [victim])
    shutil.rmtree(project.root / "mlruns/artifacts" / victim)
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_runs_and_experiments_deleted_in_the_ui_are_logged_again(project):
    run(*SMALL)
    client, first = project.store.client, project.runs()[0]
    client.delete_run(first.info.run_id)
    run(*SMALL)
    project.assert_complete(2, points=31)
    client.delete_experiment(first.info.experiment_id)
    run(*SMALL)
    project.assert_complete(2, points=31)
    assert client.get_experiment(first.info.experiment_id).lifecycle_stage == "deleted"


def test_a_store_from_another_mlflow_is_left_untouched(project):
    database = project.root / "mlruns/mlflow.db"
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = 'other'")
    before = database.read_bytes()
    with pytest.raises(PocketlineError, match=r"(?s)another version of MLflow.*results are safe"):
        run(*SMALL)
    assert database.read_bytes() == before


def test_a_copied_project_keeps_its_plots_and_leaves_the_original_alone(tmp_path, monkeypatch):
    old, new = Project(tmp_path / "où est 50% #1?"), Project(tmp_path / "copy é")
    old.root.mkdir()
    monkeypatch.chdir(old.root)
    run(*SMALL)
    shutil.copytree(old.root, new.root)
    before = {path: path.stat().st_mtime_ns for path in old.root.rglob("*")}
    monkeypatch.chdir(new.root)
    run(*SMALL, "seed=1")
    assert {path: path.stat().st_mtime_ns for path in old.root.rglob("*")} == before
    shutil.rmtree(old.root)
    new.assert_complete(4, points=31)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy é"]


def test_searches_go_past_one_page(project, monkeypatch):
    run(*SMALL, "seed=[0,1,2]")
    monkeypatch.setattr(stores, "PAGE", 4)
    assert len(project.runs()) == 6


def test_four_processes_start_at_once_on_no_store(tmp_path):
    project = Project(tmp_path)
    processes = [project.start("pocketline", *SMALL, f"seed=[0,{k + 1}]") for k in range(4)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    project.assert_complete(10, points=31)


def test_a_lost_artifact_is_uploaded_again(project):
    run(*SMALL)
    next(project.root.glob("mlruns/artifacts/*/artifacts/model.npz")).unlink()
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_a_users_own_file_in_a_runs_folder_is_not_uploaded(project):
    (result,) = run(*SMALL, "model=pla", until="evaluate")
    written = {file.name for file in result.folder.iterdir()}
    (result.folder / "private notes.txt").write_text("not for the store")
    run(*SMALL, "model=pla")
    assert [project.artifacts(logged) for logged in project.runs()] == [written]
    assert (result.folder / "private notes.txt").exists()


@pytest.mark.parametrize("uri", ["mysql://me:hun/ter2@127.0.0.1:1/db", "me:hunter2@127.0.0.1:1"])
def test_a_store_that_cannot_be_opened_is_named_without_its_password(project, uri):
    output = project.pocketline("report", env={"MLFLOW_TRACKING_URI": uri}, fails=True)
    assert "MLFLOW_TRACKING_URI" in output and "ter2" not in output


def test_a_store_deleted_between_two_calls_is_refilled(project):
    run(*SMALL)
    shutil.rmtree(project.root / "mlruns")
    run(*SMALL)
    project.assert_complete(2, points=31)
