"""`make run`: `dvc repro`, on the bundled digits if the configured data cannot be reached."""

import os
import subprocess
import sys

from pipeline import terminal
from pipeline.cli import guarded
from pipeline.config import check
from pipeline.datasets.fetch import Unreachable
from pipeline.errors import PocketlineError, explain
from pipeline.launch import compose
from pipeline.repro import OVERRIDE
from pipeline.stages.download import download
from pipeline.workspace import Workspace


def main() -> None:
    workspace = Workspace.here()
    job = check(compose([], workspace), workspace)
    name, env = job.data["name"], dict(os.environ)
    try:
        download(job, workspace, unread=[])
    except Unreachable as error:
        terminal.say(f"{explain(error)}\n\nRunning the same stages on data=digits.\n")
        env[OVERRIDE] = "data=digits"
    if not (workspace.root / ".git").exists():  # a source archive
        _dvc(["config", "--local", "core.no_scm", "true"], env)
    _dvc(["repro"], env)
    if OVERRIDE in env:
        terminal.say(
            f"\nThese results are from scikit-learn's 8×8 digits, not from {name.upper()}, which "
            "could not be reached.\nTo get it, run `make run` again with a network, or set "
            f"POCKETLINE_MIRROR to a folder or URL that holds {name}/.\n"
            "Do not commit dvc.lock and params.yaml until then: that run puts them back."
        )


def _dvc(arguments: list[str], env: dict[str, str]) -> None:
    if subprocess.run([sys.executable, "-m", "dvc", *arguments], env=env).returncode:
        raise PocketlineError(f"`dvc {arguments[0]}` failed. The cause is above.")


if __name__ == "__main__":
    guarded(main)
