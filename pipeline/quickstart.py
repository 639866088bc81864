"""`make run`: `dvc repro`, on the bundled digits if the configured data cannot be reached."""

import os
import subprocess
import sys
from pathlib import Path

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
    for file in emptied_by_dvc(workspace.root):
        file.unlink()
        terminal.say(f"Removed {workspace.show(file)}, which an interrupted DVC left empty.")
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


def emptied_by_dvc(root: Path) -> list[Path]:
    """DVC rewrites these in place. It refuses one that is empty, but remakes one that is gone."""
    files = (root / "dvc.lock", root / ".dvc/tmp/rwlock")
    return [file for file in files if file.is_file() and not file.stat().st_size]


def _dvc(arguments: list[str], env: dict[str, str]) -> None:
    if subprocess.run([sys.executable, "-m", "dvc", *arguments], env=env).returncode:
        raise PocketlineError(f"`dvc {arguments[0]}` failed. The cause is above.")


if __name__ == "__main__":
    guarded(main)
