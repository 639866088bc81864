"""`pocketline KEY=VALUE...`, and the same from Python: compose the jobs, execute them, report."""

from typing import TYPE_CHECKING

from pipeline.storage.workspace import Workspace
from pipeline.tracking import process

if TYPE_CHECKING:
    from pipeline.config.composing import Composed, ConfigLocation
    from pipeline.results.run_result import RunResult
    from pipeline.stages.context import Stage


def run(*overrides: str, multirun: bool = False, until: "Stage" = "track") -> "list[RunResult]":
    """Do what `pocketline OVERRIDE...` does, and return the runs' results.

    >>> pla, pocket = run("pair=4v9", "iterations=200")  # doctest: +SKIP
    """
    if until == "track":
        process.start()
    from pipeline.config.composing import ConfigLocation

    location = ConfigLocation(Workspace.here().conf)
    return run_stages(list(overrides), location, multirun=multirun, until=until)


def run_stages(
    overrides: list[str], location: "ConfigLocation", *, multirun: bool, until: "Stage"
) -> "list[RunResult]":
    """Compose the command's jobs, and take them through the stages up to `until`."""
    from pipeline.config.composing import composer

    with composer(*location) as conf:
        overrides = conf.completed(overrides)
        if conf.hydra_settings(overrides).needs_hydra_to_run_jobs:  # for Slurm, Optuna and the like
            from pipeline.commands.launchers import launch

            return launch(conf, overrides, multirun=multirun, until=until)
        composed = conf.jobs(overrides, multirun)
    return run_jobs(composed, until)


def run_jobs(composed: "list[Composed]", until: "Stage") -> "list[RunResult]":
    """Check the jobs, execute them together, print what came of them, and return their results."""
    from pipeline.code.codebase import open_codebase
    from pipeline.commands import terminal
    from pipeline.commands.outcome import conclude
    from pipeline.config.job import check
    from pipeline.stages.context import Context
    from pipeline.stages.execute import execute
    from pipeline.storage.claims import claiming

    workspace = Workspace.here()
    with claiming(workspace) as claim, open_codebase(workspace.root):
        context = Context(workspace, until, note=terminal.Notes(), claim=claim)
        jobs = [check(job.raw, job.typed) for job in composed]
        with terminal.showing_progress():
            outcome = execute(jobs, context)
        conclude(outcome, jobs, context)
    return outcome.results
