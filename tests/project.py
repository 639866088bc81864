"""A folder in which tests use Pocketline as a user does."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests

from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address
from pipeline.tracking.store import Store

REPO = Path(__file__).parents[1]
QUICKSTART = (sys.executable, "-m", "pipeline.commands.quickstart")
SMALL = ["data=digits", "pair=4v9", "iterations=30", "plots.gallery=false"]
NOT_CLONED = (
    "/.dvc/cache",
    "/.dvc/config.local",
    "/.dvc/tmp",
    "/.git",
    "/.hypothesis",
    "/.mypy_cache",
    "/.pytest_cache",
    "/.venv",
    "/data",
    "/dist",
    "/dvc_plots",
    "/mlruns",
    "/outputs",
)
SLOW = {
    "conf/model/held.yaml": "held:\n  _target_: held.learn\n",
    "held.py": """
import os, time
from pipeline.learners.history import Steps

def learn(problem):
    time.sleep(1)
    while os.path.exists("hold"):
        time.sleep(0.1)
    return Steps.solved([1, 0, 0])
""",
}
"""A learner that takes a second, and then as long as there is a file called `hold`."""


def need(available, reason):
    """Skip for want of something, except under .ci/run, which provides everything."""
    if available:
        return
    if os.environ.get("POCKETLINE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


class Project:
    """A working folder. `store` is an `mlruns` folder to start from."""

    def __init__(self, root, store=None):
        self.root = root
        if store:
            shutil.copytree(store, root / "mlruns")

    @classmethod
    def clone(cls, root, git=True, store=None):
        """Return a copy of the working tree, as a new repository."""

        def ignore(folder, names):
            prefix = "" if Path(folder) == REPO else "/" + Path(folder).relative_to(REPO).as_posix()
            return [name for name in names if f"{prefix}/{name}" in NOT_CLONED]

        shutil.copytree(REPO, root, ignore=ignore)
        project = cls(root, store)
        if git:
            project.sh("git", "init", "-q")
            project.sh("git", "config", "user.name", "Tests")
            project.sh("git", "config", "user.email", "tests@example.invalid")
            project.commit()
        return project

    def commit(self):
        self.sh("git", "add", "-A")
        self.sh("git", "commit", "-qm", "Test")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def start(self, *command, env=None, cwd=".", stdout=subprocess.PIPE, **options):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env=os.environ | (env or {}),
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def sh(self, *command, fails=False, **options):
        """Run a command, check that it `fails` or not and has no traceback, and return its text."""
        process = self.start(*command, **options)
        output, _ = process.communicate(timeout=900)
        assert (process.returncode != 0) == fails, output
        assert "Traceback" not in output, output
        return output

    def pocketline(self, *arguments, **options):
        return self.sh("pocketline", *arguments, **options)

    @property
    def store(self):
        return Store(Address.of(Workspace(self.root)))

    def runs(self, experiment=None):
        """Return MLflow's runs of one experiment, or of all, the newest first."""
        store = self.store
        chosen = [each for each in store.experiments() if experiment in (None, each.name)]
        return list(store.search([each.experiment_id for each in chosen], ""))

    def history(self, run, key):
        points = self.store.client.get_metric_history(run.info.run_id, key)
        return sorted((point.step, point.value) for point in points)

    def artifacts(self, run):
        return {file.path for file in self.store.client.list_artifacts(run.info.run_id)}

    def assert_complete(self, count, points, experiment=None):
        """Each run is there once, finished, with all of its points and files."""
        runs = self.runs(experiment)
        assert [run.info.status for run in runs] == ["FINISHED"] * count
        assert len({run.data.tags["fingerprint"] for run in runs}) == count
        for run in runs:
            for key in ("E_in", "E_out"):
                assert [step for step, _ in self.history(run, key)] == list(range(points))
            assert self.artifacts(run) >= {"boundary.png", "errors.png", "trace.csv", "model.npz"}

    @contextmanager
    def serving(self, *command, port, path="/health", **options):
        """Yield the URL of the server that the command starts, and then kill it."""
        # A file, as a server stops once its log fills a pipe that nobody reads.
        with tempfile.TemporaryFile("a+") as log:
            process = self.start(*command, stdout=log, **options)
            try:
                wait_for(lambda: process.poll() is not None or _answers(port, path))
                log.seek(0)
                assert process.poll() is None, log.read()
                yield f"http://127.0.0.1:{port}"
            finally:
                kill_tree(process)


def _answers(port, path):
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}{path}", timeout=30).ok


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        parent.suspend()
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.communicate()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def free_port():
    with suppress(OSError), socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        return server.getsockname()[1]
    need(False, "needs the loopback interface to be up")
