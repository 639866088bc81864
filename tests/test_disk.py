"""What runs and caches take on disk, and `pocketline clean`."""

import shutil
import sqlite3
from contextlib import chdir, closing, redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path

import numpy as np
import pytest

from pipeline import run
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from pipeline.datasets.dataset import Rows
from pipeline.results.run_result import RunResult
from pipeline.stages import download
from pipeline.storage import folders
from pipeline.tracking.address import sqlite_uri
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


def clean(*options):
    """Return what `pocketline clean` prints."""
    with redirect_stdout(StringIO()) as output:
        dispatch(["clean", *options])
    return output.getvalue()


def add_held_learner(project):
    """Give the project `model=held`, which trains until the file `hold` is removed."""
    for name, text in SLOW.items():
        project.write(name, text)
    project.write("hold", "")


def test_raw_features_are_cached_once(project):
    run("data=digits", "features=raw", until="features")
    rows = digits.load(None)
    assert size(project, "data/cache") < 1.2 * (rows.train.X.nbytes + rows.test.X.nbytes)


def test_rows_of_few_values_are_cached_in_little_space(tmp_path):
    X = np.eye(50, 4000, 7, np.float32) * np.arange(1, 51, dtype=np.float32)[:, None]
    folders.write(tmp_path, {"train.npz": download.rows_as_arrays(Rows(X, np.arange(50)))})
    read = download.read_rows(tmp_path / "train.npz").X
    assert np.array_equal(read, X) and read.dtype == X.dtype
    assert (tmp_path / "train.npz").stat().st_size < X.nbytes / 100


@dataclass(kw_only=True)
class Cleaning:
    """A project in which PLA's run was deleted, and which then had a dry run and a cleaning."""

    project: Project
    results: list[RunResult]
    unlogged: RunResult
    deleted_id: str
    other_programs_id: str
    users_files: set[Path]
    before: dict[Path, int]
    after_dry_run: dict[Path, int]
    after: dict[Path, int]
    dry_run_output: str
    output: str

    @property
    def removed(self):
        return self.before.keys() - self.after.keys()


@pytest.fixture(scope="module")
def cleaning(tmp_path_factory, empty_store):
    project = Project(tmp_path_factory.mktemp("cleaning"), store=empty_store)
    with chdir(project.root):
        pla, pocket = run(*SMALL, "iterations=2000")
        (unlogged,) = run(*SMALL, "model=regression", until="evaluate")
        run(*SMALL, "model=averaged", until="train")
        deleted_id = delete(project, "4v9 pla")
        client = project.store.client
        other_programs_id = client.create_run("0").info.run_id
        client.delete_run(other_programs_id)
        users_files = [
            "data/mine.csv",
            "data/downloads/a.gz",
            "data/dvc/features/a-0123456789ab/train.npz",
            "data/cache/features/mine/train.npz",
            next(project.root.glob("data/cache/datasets/*")) / "mine.npz",
            pla.folder / "notes.txt",
        ]
        for name in users_files:
            project.write(name, "not Pocketline's")

        before = sizes(project, ".")
        dry_run_output = clean("--dry-run")
        after_dry_run = sizes(project, ".")
        output = clean()
    return Cleaning(
        project=project,
        results=[pla, pocket],
        unlogged=unlogged,
        deleted_id=deleted_id,
        other_programs_id=other_programs_id,
        users_files={project.root / name for name in users_files},
        before=before,
        after_dry_run=after_dry_run,
        after=sizes(project, "."),
        dry_run_output=dry_run_output,
        output=output,
    )


@pytest.fixture
def cleaned_copy(cleaning, tmp_path, monkeypatch):
    copy = Project(shutil.copytree(cleaning.project.root, tmp_path / "copy"))
    monkeypatch.chdir(copy.root)
    return copy


def test_a_dry_run_of_clean_removes_nothing(cleaning):
    assert cleaning.after_dry_run == cleaning.before


def test_a_dry_run_of_clean_says_how_much_would_be_freed(cleaning):
    freed = sum(cleaning.before[file] for file in cleaning.removed)
    assert f"Would free {freed / 1e6:.1f} MB" in cleaning.dry_run_output


def test_clean_says_how_much_it_freed(cleaning):
    freed = sum(cleaning.before.values()) - sum(cleaning.after.values())
    assert f"Freed {freed / 1e6:.1f} MB" in cleaning.output


def test_clean_removes_the_files_of_caches_and_deleted_runs_and_no_others(cleaning):
    root = cleaning.project.root
    pla, _ = cleaning.results
    places = (root / "data/cache", pla.folder, root / "mlruns/artifacts" / cleaning.deleted_id)
    in_those_places = {file for file in cleaning.before if any(map(file.is_relative_to, places))}
    assert cleaning.removed == in_those_places - cleaning.users_files


def test_clean_removes_a_deleted_runs_rows(cleaning):
    with closing(sqlite3.connect(cleaning.project.root / "mlruns/mlflow.db")) as db:
        rows = db.execute("SELECT 1 FROM metrics WHERE run_uuid = ?", [cleaning.deleted_id])
        assert not rows.fetchall()


def test_clean_shrinks_the_database(cleaning):
    database = cleaning.project.root / "mlruns/mlflow.db"
    assert cleaning.after[database] < cleaning.before[database] - 200_000


def test_clean_leaves_another_programs_deleted_run(cleaning):
    assert cleaning.project.store.client.get_run(cleaning.other_programs_id)


def test_clean_leaves_a_run_that_is_not_yet_logged(cleaning):
    assert folders.is_whole(cleaning.unlogged.folder)


def test_clean_leaves_a_logged_run_whole(cleaning):
    cleaning.project.assert_complete(1, points=2001)


def test_clean_removes_saved_training_once_it_is_evaluated(cleaned_copy):
    assert sizes(cleaned_copy, "outputs/trained")
    run(*SMALL, "model=averaged", until="evaluate")
    clean()
    assert not sizes(cleaned_copy, "outputs/trained")


def test_the_same_command_gives_the_same_results_after_clean(cleaning, cleaned_copy):
    def without_folder(result):
        return replace(result, folder=Path(result.folder.name), run_id="")

    again = run(*SMALL, "iterations=2000")
    assert list(map(without_folder, again)) == list(map(without_folder, cleaning.results))


def test_clean_keeps_what_a_live_run_or_a_registered_model_needs(project):
    models = "model=[pla,pocket,regression]"
    results = run(*SMALL, models)
    client = project.store.client
    live = project.runs()
    run(*SMALL, "model=pla", "tracking.experiment=other")
    for each in live:
        client.delete_run(each.info.run_id)
    registered = next(each.info.run_id for each in live if "pocket" in each.info.run_name)
    client.create_registered_model("best")
    client.create_model_version("best", f"runs:/{registered}/model.npz", registered)
    run(*SMALL, "model=regression", "force=true", until="evaluate")
    clean()
    assert all(folders.is_whole(result.folder) for result in results)
    assert len(list(project.root.glob("mlruns/artifacts/*"))) == 2
    assert (project.root / "mlruns/artifacts" / registered).exists()


@pytest.fixture
def copy_with_a_deleted_run(project, monkeypatch):
    run(*SMALL)
    delete(project, "4v9 pla")
    copy = Project(shutil.copytree(project.root, project.root.with_name(f"{project.root.name}-2")))
    monkeypatch.chdir(copy.root)
    return copy


def test_clean_leaves_a_shared_store(project, copy_with_a_deleted_run, monkeypatch):
    before = sizes(project, "mlruns")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(project.root / "mlruns/mlflow.db"))
    assert "may be shared" in clean()
    assert sizes(project, "mlruns") == before


def test_clean_in_a_copy_leaves_the_original(project, copy_with_a_deleted_run):
    before = sizes(project, "mlruns")
    clean()
    assert len(list(copy_with_a_deleted_run.root.glob("mlruns/artifacts/*"))) == 1
    assert sizes(project, "mlruns") == before


@pytest.mark.full
def test_clean_during_a_sweep_takes_only_what_the_sweep_does_not_use(project):
    add_held_learner(project)
    *_, other = run(*SMALL, "pair=[4v9,0v1]", "model=pla", "features=textbook")
    run("data=circle", until="features")
    delete(project, "4v9 pla")
    delete(project, "0v1 pla")
    sweep = project.start("pocketline", *SMALL, "pair=[3v8,4v9]", "model=[held,pla]")
    try:
        wait_for(lambda: any(each.info.status == "RUNNING" for each in project.runs()))
        output = clean()
        assert "of 1 run deleted" in output
        assert "is running" in output
        assert not other.folder.exists()
        assert not [*project.root.glob("data/cache/*/circle*")]
        assert len([*project.root.glob("data/cache/*/digits*/train.npz")]) == 2
        (project.root / "hold").unlink()
        while sweep.poll() is None:
            clean()
        assert sweep.returncode == 0, sweep.stdout.read()
    finally:
        kill_tree(sweep)
    assert [each.info.status for each in project.runs()] == ["FINISHED"] * 4
    assert all("model.npz" in project.artifacts(each) for each in project.runs())
    assert sum(map(folders.is_whole, project.root.glob("outputs/runs/*"))) == 4


def test_a_killed_command_claims_nothing(project):
    add_held_learner(project)
    sweep = project.start("pocketline", "evaluate", *SMALL, "model=held")
    wait_for(lambda: [*project.root.glob("data/cache/features/*/manifest.json")])
    kill_tree(sweep)
    clean()
    assert not sizes(project, "data")
