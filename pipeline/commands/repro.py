"""The commands in dvc.yaml: `python -m pipeline.commands.repro STAGE`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from pipeline.commands.main import guarded
from pipeline.commands.resident import delegate
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace
from pipeline.tracking import process

if TYPE_CHECKING:
    from pipeline.stages.context import Stage

OVERRIDE = "POCKETLINE_DVC_OVERRIDE"
"""How the quick start asks for data=digits without editing conf/."""


def main(stage: str) -> None:
    """Do one stage of dvc.yaml."""
    if stage == "track":
        process.start()
    from pipeline.code.codebase import open_codebase
    from pipeline.commands import dvc_plan

    workspace = Workspace.here(under_dvc=True)
    overrides = os.environ.get(OVERRIDE, "").split()
    if stage == "params":
        with open_codebase(workspace.root):
            dvc_plan.write(workspace, overrides)
        return
    from pipeline.commands import terminal
    from pipeline.commands.outcome import conclude
    from pipeline.stages.context import Context
    from pipeline.stages.execute import execute
    from pipeline.storage.claims import claiming

    # The stages between would only repeat these notes.
    note = terminal.Notes() if stage in ("download", "track") else lambda text: None
    context = Context(workspace, cast("Stage", stage), note)
    with claiming(Workspace(workspace.home)) as claim:
        claim([])  # DVC's folders are never cleaned, but the database must not be locked under it
        with open_codebase(workspace.root), terminal.showing_progress():
            jobs = dvc_plan.check_before(stage, context, overrides)
            sweep = execute(jobs, context)
        if stage in dvc_plan.PLANNED_STAGES and not sweep.failures:
            with open_codebase(workspace.root):  # which reads the files again
                dvc_plan.check_after(stage, workspace, overrides)
            dvc_plan.leave_receipt(stage, workspace)
        conclude(sweep, jobs, context)


def _prepare(stage: str) -> None:
    """MLflow loads, and a new store is made, on another core while the first stages run."""
    process.start()
    if stage == "train":
        from pipeline.tracking.client import Client

        with suppress(PocketlineError):  # it is for the track stage to fail
            Client(Workspace.here(under_dvc=True))


if __name__ == "__main__":
    guarded(lambda: delegate(sys.argv[1], main, _prepare))
