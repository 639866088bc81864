"""`make run`: `dvc repro`, on the bundled digits if the configured data cannot be reached."""

import os
import subprocess
import sys
from pathlib import Path

from pipeline.code.codebase import open_codebase
from pipeline.commands import terminal
from pipeline.commands.main import guarded
from pipeline.commands.repro import OVERRIDE
from pipeline.config.composing import composer
from pipeline.config.job import check
from pipeline.datasets.fetch import Unreachable
from pipeline.errors import PocketlineError, explain
from pipeline.stages.context import Context
from pipeline.stages.execute import execute
from pipeline.storage.workspace import Workspace


def main() -> None:
    """Download the data, make the folder ready for DVC, and run `dvc repro`."""
    workspace = Workspace.here()
    environment = dict(os.environ)
    unreachable = _try_download(workspace)
    if unreachable:
        environment[OVERRIDE] = "data=digits"

    for file in emptied_by_dvc(workspace.root):
        file.unlink()
        terminal.say(f"Removed {workspace.show(file)}, which an interrupted DVC left empty.")
    is_source_archive = not (workspace.root / ".git").exists()
    if is_source_archive:
        _dvc(["config", "--local", "core.no_scm", "true"], environment)
    _dvc(["repro"], environment)

    if unreachable:
        terminal.say(
            f"\nThese results are from scikit-learn's 8×8 digits, not from {unreachable.upper()}, "
            "which could not be reached.\nTo get it, run `make run` again with a network, or set "
            f"POCKETLINE_MIRROR to a folder or URL that holds {unreachable}/.\n"
            "Do not commit dvc.lock and params.yaml until then: that run puts them back."
        )


def emptied_by_dvc(root: Path) -> list[Path]:
    """Return the files that DVC left empty when it was killed while it rewrote them in place.

    It refuses one that is empty, but remakes one that is gone.
    """
    files = (root / "dvc.lock", root / ".dvc/tmp/rwlock")
    return [file for file in files if file.is_file() and file.stat().st_size == 0]


def _try_download(workspace: Workspace) -> str | None:
    """Download the configured data set. Return its name if it cannot be reached."""
    with open_codebase(workspace.root):
        with composer(workspace.conf) as conf:
            jobs = [check(job.raw, job.typed) for job in conf.jobs([])]
        try:
            with terminal.showing_progress():
                execute(jobs, Context(workspace, "download"))
        except Unreachable as error:
            terminal.say(f"{explain(error)}\n\nRunning the same stages on data=digits.\n")
            return str(jobs[0].grid["data"][0].name)
    return None


def _dvc(arguments: list[str], environment: dict[str, str]) -> None:
    finished = subprocess.run([sys.executable, "-m", "dvc", *arguments], env=environment)
    if finished.returncode != 0:
        raise PocketlineError(f"`dvc {arguments[0]}` failed. The cause is above.")


if __name__ == "__main__":
    guarded(main)
