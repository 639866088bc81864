"""The store: resuming, sharing and moving."""

import re
import shutil
import sqlite3
import time
from contextlib import chdir, closing, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import pytest
from mlflow import MlflowClient

from pipeline import PocketlineError, run
from pipeline.storage import folders
from pipeline.storage.workspace import Workspace
from pipeline.tracking import artifacts, saved_views
from pipeline.tracking import store as stores
from pipeline.tracking.address import Address, sqlite_uri
from pipeline.tracking.direct_insert import MetricPoints
from pipeline.tracking.views import View
from pipeline.training import counting
from tests.project import SMALL, Project


def printed_by_run(*overrides):
    with redirect_stdout(StringIO()) as output:
        run(*overrides)
    return output.getvalue()


def change_store(file, statement, *values):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(statement, values)


@dataclass
class Repeated:
    """A project that ran PLA, and then asked for PLA and Pocket: in a dry run, and for real."""

    project: Project
    dry_run_output: str
    output: str


@pytest.fixture(scope="module")
def repeated(tmp_path_factory, empty_store):
    project = Project(tmp_path_factory.mktemp("repeated"), store=empty_store)
    with chdir(project.root):
        run(*SMALL, "model=pla")
        return Repeated(project, printed_by_run(*SMALL, "dry_run=true"), printed_by_run(*SMALL))


def test_a_dry_run_counts_a_finished_run_as_done(repeated):
    assert "Dry run: 1 done, 1 to run." in repeated.dry_run_output


def test_a_finished_run_is_not_repeated(repeated):
    assert "Logged 1 run; 1 already finished" in repeated.output
    repeated.project.assert_complete(2, points=31)


def test_a_run_is_tagged_with_each_command_that_asked_for_it(repeated):
    assert [len(each.data.tags["sweeps"].split()) for each in repeated.project.runs()] == [1, 2]


def test_force_repeats_finished_runs(repeated, tmp_path):
    copy = Project(shutil.copytree(repeated.project.root, tmp_path / "copy"))
    copy.pocketline(*SMALL, "--force")
    assert len(copy.runs()) == 4


def test_a_new_store_has_exactly_the_schema_that_mlflow_makes(empty_store, tmp_path):
    def schema(file):
        """MLflow writes a table's constraints, one to a line, in an order that varies."""
        with closing(sqlite3.connect(file)) as db:
            rows = db.execute("SELECT name, coalesce(sql, '') FROM sqlite_master").fetchall()
        return {name: sorted(line.strip(" \t,") for line in sql.splitlines()) for name, sql in rows}

    with chdir(tmp_path):
        MlflowClient(sqlite_uri(tmp_path / "mlflow.db")).search_experiments()
    mlflows = schema(tmp_path / "mlflow.db")
    assert "metrics" in mlflows
    assert schema(empty_store / "mlflow.db") == mlflows


def test_deleted_outputs_come_back_from_the_store_without_training(project, monkeypatch):
    first = run(*SMALL)
    shutil.rmtree(project.root / "outputs")
    monkeypatch.setattr("pipeline.stages.evaluate.train", None)
    assert run(*SMALL) == first


def test_changed_data_is_a_new_run(project):
    for last in (0, 1):
        (project.root / "t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 5 + f"{last},a\n")
        run("data=table", "data.train=t.csv", "model=pla")
    assert len({r.data.tags["data_digest"] for r in project.runs()}) == 2


@pytest.mark.parametrize(
    "pattern",
    [
        "data/cache/datasets/*/train.npz",
        "data/cache/features/*/test.npz",
        "data/cache/features/*/about.json",
        "outputs/runs/*/trace.csv",
        "outputs/runs/*/manifest.json",
        "outputs/*/results.csv",
    ],
)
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
    database = project.root / "mlruns/mlflow.db"
    change_store(database, "UPDATE runs SET status = 'RUNNING' WHERE run_uuid = ?", victim)
    change_store(database, "DELETE FROM metrics WHERE run_uuid = ? AND step > 10", victim)
    shutil.rmtree(project.root / "mlruns/artifacts" / victim)
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_a_run_deleted_in_the_ui_is_logged_again(project):
    run(*SMALL)
    project.store.client.delete_run(project.runs()[0].info.run_id)
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_an_experiment_deleted_in_the_ui_is_logged_again_and_stays_in_the_bin(project):
    run(*SMALL)
    client = project.store.client
    deleted = project.runs()[0].info.experiment_id
    client.delete_experiment(deleted)
    run(*SMALL)
    project.assert_complete(2, points=31)
    assert client.get_experiment(deleted).lifecycle_stage == "deleted"


def test_a_store_from_another_mlflow_is_left_untouched(project):
    database = project.root / "mlruns/mlflow.db"
    change_store(database, "UPDATE alembic_version SET version_num = 'other'")
    before = database.read_bytes()
    with pytest.raises(PocketlineError, match=r"(?s)another version of MLflow.*results are safe"):
        run(*SMALL)
    assert database.read_bytes() == before


@pytest.mark.full
def test_a_copied_project_keeps_its_plots_and_leaves_the_original_alone(tmp_path, monkeypatch):
    old = Project(tmp_path / "où est 50% #1?")
    new = Project(tmp_path / "copy é")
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
    monkeypatch.setattr(stores, "RUNS_PER_PAGE", 4)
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
    write = folders.write
    whole = []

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
    change_store(theirs, "UPDATE alembic_version SET version_num = '0584bdc529eb'")  # MLflow 2.22's
    before = theirs.read_bytes()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}:///{theirs}")
    with pytest.raises(PocketlineError, match="another version of MLflow"):
        run(*SMALL, "dry_run=true")
    assert theirs.read_bytes() == before


def test_metrics_go_through_log_batch_if_the_table_is_not_as_expected(project):
    change_store(project.root / "mlruns/mlflow.db", "ALTER TABLE metrics ADD COLUMN later TEXT")
    assert project.store._direct is None
    run(*SMALL)
    project.assert_complete(2, points=31)


def test_the_direct_insert_leaves_the_rows_that_mlflow_would(project):
    store = project.store
    file = project.root / "mlruns/mlflow.db"
    params = {"pair": "1v5", "long": "x" * 7000}
    curves = {
        "E_in": MetricPoints([0, 1, 5], [0.5, 0.25, 0.0]),
        "loss": MetricPoints([0], [float("inf")]),
    }
    run = store.client.create_run(store.experiment("one"), 1000)

    def rows_after_logging(db):
        for _ in range(2):  # as after a kill
            store.send(run, params=params, curves=curves, tags={"note": "one"})
            store.finish(run, data="usps", data_digest="digest", end_time=3000)
        return sorted(re.sub("[0-9a-f]{32}", "id", row) for row in db.iterdump())

    with closing(sqlite3.connect(file)) as db, closing(sqlite3.connect(":memory:")) as before:
        db.backup(before)
        assert store._direct
        ours = rows_after_logging(db)
        before.backup(db)
        store._direct = None
        assert store.client.get_run(run.info.run_id).info.status == "RUNNING"
        assert ours == rows_after_logging(db)


def test_mlflow_finds_a_file_that_was_copied_among_a_runs_artifacts(project):
    store = project.store
    run = store.client.create_run(store.experiment("one"))
    project.write("files/replay/1.png", "picture")
    artifacts.upload(store, run, project.root / "files", ["replay/1.png"])
    picture = store.client.download_artifacts(run.info.run_id, "replay/1.png")
    assert Path(picture).read_text() == "picture"


@pytest.mark.parametrize(
    "uri", ["arn:aws:sagemaker:eu-west-1:1:mlflow-tracking-server/x", "azureml://x", "databricks"]
)
def test_a_managed_services_uri_is_taken_for_a_server(project, uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    address = Address.of(Workspace.here())
    assert (address.uri, address.is_server, address.database) == (uri, True, None)


@dataclass
class Overlapping:
    """A project that ran seeds 0 to 2, then seeds 2 to 4, and then seed 0 with two picks."""

    project: Project
    second_commands_runs: list
    """Those that match the filter which that command printed."""


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory, empty_store):
    project = Project(tmp_path_factory.mktemp("overlapping"), store=empty_store)
    with chdir(project.root):
        project.write("conf/config.yaml", "seed: [0, 1, 2]\n")
        run(*SMALL, "model=pla")
        project.write("conf/config.yaml", "seed: [2, 3, 4]\n")
        condition = printed_by_run(*SMALL, "model=pla").split("filter:")[1].strip()
        matching = list(project.store.search(["1"], condition))
        for pick in ("any", "shuffle"):
            run(*SMALL, "model=pla", "seed=0", f"pick={pick}")
    return Overlapping(project, matching)


def test_a_commands_filter_finds_its_runs_named_by_what_varies(overlapping):
    names = sorted(each.info.run_name for each in overlapping.second_commands_runs)
    assert names == ["4v9 pla seed=2", "4v9 pla seed=3", "4v9 pla seed=4"]


def test_a_commands_runs_have_different_colours(overlapping):
    colours = {each.data.tags["mlflow.runColor"] for each in overlapping.second_commands_runs}
    assert len(colours) == 3


def test_a_run_whose_name_is_taken_gains_the_setting_that_differs(overlapping):
    newest = overlapping.project.runs()[:2]
    assert [each.info.run_name for each in newest] == ["4v9 pla shuffle", "4v9 pla"]


@pytest.fixture(scope="module")
def store_with_many_views(tmp_path_factory, empty_store):
    store = Project(tmp_path_factory.mktemp("views"), store=empty_store).store
    for number in range(saved_views.VIEWS_KEPT + 3):
        view = View(
            experiment="pocketline",
            sweep=str(number),
            asked=10**19 + number,
            params=[],
            errors=["E_out"],
            last_frame=None,
        )
        saved_views.save(store, view)
    return store


def test_views_do_not_pile_up(store_with_many_views):
    experiment = store_with_many_views.client.get_experiment("1")
    assert len(saved_views.views_in(experiment)) == saved_views.VIEWS_KEPT


def test_the_ui_opens_on_the_last_view(store_with_many_views):
    route = saved_views.last_route(store_with_many_views)
    assert route.endswith(f"pocketline-{saved_views.VIEWS_KEPT + 2}")


@pytest.mark.parametrize("settings", ["model=[pla,pocket]", "model=pocket features=raw pick=any"])
def test_the_e_in_that_a_running_run_shows_is_on_its_final_curve(project, settings, monkeypatch):
    count = counting.sum_over_blocks
    shown = []

    def count_slowly(*arguments, **keywords):
        time.sleep(0.3)
        return count(*arguments, **keywords)

    monkeypatch.setattr(counting, "sum_over_blocks", count_slowly)
    monkeypatch.setattr("pipeline.stages.live.LONG", 0)
    monkeypatch.setattr("pipeline.stages.live.TICK", 0.01)
    monkeypatch.setattr("pipeline.tracking.client.Client.show", lambda _, runs: shown.extend(runs))
    results = run(*SMALL, "pair=8vrest", "iterations=1000000", *settings.split())

    final_curves = {str(result.folder): result.trace["E_in"] for result in results}
    with_e_in = [(entry, status.e_in) for entry, status in shown if status.e_in]
    assert len(with_e_in) > 1
    for entry, (iteration, e_in) in with_e_in:
        assert final_curves[entry.folder][iteration] == e_in
    assert any("%" in status.text for _, status in shown)
