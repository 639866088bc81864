"""The plan of a `dvc repro`, and the checks that hold every stage to it.

The params stage writes, for each later stage, a digest of all that it depends on. DVC reruns a
stage when that file changes, and records its outputs under it. But DVC does not know whether the
file is still true: `--downstream` skips the params stage, and a user may edit while stages run.
Nor does it know that a frozen stage's outputs belong to an older plan. So:

- each stage works out its digest again, before and after its work, and stops if it differs;
- each stage leaves its plan among its outputs, and stops unless those before it left today's.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from pipeline.code.options import Options
from pipeline.commands import launchers as launching
from pipeline.config.composing import composer, plain
from pipeline.config.job import Job
from pipeline.config.overlay import TYPED
from pipeline.errors import PocketlineError
from pipeline.stages.context import Context
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning import dependencies as stages
from pipeline.storage import folders
from pipeline.storage.workspace import Workspace

PLANNED_STAGES = ("download", "features", "train", "evaluate")
"""The stages that have outputs. The track stage follows the plan of evaluate."""


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    texts: dict[str, str]
    """The contents of each stage's plan file."""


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
    _write(workspace.root / "params.yaml", OmegaConf.to_yaml(_params(workspace, overrides)))
    plan = _work_out(Context(workspace), overrides)
    for stage, text in plan.texts.items():
        _write(_plan_file(workspace, stage), text)
    _write(_overrides_file(workspace), folders.as_json(overrides).decode())


def check_before(stage: str, context: Context, overrides: list[str]) -> list[Job]:
    """Return the stage's jobs, or stop if its plan or the earlier stages' outputs are stale."""
    workspace = context.workspace
    if not _overrides_file(workspace).is_file():
        raise PocketlineError("The params stage has not run here yet. Run `dvc repro`.")
    plan = _work_out(context, _overrides_in_force(workspace, overrides))
    if not _is_followed(plan, stage, workspace):
        raise PocketlineError(
            f"The plan for the {stage} stage is out of date: the settings, the code or a data "
            "file has changed since the params stage ran. Run `dvc repro` with no target and no "
            "--downstream. It reruns only the stages that the change affects."
        )
    for earlier in PLANNED_STAGES:
        if earlier == stage:
            break
        if _read(_receipt_file(workspace, earlier)) != plan.texts[earlier]:
            raise PocketlineError(
                f"The outputs of the {earlier} stage are not from the present settings, code and "
                f"data, so {stage} cannot use them. If that stage is frozen, undo the change or "
                f"run `dvc unfreeze {earlier}`. Then run `dvc repro`."
            )
    return plan.jobs


def check_after(stage: str, workspace: Workspace, overrides: list[str]) -> None:
    """Stop if something was edited while the stage ran, so that DVC records none of its outputs."""
    message = (
        f"The settings, the code or a data file changed while the {stage} stage ran, "
        "so its outputs are not recorded. Run `dvc repro` again."
    )
    try:
        plan = _work_out(Context(workspace), _overrides_in_force(workspace, overrides))
    except PocketlineError as error:
        raise PocketlineError(f"{message}\n{error}") from error
    if not _is_followed(plan, stage, workspace):
        raise PocketlineError(message)


def leave_receipt(stage: str, workspace: Workspace) -> None:
    """Put the plan that a stage has followed among its outputs."""
    _write(_receipt_file(workspace, stage), _read(_plan_file(workspace, stage)))


def _params(workspace: Workspace, overrides: list[str]) -> Options:
    """Return the settings for params.yaml."""
    with composer(workspace.conf) as hydra:
        config = hydra.overview(overrides)
        if launching.needs_hydra(config.hydra):
            raise PocketlineError(
                "DVC runs the stages itself, so it cannot use Hydra's launchers, sweepers or "
                "callbacks. Take them out of conf/, and type them after `pocketline -m`."
            )
        return hydra.chosen(plain(config), overrides)


def _work_out(context: Context, overrides: list[str]) -> Plan:
    """Return the plan that conf/ and the files on disk give now."""
    with composer(context.workspace.conf) as hydra:
        composed = hydra.jobs(overrides, multirun=False)
    jobs = launching.checked(composed)
    if any(job.config.dry_run or job.config.force for job in jobs):
        raise PocketlineError(
            "Under DVC, use `dvc repro --dry` and `--force` in place of dry_run and force."
        )
    digests = stages.stage_digests(jobs, Inputs(context))
    return Plan(jobs, {stage: f"{stage} {digests[stage]}\n" for stage in PLANNED_STAGES})


def _is_followed(plan: Plan, stage: str, workspace: Workspace) -> bool:
    """Return whether the plan file that DVC has seen for this stage is that of `plan`."""
    planned = "evaluate" if stage == "track" else stage
    return _read(_plan_file(workspace, planned)) == plan.texts[planned]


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
