import os
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pipeline.tracking  # noqa: F401  (turns MLflow's telemetry off before any test imports it)
from pipeline.datasets import usps as usps_data
from tests.learners import write_centroids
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


@pytest.fixture(scope="session")
def shared_project(tmp_path_factory, empty_store):
    """`with shared_project() as project:` works in a new project, for a module-scoped fixture."""

    @contextmanager
    def enter():
        project = Project(tmp_path_factory.mktemp("shared"), store=empty_store)
        with chdir(project.root):
            yield project

    return enter


@pytest.fixture
def centroids(project):
    """A project with two learners of its own."""
    write_centroids(project)
    return project


def pytest_collection_modifyitems(items):
    """The longest test starts first, or one core would wait for it at the end."""
    items.sort(key=lambda item: item.name != "test_sigkill_at_twenty_seeded_moments[dvc]")
