import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pipeline.tracking  # noqa: F401  (turns MLflow's telemetry off before any test imports it)
from pipeline.datasets import usps as usps_data
from pipeline.training.learner import Learner
from tests.project import Project, need
from tests.releases import checkout

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NO_MIRROR = str(Path(__file__).with_name("no-mirror"))
MIRROR = os.environ.get("POCKETLINE_MIRROR")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
# No test may reach the real sources, so the default mirror is a folder that does not exist.
os.environ["POCKETLINE_MIRROR"] = MIRROR or NO_MIRROR


@pytest.fixture(scope="session")
def mirror():
    present = MIRROR and Path(MIRROR, "usps").is_dir()
    need(present, "needs USPS and MNIST: set POCKETLINE_MIRROR to a folder that holds them")
    return Path(MIRROR)


@pytest.fixture(scope="session")
def usps(mirror, tmp_path_factory):
    return usps_data.load(tmp_path_factory.mktemp("downloads"))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating a store takes a second, so most tests start from a copy of this one."""
    project = Project(tmp_path_factory.mktemp("empty"))
    assert project.runs() == []
    return project.root / "mlruns"


@pytest.fixture(scope="session")
def released_study(request, tmp_path_factory):
    """The folder of a study that release 8d2ae0c ran. Tests only read it, or copy it."""
    return checkout.cached_study(request.config.cache, tmp_path_factory.mktemp("released"))


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path, empty_store, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, store=empty_store)


@pytest.fixture
def forbid_training(monkeypatch):
    """A function after whose call every learner fails if it is asked to train."""

    def refuse(*arguments):
        raise AssertionError("A learner was trained.")

    def forbid(kind=Learner):
        monkeypatch.setattr(kind, "train", refuse)
        for subclass in kind.__subclasses__():
            forbid(subclass)

    return forbid


def pytest_collection_modifyitems(items):
    """The longest test starts first, or one core would wait for it at the end."""
    items.sort(key=lambda item: item.name != "test_sigkill_at_twenty_seeded_moments[dvc]")


MODULE = '''
"""Two learners."""
import numpy as np
from helper import scale
from pipeline.learners.history import Steps

TABLE = {"shift": 0.0}
TABLE["shift"] = 0.0
UNUSED = TABLE.setdefault("unused", 1)

def centroid(problem):
    X, y = problem.points.X, problem.points.y
    w = scale() * (X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0))
    w[0] = TABLE["shift"] - w @ X.mean(axis=0)
    return Steps.solved(w)

def constant(problem):
    return Steps.solved(np.full(problem.points.width, 7.0))
'''
HELPER = "SIGN = 1\ndef scale():\n    return SIGN\ndef other():\n    return 2\n"


@pytest.fixture
def centroids(project):
    """A project with two learners of its own."""
    project.write("mine.py", MODULE)
    project.write("helper.py", HELPER)
    for name in ("centroid", "constant"):
        project.write(f"conf/model/{name}.yaml", f"{name}:\n  _target_: mine.{name}\n")
    return project
