"""A released commit's files, and the study as that commit ran it."""

import hashlib
import io
import pickle
import platform
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock

from tests.project import REPO, Project, need
from tests.releases import recording, study

RELEASE = "8d2ae0c"


def extract(commit, folder, *paths):
    """Write a commit's files into a folder: all of them, or those under `paths`."""
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=REPO, capture_output=True)
    need(not archive.returncode, f"needs the commit {commit}, and this copy has no such history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


def run_study(code, folder):
    """Run the study in a new folder, with the Pocketline that is checked out in `code`."""
    project = Project(folder)
    study.write_study(project)
    record(project, "study", code)


def record(project, what, code):
    """Record a project's `study` or `predictions` in a new process that imports `code`."""
    project.sh(sys.executable, recording.__file__, what, env={"PYTHONPATH": str(code)})


def read(folder, name):
    """Return one of the files that `recording.py` wrote in a study's folder."""
    return pickle.loads((folder / name).read_bytes())


def cached_study(cache, scratch):
    """Return the folder of the study as the release left it, and run the study if there is none.

    The folder is kept in pytest's cache, so nothing may change it. `--cache-clear` removes it,
    and `-o cache_dir=FOLDER` shares it between checkouts.
    """
    home = cache.mkdir(f"release-{RELEASE}")
    folder = home / _digest_of_inputs()
    with FileLock(home / "lock"):
        if not folder.exists():
            code = home / "code"  # it stays, so that Numba compiles the release only once
            extract(RELEASE, code)
            run_study(code, scratch / "study")
            draft = home / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            shutil.move(scratch / "study", draft)
            draft.rename(folder)
    return folder


def _digest_of_inputs():
    """Return a digest of the cases, the recorder, the libraries' versions and the machine."""
    sources = [Path(module.__file__).read_bytes() for module in (study, recording)]
    libraries = sorted({f"{each.name} {each.version}" for each in distributions()})
    inputs = repr([sources, libraries, sys.version, platform.uname()])
    return hashlib.sha256(inputs.encode()).hexdigest()[:16]
