"""Stage 5: bring the MLflow store up to date with the runs on disk."""

import subprocess
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.config import Settings
from pipeline.runs import Run
from pipeline.tracking.address import Address
from pipeline.tracking.tracker import tracker
from pipeline.workspace import Workspace


class Tracking:
    """One command's dealings with the store. They go on in the background."""

    def __init__(self, workspace: Workspace, sweep: str, read_only: bool) -> None:
        self.address, self.sweep = Address.of(workspace), sweep
        self._was_absent = self.address.is_absent
        self._tracker = tracker()
        self._tags = {"mlflow.source.name": "dvc repro" if workspace.under_dvc else "pocketline"}
        self._tags |= _commit(workspace.home)
        if not (read_only and self._was_absent):
            self._tracker.ask("open", self.address.uri, str(self.address.folder))

    def is_logged(self, job: Settings, run: Run) -> bool:
        if self._was_absent:
            return False
        return bool(self._tracker.ask("find", job.tracking.experiment, run.fingerprint).result())

    def restore(self, job: Settings, run: Run, folder: Path) -> Future[Any] | None:
        """Ask for the folder of a run that the store may have and the disk does not."""
        if self._was_absent:
            return None
        return self._tracker.ask("restore", job.tracking.experiment, run.fingerprint, str(folder))

    def log(self, job: Settings, folder: Path) -> Future[Any]:
        options = job.tracking
        return self._tracker.ask(
            "log",
            options.experiment,
            str(folder),
            self._tags,
            self.sweep,
            job.force,
            options.log_model,
        )


def _commit(checkout: Path) -> dict[str, str]:
    with suppress(OSError, subprocess.CalledProcessError):  # no git, or no repository
        command = ["git", "rev-parse", "HEAD"]
        commit = subprocess.check_output(
            command, cwd=checkout, stderr=subprocess.DEVNULL, text=True
        )
        return {"mlflow.source.git.commit": commit.strip()}
    return {}
