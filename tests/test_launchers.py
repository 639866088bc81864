"""Hydra's launchers on real parts. `.ci/run` installs them."""

import os
import shutil

import pytest

from pipeline import run
from tests.project import REPO, Project, need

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
