"""Hydra's launchers on real parts. `.ci/run` installs them."""

import os
import re
import shutil

import pytest
import yaml

from pipeline import PocketlineError, run
from tests.project import REPO, SMALL, Project, need

pytestmark = pytest.mark.full
SWEEP = ["data=digits", "pair=4v9,3v8", "seed=0,1", "iterations=300"]
JOBLIB = ["-m", "hydra/launcher=joblib"]
OPTUNA = [
    *["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.n_jobs=1"],
    *[*SMALL, "features=raw", "model=regression"],
    "model.regression.ridge=tag(log,interval(1,1e5))",
]


def files(project):
    """Return the contents of each run's curves and model."""
    runs = project.root / "outputs/runs"
    wanted = [*runs.glob("*/trace.csv"), *runs.glob("*/model.npz")]
    return {file.relative_to(runs): file.read_bytes() for file in wanted}


@pytest.fixture(scope="module")
def local_files(shared_project):
    """The files of the sweep, run without a launcher."""
    with shared_project() as project:
        run(*SWEEP, multirun=True)
    return files(project)


def test_joblib_gives_the_local_results(tmp_path, local_files):
    project = Project(tmp_path)
    project.pocketline(*JOBLIB, *SWEEP)
    project.assert_complete(8, points=301)
    assert files(project) == local_files


def test_the_other_jobs_are_logged_when_one_fails(project):
    output = project.pocketline(*JOBLIB, "data=digits", "train_size=9999,50", fails=True)
    assert "Choose a train_size" in output
    assert len(project.runs()) == 2


def test_slurm_and_a_postgresql_server_give_the_local_results(tmp_path, local_files):
    need(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm and PostgreSQL, as root")
    project = Project(tmp_path)
    script = f"pocketline -m hydra/launcher=submitit_slurm {' '.join(SWEEP)} && "
    script += "scontrol show jobs && rm -r outputs && "
    script += f"pocketline -m {' '.join(SWEEP)} && pocketline report"
    output = project.sh(REPO / "cluster/loopback.sh", "sh", "-c", script)
    assert output.count("JobState=") == 4
    assert "Logged 0 runs; 8 already finished" in output
    assert "8 runs are in" in output
    assert files(project) == local_files  # the first came back from the server's artifacts
    assert not (project.root / "mlruns/mlflow.db").exists()


def test_with_no_server_slurms_jobs_compute_and_the_submitter_logs(project):
    need(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm and PostgreSQL, as root")
    project.pocketline("init")
    script = (
        "unset MLFLOW_TRACKING_URI; pocketline -m hydra/launcher=submitit_slurm "
        "data=digits pair=4v9,3v8"
    )
    assert "Logged 4 runs." in project.sh(REPO / "cluster/loopback.sh", "sh", "-c", script)
    said = [file.read_text() for file in project.root.glob("outputs/launcher/**/*_log.out")]
    assert len(said) == 2
    for text in said:
        assert "not yet logged" in text
        assert "Logged" not in text
    project.assert_complete(4, points=1001)


def test_optuna_needs_held_out_rows(project):
    assert "Add folds=10" in project.pocketline(*OPTUNA, fails=True)


def test_optuna_gets_e_cv_and_never_e_out(project):
    output = project.pocketline(*OPTUNA, "folds=3")
    (file,) = project.root.glob("outputs/launcher/*/optimization_results.yaml")
    errors = [logged.data.metrics["E_cv"] for logged in project.runs()]
    assert len(errors) == 4
    assert yaml.safe_load(file.read_text())["best_value"] == min(errors)
    assert "Best value" in output
    assert "E_out" not in output


def test_optunas_storage_is_refused_with_a_way_to_resume_that_works(project):
    search = [*SMALL, "hydra/sweeper=optuna", "model=regression", "folds=2"]
    search.append("model.regression.ridge=interval(1,100)")
    with pytest.raises(PocketlineError, match="storage does not work") as refusal:
        run(*search, "hydra.sweeper.storage=sqlite:///trials.db", multirun=True, until="evaluate")
    remedy = re.findall(r"hydra\.[\w.]+=\d", str(refusal.value))
    for trials in (1, 2):
        run(*search, *remedy, f"hydra.sweeper.n_trials={trials}", multirun=True, until="evaluate")
    assert len(list(project.root.glob("outputs/runs/*"))) == 2
