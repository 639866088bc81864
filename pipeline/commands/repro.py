"""The commands in dvc.yaml: `python -m pipeline.commands.repro STAGE`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from pipeline.commands.main import guarded
from pipeline.commands.resident import delegate
from pipeline.errors import PocketlineError
from pipeline.storage import folders
from pipeline.storage.workspace import Workspace
from pipeline.tracking import process

if TYPE_CHECKING:
    from pipeline.engine.context import Stage

OVERRIDE = "POCKETLINE_DVC_OVERRIDE"
"""How the quick start asks for data=digits without editing conf/."""
JOBS = "plan/jobs.json"


def main(stage: str) -> None:
    workspace = Workspace.here(under_dvc=True)
    if stage == "params":
        return _params(workspace)
    if stage == "track":
        process.start()
    from pipeline.commands import terminal
    from pipeline.commands.results import conclude
    from pipeline.config.job import check
    from pipeline.engine.context import Context
    from pipeline.engine.sweep import execute
    from pipeline.storage.claims import claiming

    if not (workspace.cache / JOBS).is_file():
        raise PocketlineError("The params stage has not run here yet. Run `dvc repro`.")
    composed = folders.read_json(workspace.cache / JOBS)
    # The stages between would only repeat these notes.
    note = terminal.Notes() if stage in ("download", "track") else lambda text: None
    context = Context(workspace, cast("Stage", stage), note)
    jobs = [check(job["raw"], job["typed"], context.codebase) for job in composed]
    with claiming(Workspace(workspace.home)) as claim:
        claim([])  # DVC's folders are never cleaned, but the database must not be locked under it
        with terminal.showing_progress():
            sweep = execute(jobs, context)
        conclude(sweep, jobs, context)


def _params(workspace: Workspace) -> None:
    """Compose conf/, and write down for each later stage a digest of all that it depends on."""
    from omegaconf import OmegaConf

    from pipeline.config.composing import composer, plain
    from pipeline.config.overlay import TYPED
    from pipeline.engine import launching, stages
    from pipeline.engine.context import Context

    params, context = workspace.root / "params.yaml", Context(workspace)
    overrides = os.environ.get(OVERRIDE, "").split()
    if "DVC_EXP_NAME" in os.environ:  # DVC has composed conf/ itself, with the -S values
        theirs = cast("dict[str, str]", OmegaConf.to_container(OmegaConf.load(params)))
        if TYPED not in theirs:
            raise PocketlineError(
                "DVC did not compose the settings through Pocketline's plugin. "
                "`pocketline init` adds it, and says what .dvc/config needs."
            )
        overrides = theirs[TYPED].splitlines()
    with composer(workspace.conf) as hydra:
        if launching.needs_hydra(hydra.overview(overrides).hydra):
            raise PocketlineError(
                "DVC runs the stages itself, so it cannot use Hydra's launchers, sweepers or "
                "callbacks. Take them out of conf/, and type them after `pocketline -m`."
            )
        shown = hydra.chosen(plain(hydra.overview(overrides)), overrides)
        composed = hydra.jobs(overrides, multirun=False)
    with folders.replacing(params) as file:
        file.write(OmegaConf.to_yaml(shown).encode())
    jobs = launching.checked(composed, context)
    if any(job.config.dry_run or job.config.force for job in jobs):
        raise PocketlineError(
            "Under DVC, use `dvc repro --dry` and `--force` in place of dry_run and force."
        )
    files = {
        f"plan/{stage}": f"{digest}\n".encode()
        for stage, digest in stages.digests_of(jobs, context).items()
    }
    for name, content in (files | {JOBS: folders.as_json([vars(job) for job in composed])}).items():
        with folders.replacing(workspace.cache / name) as file:
            file.write(content)


def _prepare(stage: str) -> None:
    """MLflow loads, and a new store is made, on another core while the first stages run."""
    process.start()
    if stage == "train":
        from pipeline.tracking.client import Client

        with suppress(PocketlineError):  # it is for the track stage to fail
            Client(Workspace.here(under_dvc=True))


if __name__ == "__main__":
    guarded(lambda: delegate(sys.argv[1], main, _prepare))
