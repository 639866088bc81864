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


def files(project):
    wanted = [
        f
        for name in ("trace.csv", "model.npz")
        for f in project.root.glob(f"outputs/runs/*/{name}")
    ]
    return {file.relative_to(project.root): file.read_bytes() for file in wanted}


def test_joblib_gives_the_local_results_and_outlives_a_failing_job(project, tmp_path_factory):
    run(*SWEEP, multirun=True)
    other = Project(tmp_path_factory.mktemp("joblib"))
    other.pocketline("-m", "hydra/launcher=joblib", *SWEEP)
    other.assert_complete(8, points=301)
    assert files(other) == files(project)
    output = other.pocketline(
        "-m", "hydra/launcher=joblib", "data=digits", "train_size=9999,50", fails=True
    )
    assert "Choose a train_size" in output and len(other.runs()) == 10


def test_slurm_and_a_postgresql_server_give_the_local_results(project, tmp_path_factory):
    need(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm and PostgreSQL, as root")
    run(*SWEEP, multirun=True)
    other = Project(tmp_path_factory.mktemp("slurm"))
    script = f"pocketline -m hydra/launcher=submitit_slurm {' '.join(SWEEP)} && "
    script += "scontrol show jobs && rm -r outputs && "
    script += f"pocketline -m {' '.join(SWEEP)} && pocketline report"
    output = other.sh(REPO / "cluster/loopback.sh", "sh", "-c", script)
    assert output.count("JobState=") == 4
    assert "Logged 0 runs; 8 already finished" in output and "8 runs are in" in output
    assert files(other) == files(project)  # the first came back from the server's artifacts
    assert not (other.root / "mlruns/mlflow.db").exists()


def test_with_no_server_slurms_jobs_compute_and_the_submitter_logs(project):
    need(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm and PostgreSQL, as root")
    project.pocketline("init")
    script = (
        "unset MLFLOW_TRACKING_URI; pocketline -m hydra/launcher=submitit_slurm "
        "data=digits pair=4v9,3v8"
    )
    assert "Logged 4 runs." in project.sh(REPO / "cluster/loopback.sh", "sh", "-c", script)
    said = [file.read_text() for file in project.root.glob("outputs/launcher/**/*_log.out")]
    assert len(said) == 2 and all(
        "not yet logged" in text and "Logged" not in text for text in said
    )
    project.assert_complete(4, points=1001)


def test_optuna_gets_e_cv_and_never_e_out(project):
    search = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.n_jobs=1"]
    search += [
        *SMALL,
        "features=raw",
        "model=regression",
        "model.regression.ridge=tag(log,interval(1,1e5))",
    ]
    assert "Add folds=10" in project.pocketline(*search, fails=True)
    output = project.pocketline(*search, "folds=3")
    best = yaml.safe_load(
        next(project.root.glob("outputs/launcher/*/optimization_results.yaml")).read_text()
    )
    assert best["best_value"] == min(logged.data.metrics["E_cv"] for logged in project.runs())
    assert len(project.runs()) == 4 and "E_out" not in output and "Best value" in output


def test_optunas_storage_is_refused_with_a_way_to_resume_that_works(project):
    search = [*SMALL, "hydra/sweeper=optuna", "model=regression", "folds=2"]
    search.append("model.regression.ridge=interval(1,100)")
    with pytest.raises(PocketlineError, match="storage does not work") as refusal:
        run(*search, "hydra.sweeper.storage=sqlite:///trials.db", multirun=True, until="evaluate")
    remedy = re.findall(r"hydra\.[\w.]+=\d", str(refusal.value))
    for trials in (1, 2):
        run(*search, *remedy, f"hydra.sweeper.n_trials={trials}", multirun=True, until="evaluate")
    assert len(list(project.root.glob("outputs/runs/*"))) == 2
