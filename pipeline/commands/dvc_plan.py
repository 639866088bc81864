"""The plan of a `dvc repro`, and the checks that hold every stage to it.

The params stage writes, for each later stage, a digest of all that it depends on. DVC reruns a
stage when that file changes, and records its outputs under it. But DVC does not know whether the
file is still true: `--downstream` skips the params stage, and a user may edit while stages run.
Nor does it know that a frozen stage's outputs belong to an older plan. So:

- each stage works out its digest again before its work, and stops if it differs;
- it then runs from the very settings, code and rows that it has checked, whatever is edited
  meanwhile, and afterwards checks only what its work had to read again;
- each stage leaves its plan among its outputs, and stops unless those before it left today's.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from pipeline.commands import dvc_settings
from pipeline.components.component import Component
from pipeline.config.composing import Composed
from pipeline.config.job import Job, check
from pipeline.config.overlay import TYPED
from pipeline.config.spec import follows_seed
from pipeline.errors import PocketlineError
from pipeline.stages.context import Context
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning.dependencies import stage_digests
from pipeline.storage import digests, folders
from pipeline.storage.workspace import Workspace

PLANNED_STAGES = ("download", "features", "train", "evaluate")
"""The stages that have outputs. The track stage follows the plan of evaluate."""


@dataclass(frozen=True)
class Plan:
    """The jobs that conf/ gives now, and what each stage of them depends on."""

    jobs: list[Job]
    inputs: Inputs
    """The data that was loaded to work it out. The stage goes on with the same."""
    digests: dict[str, str]

    def text(self, stage: str) -> str:
        """Return the contents of a stage's plan file."""
        return f"{stage} {self.digests[stage]}\n"


def write(workspace: Workspace, overrides: list[str]) -> None:
    """Do the params stage: write params.yaml, and each later stage's plan file."""
    if _is_experiment():
        typed = _typed_for_experiment(workspace)
        if typed is None:
            raise PocketlineError(
                "DVC did not compose the settings through Pocketline's plugin. "
                "`pocketline init` adds it, and says what .dvc/config needs."
            )
        overrides = typed
    settings = dvc_settings.compose(workspace.conf, overrides)
    _write(workspace.root / "params.yaml", OmegaConf.to_yaml(settings.params))
    plan = _work_out(settings.jobs, Context(workspace))
    for stage in PLANNED_STAGES:
        _write(_plan_file(workspace, stage), plan.text(stage))
    _write(_overrides_file(workspace), folders.as_json(overrides).decode())


def check_before(context: Context, overrides: list[str]) -> Plan:
    """Return the plan, or stop if the stage's plan file or the earlier outputs are stale."""
    workspace = context.workspace
    stage = context.until
    if not _overrides_file(workspace).is_file():
        raise PocketlineError("The params stage has not run here yet. Run `dvc repro`.")
    settings = dvc_settings.compose(workspace.conf, _overrides_in_force(workspace, overrides))
    plan = _work_out(settings.jobs, context)

    planned_stage = "evaluate" if stage == "track" else stage
    if _read(_plan_file(workspace, planned_stage)) != plan.text(planned_stage):
        raise PocketlineError(
            f"The plan for the {stage} stage is out of date: the settings, the code or a data "
            "file has changed since the params stage ran. Run `dvc repro` with no target and no "
            "--downstream. It reruns only the stages that the change affects."
        )
    for earlier in PLANNED_STAGES:
        if earlier == stage:
            break
        if _read(_receipt_file(workspace, earlier)) != plan.text(earlier):
            raise PocketlineError(
                f"The outputs of the {earlier} stage are not from the present settings, code and "
                f"data, so {stage} cannot use them. If that stage is frozen, undo the change or "
                f"run `dvc unfreeze {earlier}`. Then run `dvc repro`."
            )
    return plan


def check_after(plan: Plan, context: Context) -> None:
    """Stop if the stage may have read a file that was edited, so that DVC records no outputs."""
    stage = context.until
    message = (
        f"A data file changed while the {stage} stage ran, "
        "so its outputs are not recorded. Run `dvc repro` again."
    )
    if any(_has_edited_file(component) for component in _components(plan.jobs)):
        raise PocketlineError(message)
    if any(_calls_users_functions_again(job) for job in plan.jobs):
        try:
            digests_now = stage_digests(plan.jobs, Inputs(Context(context.workspace)))
        except PocketlineError as error:
            raise PocketlineError(f"{message}\n{error}") from error
        if digests_now[stage] != plan.digests[stage]:
            raise PocketlineError(message)


def leave_receipt(plan: Plan, context: Context) -> None:
    """Put the plan that a stage has followed among its outputs."""
    _write(_receipt_file(context.workspace, context.until), plan.text(context.until))


def _work_out(composed: list[Composed], context: Context) -> Plan:
    """Return the plan that these settings and the files on disk give now."""
    jobs = [check(job.raw, job.typed) for job in composed]
    if any(job.config.dry_run or job.config.force for job in jobs):
        raise PocketlineError(
            "Under DVC, use `dvc repro --dry` and `--force` in place of dry_run and force."
        )
    inputs = Inputs(context)
    return Plan(jobs, inputs, stage_digests(jobs, inputs))


def _components(jobs: list[Job]) -> list[Component]:
    components = []
    for job in jobs:
        for values in job.grid.values():
            components += [value for value in values if isinstance(value, Component)]
    return components


def _has_edited_file(component: Component) -> bool:
    """Return whether a file that its options name, such as a table, is no longer as it was."""
    for file, digest in zip(component.files.values(), component.file_digests, strict=True):
        if not file.is_file() or digests.of_file(file) != digest:
            return True
    return False


def _calls_users_functions_again(job: Job) -> bool:
    """Return whether the work calls a function that the plan knows only by what it returned.

    Such a function may read any file. A data function is called again only for further seeds.
    """
    has_own_function = any(each.target for each in job.grid["features"] + job.grid["transform"])
    draws_own_data = any(data.target and follows_seed(data) for data in job.grid["data"])
    return has_own_function or draws_own_data


def _overrides_in_force(workspace: Workspace, overrides: list[str]) -> list[str]:
    """Return the -S values of an experiment; or, under `dvc repro`, the given overrides."""
    if not _is_experiment():
        return overrides
    typed = _typed_for_experiment(workspace)
    if typed is None:  # the params stage has taken them out of params.yaml
        return folders.read_json(_overrides_file(workspace))
    return typed


def _is_experiment() -> bool:
    return "DVC_EXP_NAME" in os.environ


def _typed_for_experiment(workspace: Workspace) -> list[str] | None:
    """Return the -S values that `dvc exp run` left in params.yaml, if they are there."""
    params = OmegaConf.load(workspace.root / "params.yaml")
    assert isinstance(params, DictConfig)
    return params[TYPED].splitlines() if TYPED in params else None


def _plan_file(workspace: Workspace, stage: str) -> Path:
    return workspace.cache / "plan" / stage


def _overrides_file(workspace: Workspace) -> Path:
    return workspace.cache / "plan/overrides.json"


def _receipt_file(workspace: Workspace, stage: str) -> Path:
    outputs = {
        "download": workspace.dataset(),
        "features": workspace.features(),
        "train": workspace.trained(),
        "evaluate": workspace.summary("summary"),
    }
    return outputs[stage] / "plan.txt"


def _read(file: Path) -> str:
    return file.read_bytes().decode() if file.is_file() else ""


def _write(file: Path, text: str) -> None:
    with folders.replacing(file) as draft:
        draft.write(text.encode())
