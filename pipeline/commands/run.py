"""`pocketline KEY=VALUE...`, and the same from Python."""

import sys
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace
from pipeline.tracking import process

if TYPE_CHECKING:
    from pipeline.config.composing import Composer
    from pipeline.results.run_result import RunResult
    from pipeline.stages.context import Context, Stage

Conf = tuple[Path, str, Path | None]
"""The project's conf/, the name of its primary file, and any further folder of choices."""


def run(*overrides: str, multirun: bool = False, until: "Stage" = "track") -> "list[RunResult]":
    """Do what `pocketline OVERRIDE...` does, and return the runs' results.

    >>> pla, pocket = run("pair=4v9", "iterations=200")  # doctest: +SKIP
    """
    if until == "track":
        process.start()  # first, as importing MLflow takes longer than all of ours
    workspace = Workspace.here()
    return _run(workspace, (workspace.conf, "config", None), list(overrides), multirun, until)


def main(until: "Stage", arguments: list[str], flags: list[str], usage: str) -> None:
    """`arguments` are Hydra's: overrides, -m, and flags such as --cfg."""
    from hydra._internal.utils import get_args_parser

    from pipeline.config.composing import composer
    from pipeline.config.overlay import PRIMARY

    parser, workspace = get_args_parser(), Workspace.here()
    parser.prog, parser.usage = "pocketline", "pocketline [KEY=VALUE ...]; see pocketline --help"
    given = parser.parse_intermixed_args(arguments)
    if given.experimental_rerun:
        raise PocketlineError("Pocketline loads no pickle. A run's `command` tag repeats it.")
    folder, more = (
        Path(p).absolute() if p else None for p in (given.config_path, given.config_dir)
    )
    conf, overrides = (
        (folder or workspace.conf, given.config_name or "config", more),
        given.overrides + flags,
    )
    primary = conf[0] / f"{conf[1].removesuffix('.yaml')}.yaml" if given.config_name else None
    if absent := next((p for p in (folder, more, primary) if p and not p.exists()), None):
        raise PocketlineError(f"There is no {absent}. Check the path.")
    if not (given.help or given.hydra_help or given.cfg or given.info or given.shell_completion):
        _run(workspace, conf, overrides, given.multirun, until)
        return
    with composer(*conf) as c:
        overrides = c.understood(overrides)
        if given.help:
            sys.stdout.write(f"{usage}\n")
            c.hydra.app_help(PRIMARY, parser, given)
        elif given.hydra_help:
            c.hydra.hydra_help(PRIMARY, parser, given)
        elif given.cfg:
            c.hydra.show_cfg(PRIMARY, overrides, given.cfg, given.package, given.resolve)
        elif given.info:
            c.hydra.show_info(given.info, PRIMARY, overrides)
        else:
            c.hydra.shell_completion(PRIMARY, overrides)


def _run(
    workspace: Workspace, conf: Conf, overrides: list[str], multirun: bool, until: "Stage"
) -> "list[RunResult]":
    from pipeline.code.codebase import open_codebase
    from pipeline.commands import terminal
    from pipeline.stages.context import Context
    from pipeline.storage.claims import claiming

    with claiming(workspace) as claim, open_codebase(workspace.root):
        context = Context(workspace, until, terminal.Notes(), claim=claim)
        return _execute(conf, overrides, multirun, context)


def _execute(
    conf: Conf, overrides: list[str], multirun: bool, context: "Context"
) -> "list[RunResult]":
    from pipeline.commands import terminal
    from pipeline.config.composing import composer

    with composer(*conf) as hydra:
        overrides = hydra.understood(overrides)
        how = hydra.overview(overrides).hydra
        from pipeline.commands import launchers as launching
        from pipeline.commands.outcome import conclude
        from pipeline.stages.execute import execute

        launching.check_optuna_storage(how)
        searching = launching.has_plugin_sweeper(how)
        composed = hydra.first_job(overrides) if searching else hydra.jobs(overrides, multirun)
        jobs = launching.checked(composed)
        if launching.needs_hydra(how) and not any(job.config.dry_run for job in jobs):
            launching.check_apart(jobs, hydra.swept(overrides), searching)
            return _launch(hydra, conf, overrides, multirun, context)
    with terminal.showing_progress():
        sweep = execute(jobs, context)
    conclude(sweep, jobs, context)
    return sweep.results


def _launch(
    hydra: "Composer", conf: Conf, overrides: list[str], multirun: bool, context: "Context"
) -> "list[RunResult]":
    """Hydra runs the jobs. Whatever they finish is logged, even if one of them fails."""
    from pipeline.commands import launchers as launching
    from pipeline.commands import outcome as results

    how, workspace, sweep = hydra.overview(overrides).hydra, context.workspace, uuid.uuid4().hex[:8]
    multirun = multirun or bool(how.sweeper.get("params")) or hydra.is_multirun(overrides)
    if not (multirun or launching.is_basic(how)):
        raise PocketlineError("A launcher or sweeper only acts on a sweep. Add -m to the command.")
    job = launching.OneJob(
        workspace, context.until, context.note, hydra.keys(overrides), sweep,
        launching.logs_itself(how, context), results.conclude_job, conf,
    )  # fmt: skip
    context.claim([workspace.root])  # what jobs on other machines will use cannot be told here
    try:
        launching.launch(hydra, overrides, multirun, job)
    finally:
        finished, client = launching.collect(job)
        if client and (problems := results.say_logged(client, workspace)):
            raise PocketlineError(problems[0])
    return finished
