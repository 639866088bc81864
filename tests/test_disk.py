"""What runs and caches take on disk, and `pocketline clean`."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from mlflow import MlflowClient
from sqlalchemy import create_engine

from pipeline import run
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from pipeline.datasets.dataset import Rows
from pipeline.stages import download as data
from pipeline.storage import folders
from pipeline.tracking import internals
from pipeline.tracking.address import sqlite_uri
from pipeline.tracking.shortcuts import Shortcuts
from tests.project import SLOW, SMALL, Project, kill_tree, wait_for


def sizes(project, *names):
    files = (file for name in names for file in (project.root / name).rglob("*") if file.is_file())
    return {file: file.stat().st_size for file in files if file.suffix != ".lock"}


def size(project, *names):
    return sum(sizes(project, *names).values())


def delete(project, name):
    found = next(each for each in project.runs() if each.info.run_name == name)
    project.store.client.delete_run(found.info.run_id)
    return found.info.run_id


def test_a_default_run_takes_600_kilobytes_at_most(project, mirror):
    before = size(project, "mlruns")
    assert len(run()) == 2
    assert size(project, "mlruns", "outputs/runs") - before <= 2 * 600_000


def test_raw_features_are_cached_once(project):
    run("data=digits", "features=raw", until="features")
    rows = digits.load(None)
    assert size(project, "data/cache") < 1.2 * (rows.train.X.nbytes + rows.test.X.nbytes)


def test_rows_of_few_values_are_cached_in_little_space(tmp_path):
    X = np.eye(50, 4000, 7, np.float32) * np.arange(1, 51, dtype=np.float32)[:, None]
    folders.write(tmp_path, {"train.npz": data.as_arrays(Rows(X, np.arange(50)))})
    read = data.read_rows(tmp_path, "train").X
    assert np.array_equal(read, X) and read.dtype == X.dtype
    assert (tmp_path / "train.npz").stat().st_size < X.nbytes / 100


@pytest.mark.filterwarnings("ignore:Unnamed CHECK constraint")
def test_mlflows_own_table_is_compacted_whole_and_can_still_be_migrated(tmp_path):
    file = tmp_path / "mlflow.db"
    client = MlflowClient(sqlite_uri(file))
    info = client.create_run(client.create_experiment("e", tmp_path.as_uri())).info
    run_id = info.run_id
    Shortcuts.of(file).log(info, {}, {"E_in": ([*range(9000)], [0.5] * 9000)})
    client.log_metric(run_id, "E_in", float("inf"), 1, 9000)
    points, before = client.get_metric_history(run_id, "E_in"), file.stat().st_size
    internals.compact(file)
    assert file.stat().st_size < before - 9000 * 150
    with create_engine(sqlite_uri(file)).begin() as connection:
        operations = Operations(MigrationContext.configure(connection))
        operations.drop_index("index_metrics_run_uuid")
        with operations.batch_alter_table("metrics", recreate="always") as table:
            table.alter_column("key", nullable=False)
    assert client.get_metric_history(run_id, "E_in") == points


def test_clean_frees_caches_and_deleted_runs_and_nothing_else(project, capsys):
    pla, pocket = run(*SMALL, "iterations=2000")
    (unlogged,) = run(*SMALL, "model=regression", until="evaluate")
    run(*SMALL, "model=averaged", until="train")
    gone, client = delete(project, "4v9 pla"), project.store.client
    client.delete_run(theirs := client.create_run("0").info.run_id)
    cache = next(project.root.glob("data/cache/datasets/*"))
    others = ["data/mine.csv", "data/downloads/a.gz", "data/dvc/features/a-0123456789ab/train.npz"]
    others += [pla.folder / "notes.txt", cache / "mine.npz", "data/cache/features/mine/train.npz"]
    for name in others:
        project.write(name, "not Pocketline's")
    before, database = sizes(project, "."), project.root / "mlruns/mlflow.db"

    dispatch(["clean", "--dry-run"])
    assert sizes(project, ".") == before
    dispatch(["clean"])
    after, said = sizes(project, "."), capsys.readouterr().out
    removed = before.keys() - after.keys()
    places = (cache.parents[1], pla.folder, project.root / "mlruns/artifacts" / gone)
    assert removed == {
        file for file in before if any(map(file.is_relative_to, places))
    } - {project.root / name for name in others}  # fmt: skip
    assert after[database] < before[database] - 200_000
    assert f"Would free {sum(before[file] for file in removed) / 1e6:.1f} MB" in said
    assert f"Freed {(sum(before.values()) - sum(after.values())) / 1e6:.1f} MB" in said
    with closing(sqlite3.connect(database)) as db:
        assert not db.execute("SELECT 1 FROM metrics WHERE run_uuid = ?", [gone]).fetchall()
    assert client.get_run(theirs) and folders.is_whole(unlogged.folder)
    project.assert_complete(1, points=2001)

    run(*SMALL, "model=averaged", until="evaluate")
    dispatch(["clean"])
    assert not sizes(project, "outputs/trained")
    assert run(*SMALL, "iterations=2000") == [pla, pocket]


def test_clean_keeps_what_a_live_run_or_a_registered_model_needs(project):
    models = "model=[pla,pocket,regression]"
    results = run(*SMALL, models)
    client, live = project.store.client, project.runs()
    run(*SMALL, "model=pla", "tracking.experiment=other")
    for each in live:
        client.delete_run(each.info.run_id)
    registered = next(each.info.run_id for each in live if "pocket" in each.info.run_name)
    client.create_registered_model("best")
    client.create_model_version("best", f"runs:/{registered}/model.npz", registered)
    run(*SMALL, "model=regression", "force=true", until="evaluate")
    dispatch(["clean"])
    assert all(folders.is_whole(result.folder) for result in results)
    assert len(list(project.root.glob("mlruns/artifacts/*"))) == 2
    assert (project.root / "mlruns/artifacts" / registered).exists()


def test_clean_in_a_copy_leaves_the_original_and_a_shared_store(project, monkeypatch, capsys):
    run(*SMALL)
    delete(project, "4v9 pla")
    before = sizes(project, "mlruns")
    copy = Project(shutil.copytree(project.root, project.root.with_name("copy")))
    monkeypatch.chdir(copy.root)
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(project.root / "mlruns/mlflow.db"))
        dispatch(["clean"])
    assert "may be shared" in capsys.readouterr().out
    dispatch(["clean"])
    assert len(list(copy.root.glob("mlruns/artifacts/*"))) == 1
    assert sizes(project, "mlruns") == before


@pytest.mark.full
def test_clean_during_a_sweep_takes_only_what_the_sweep_does_not_use(project, capsys):
    for name, text in {**SLOW, "hold": ""}.items():
        project.write(name, text)
    *_, other = run(*SMALL, "pair=[4v9,0v1]", "model=pla", "features=textbook")
    run("data=circle", until="features")
    delete(project, "4v9 pla"), delete(project, "0v1 pla")
    sweep = project.start("pocketline", *SMALL, "pair=[3v8,4v9]", "model=[held,pla]")
    try:
        wait_for(lambda: any(each.info.status == "RUNNING" for each in project.runs()))
        dispatch(["clean"])
        assert "of 1 run deleted" in (said := capsys.readouterr().out) and "is running" in said
        assert not other.folder.exists() and not [*project.root.glob("data/cache/*/circle*")]
        assert len([*project.root.glob("data/cache/*/digits*/train.npz")]) == 2
        (project.root / "hold").unlink()
        while sweep.poll() is None:
            dispatch(["clean"])
        assert sweep.returncode == 0, sweep.stdout.read()
    finally:
        kill_tree(sweep)
    assert [each.info.status for each in project.runs()] == ["FINISHED"] * 4
    assert all("model.npz" in project.artifacts(each) for each in project.runs())
    assert sum(map(folders.is_whole, project.root.glob("outputs/runs/*"))) == 4


def test_a_killed_command_claims_nothing(project):
    for name, text in {**SLOW, "hold": ""}.items():
        project.write(name, text)
    sweep = project.start("pocketline", "evaluate", *SMALL, "model=held")
    wait_for(lambda: [*project.root.glob("data/cache/features/*/manifest.json")])
    kill_tree(sweep)
    dispatch(["clean"])
    assert not sizes(project, "data")
