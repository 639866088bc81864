"""The store: resuming, sharing and moving."""

import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from pipeline import PocketlineError, run
from pipeline.storage import folders
from pipeline.storage.tables import read_numbers
from pipeline.storage.workspace import Workspace
from pipeline.tracking import store as stores
from pipeline.tracking import views
from pipeline.tracking.address import Address
from pipeline.training import counting as scoring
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


@pytest.mark.full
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


@pytest.mark.full
def test_four_processes_start_at_once_on_no_store(tmp_path):
    project = Project(tmp_path)
    processes = [project.start("pocketline", *SMALL, f"seed=[0,{k + 1}]") for k in range(4)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    project.assert_complete(10, points=31)


def test_a_run_can_be_logged_while_another_process_writes_it_again(project, monkeypatch):
    (result,) = run(*SMALL, "model=pla")
    write, whole = folders.write, []

    def watched(*arguments):
        write(*arguments)
        whole.append(folders.is_whole(result.folder, manifest=folders.EXTRAS_MANIFEST))

    monkeypatch.setattr(folders, "write", watched)
    run(*SMALL, "model=pla", "force=true")
    assert len(whole) >= 2 and all(whole)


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
    assert [project.artifacts(logged) for logged in project.runs()] == [written | {"images"}]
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


@pytest.mark.parametrize("scheme", ["sqlite", "sqlite+pysqlite"])
def test_someone_elses_older_store_is_never_touched(project, scheme, monkeypatch):
    theirs = shutil.copy(project.root / "mlruns/mlflow.db", project.root / "theirs.db")
    with closing(sqlite3.connect(theirs)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '0584bdc529eb'")  # MLflow 2.22's
    before = theirs.read_bytes()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}:///{theirs}")
    with pytest.raises(PocketlineError, match="another version of MLflow"):
        run(*SMALL, "dry_run=true")
    assert theirs.read_bytes() == before


def test_metrics_go_through_log_batch_if_the_table_is_not_as_expected(project):
    with closing(sqlite3.connect(project.root / "mlruns/mlflow.db")) as db, db:
        db.execute("ALTER TABLE metrics ADD COLUMN later TEXT")
    assert project.store._shortcuts is None
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_the_shortcuts_leave_the_rows_and_files_that_mlflow_would(project):
    store, file = project.store, project.root / "mlruns/mlflow.db"
    project.write("files/replay/1.png", "picture")
    params = {"pair": "1v5", "long": "x" * 7000}
    curves = {"E_in": ([0, 1, 5], [0.5, 0.25, 0.0]), "loss": ([0], [float("inf")])}
    run = store.client.create_run(store.experiment("one"), 1000)

    def rows_after_logging(db):
        for _ in range(2):  # as after a kill
            store.send(run, params, curves, {"note": "one"})
            store.finish(run, "usps", "digest", 3000)
        return sorted(re.sub("[0-9a-f]{32}", "id", row) for row in db.iterdump())

    with closing(sqlite3.connect(file)) as db, closing(sqlite3.connect(":memory:")) as before:
        db.backup(before)
        assert store._shortcuts
        ours = rows_after_logging(db)
        before.backup(db)
        store._shortcuts = None
        assert store.client.get_run(run.info.run_id).info.status == "RUNNING"
        assert ours == rows_after_logging(db)
    store.upload(run, project.root / "files", ["replay/1.png"])
    picture = store.client.download_artifacts(run.info.run_id, "replay/1.png")
    assert Path(picture).read_text() == "picture"


@pytest.mark.parametrize(
    "uri", ["arn:aws:sagemaker:eu-west-1:1:mlflow-tracking-server/x", "azureml://x", "databricks"]
)
def test_a_managed_services_uri_is_taken_for_a_server(project, uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    address = Address.of(Workspace.here())
    assert (address.uri, address.is_server, address.database) == (uri, True, None)


def test_names_colours_and_filters_tell_runs_apart_and_views_do_not_pile_up(project, capsys):
    project.write("conf/config.yaml", "seed: [0, 1, 2]\n")
    run(*SMALL, "model=pla")
    project.write("conf/config.yaml", "seed: [2, 3, 4]\n")
    capsys.readouterr()
    run(*SMALL, "model=pla")
    selected = list(
        project.store.search(["1"], capsys.readouterr().out.split("filter:")[1].strip())
    )
    assert sorted(r.info.run_name for r in selected) == [
        f"4v9 pla seed={seed}" for seed in (2, 3, 4)
    ]
    assert len({r.data.tags["mlflow.runColor"] for r in selected}) == 3
    for pick in ("any", "shuffle"):
        run(*SMALL, "model=pla", "seed=0", f"pick={pick}")
    assert [r.info.run_name for r in project.runs()[:2]] == ["4v9 pla shuffle", "4v9 pla"]

    store = project.store
    for k in range(views.KEPT + 3):
        store.save_view(views.View("pocketline", str(k), 10**19 + k, [], ["E_out"], None))
    assert len(views.newest_first(store.client.get_experiment("1").tags)) == views.KEPT
    assert store.last_route().endswith(f"pocketline-{views.KEPT + 2}")


@pytest.mark.parametrize("settings", ["model=[pla,pocket]", "model=pocket features=raw pick=any"])
def test_the_e_in_that_a_running_run_shows_is_on_its_final_curve(project, settings, monkeypatch):
    monkeypatch.setattr("pipeline.stages.live.LONG", 0)
    monkeypatch.setattr("pipeline.stages.live.TICK", 0.01)
    told, count = [], scoring.mistakes_along
    monkeypatch.setattr(scoring, "mistakes_along", lambda *given: time.sleep(0.3) or count(*given))
    monkeypatch.setattr(
        "pipeline.tracking.client.Client.show", lambda self, news: told.extend(news)
    )
    results = run(*SMALL, "pair=8vrest", "iterations=1000000", *settings.split())
    curves = {str(r.folder): read_numbers(r.folder / "trace.csv")["E_in"] for r in results}
    points = [
        (curves[entry.folder][news.e_in[0]], news.e_in[1]) for entry, news in told if news.e_in
    ]
    assert len(points) > 1 and all(final == shown for final, shown in points)
    assert any("%" in news.text for _, news in told)
