"""`make run`: `dvc repro`, on the bundled digits if the configured data cannot be reached."""

import os
import subprocess
import sys
from pathlib import Path

from pipeline.code.codebase import open_codebase
from pipeline.commands import terminal
from pipeline.commands.launchers import checked
from pipeline.commands.main import guarded
from pipeline.commands.repro import OVERRIDE
from pipeline.config.composing import composer
from pipeline.datasets.fetch import Unreachable
from pipeline.errors import PocketlineError, explain
from pipeline.stages.context import Context
from pipeline.stages.execute import execute
from pipeline.storage.workspace import Workspace


def main() -> None:
    workspace = Workspace.here()
    context = Context(workspace, "download")
    env = dict(os.environ)
    try:
        with open_codebase(workspace.root), terminal.showing_progress():
            with composer(workspace.conf) as hydra:
                jobs = checked(hydra.jobs([], multirun=False))
            name = jobs[0].values["data"][0].name
            execute(jobs, context)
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
