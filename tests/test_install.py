"""Installing as users do. These need a package index."""

import sys

import pytest

from tests.project import REPO, Project

pytestmark = pytest.mark.full
UV = (sys.executable, "-m", "uv")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, project, source):
    clone = Project.clone(tmp_path / "clone")
    package = f"git+{clone.root.as_uri()}"
    if source == "wheel":
        clone.sh(*UV, "build", "--quiet", "--wheel")
        (package,) = clone.root.glob("dist/*.whl")
    project.sh(*UV, "venv", "--python", sys.executable, "env")
    project.sh(
        *UV, "pip", "install", "--quiet", "--python", "env", "-c", REPO / "constraints.txt", package
    )
    project.sh("env/bin/pocketline", "data=digits", "pair=4v9")
    project.assert_complete(2, points=1001)
    assert "2 runs" in project.sh("env/bin/pocketline", "report")


def test_make_run_sets_up_a_fresh_clone_and_leaves_it_clean(tmp_path, mirror):
    clone = Project.clone(tmp_path / "a clône")
    assert "1v5 pocket" in clone.sh("make", "run")
    assert clone.sh("git", "status", "--porcelain") == ""
    clone.assert_complete(2, points=1001)
