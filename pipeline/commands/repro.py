"""The commands in dvc.yaml: `python -m pipeline.commands.repro STAGE`."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from pipeline.commands.main import guarded
from pipeline.commands.resident import delegate
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace
from pipeline.tracking import process

if TYPE_CHECKING:
    from pipeline.stages.context import Stage

OVERRIDE = "POCKETLINE_DVC_OVERRIDE"
"""The variable by which the quick start asks for data=digits without editing conf/."""


def main(stage: str) -> None:
    """Do one stage of dvc.yaml."""
    if stage == "track":
        process.start()
    workspace = Workspace.here(under_dvc=True)
    overrides = os.environ.get(OVERRIDE, "").split()
    if stage == "params":
        _write_plan(workspace, overrides)
    else:
        _follow_plan(cast("Stage", stage), workspace, overrides)


def _write_plan(workspace: Workspace, overrides: list[str]) -> None:
    from pipeline.code.codebase import open_codebase
    from pipeline.commands import dvc_plan

    with open_codebase(workspace.root):
        dvc_plan.write(workspace, overrides)


def _follow_plan(stage: "Stage", workspace: Workspace, overrides: list[str]) -> None:
    from pipeline.code.codebase import open_codebase
    from pipeline.commands import dvc_plan, terminal
    from pipeline.commands.outcome import conclude
    from pipeline.stages.context import Context
    from pipeline.stages.execute import execute
    from pipeline.storage.claims import claiming

    context = Context(workspace, stage)
    if stage in ("download", "track"):  # the stages between would only repeat their notes
        context = replace(context, note=terminal.Notes())
    with claiming(Workspace(workspace.home)) as claim:
        claim([])  # DVC's folders are never cleaned, but the database must not be locked under it
        with open_codebase(workspace.root), terminal.showing_progress():
            plan = dvc_plan.check_before(context, overrides)
            outcome = execute(plan.jobs, context, inputs=plan.inputs)
            if stage in dvc_plan.PLANNED_STAGES and not outcome.failures:
                dvc_plan.check_after(plan, context)
                dvc_plan.leave_receipt(plan, context)
        conclude(outcome, plan.jobs, context)


def _prepare_tracking(stage: str) -> None:
    """Have MLflow loaded, and a new store made, on another core while the first stages run."""
    process.start()
    if stage == "train":
        from pipeline.tracking.client import Client

        with suppress(PocketlineError):  # it is for the track stage to fail
            Client(Workspace.here(under_dvc=True))


if __name__ == "__main__":
    guarded(lambda: delegate(sys.argv[1], work=main, prepare=_prepare_tracking))
