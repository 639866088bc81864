"""A command that needs Hydra itself to run its jobs: for a launcher, a sweeper or a callback.

An ordinary command, with -m or without, does not come here.
"""

import os
import shutil
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from pipeline.code.codebase import open_codebase
from pipeline.commands import terminal
from pipeline.commands.outcome import conclude_job, wait_for_logging
from pipeline.commands.run import run_jobs
from pipeline.config.composing import (
    Composed,
    Composer,
    ConfigLocation,
    composer,
    groups_with_lists,
    resolved,
)
from pipeline.config.hydra_settings import HydraSettings
from pipeline.config.job import Job, check
from pipeline.config.messages import reworded
from pipeline.config.overlay import PRIMARY
from pipeline.errors import PocketlineError
from pipeline.results.names import distinguishing_keys
from pipeline.results.run_result import RunResult, read_results
from pipeline.stages.context import Context, Stage
from pipeline.stages.execute import execute
from pipeline.stages.planning.refusals import refuse_overlapping_seeds
from pipeline.stages.select import competes
from pipeline.storage import digests, folders
from pipeline.storage.claims import claiming
from pipeline.storage.workspace import Workspace
from pipeline.tracking import views
from pipeline.tracking.address import Address
from pipeline.tracking.client import Client
from pipeline.tracking.entries import Entry


def launch(
    conf: Composer, overrides: list[str], *, multirun: bool, until: Stage
) -> list[RunResult]:
    """Check the jobs, have Hydra run them, and return their results."""
    settings = conf.hydra_settings(overrides)
    _refuse_optuna_storage(settings)
    if settings.has_sweeper_plugin:
        composed = conf.first_job(overrides)
    else:
        composed = conf.jobs(overrides, multirun)

    workspace = Workspace.here()
    with open_codebase(workspace.root):
        jobs = checked(composed)
        if any(job.config.dry_run for job in jobs):
            return run_jobs(composed, until)  # which lists the work, and launches nothing
        _refuse_what_no_job_could_notice(jobs, conf.swept_keys(overrides), settings)
        is_sweep = multirun or settings.is_multirun or bool(settings.preset_sweep)
        if not is_sweep and (settings.has_launcher_plugin or settings.has_sweeper_plugin):
            raise PocketlineError(
                "A launcher or sweeper only acts on a sweep. Add -m to the command."
            )
        task = _Task(
            workspace=workspace,
            location=conf.location,
            until=until,
            note=terminal.Notes(),
            typed_keys=conf.keys(overrides),
            sweep=uuid.uuid4().hex[:8],
            logs_itself=not (settings.has_launcher_plugin and Address.of(workspace).database),
        )
        return _hand_to_hydra(task, conf, overrides, is_sweep)


def checked(composed: list[Composed]) -> list[Job]:
    """Return the job of each composed config."""
    return [check(job.raw, job.typed) for job in composed]


@dataclass(frozen=True, kw_only=True)
class _Task:
    """Hydra's task function, which a launcher may pickle and call on another machine."""

    workspace: Workspace
    location: ConfigLocation
    until: Stage
    note: Callable[[str], None]
    typed_keys: list[str]
    sweep: str
    logs_itself: bool
    """A SQLite store is not safe across machines. So there a job only computes and leaves a
    receipt, and the process that submitted it logs."""

    @property
    def receipts(self) -> Path:
        """The folder in which each job says which runs it has finished."""
        return self.workspace.outputs / "launcher" / f"receipts-{self.sweep}"

    def __call__(self, config: DictConfig) -> float | None:
        """Run one job, and return what a sweeper is to minimise."""
        hydra_node = cast(DictConfig, HydraConfig.get())
        leaves_logging = self.until == "track" and not self.logs_itself
        context = Context(self.workspace, "evaluate" if leaves_logging else self.until, self.note)
        composed = self._composed(config, hydra_node)
        with open_codebase(self.workspace.root):
            jobs = checked(composed)
            outcome = execute(jobs, context, self.sweep)
        entries = outcome.entries if context.draws_pictures else []
        self._leave_receipt(entries, job_number=hydra_node.job.get("num", 0) or 0)
        conclude_job(outcome, jobs, context, HydraSettings(hydra_node).has_sweeper_plugin)
        return _mean_held_out_error(outcome.results)

    def _composed(self, config: DictConfig, hydra_node: DictConfig) -> list[Composed]:
        """Return the job's settings. A list of choices, which Hydra has merged, is taken apart."""
        if not groups_with_lists(hydra_node):
            with reworded(self.location.folder):
                return [Composed(resolved(config), self.typed_keys)]
        overrides = cast(list[str], OmegaConf.to_container(hydra_node.overrides.task))
        with composer(*self.location) as conf:
            each_choice = conf.first_job(overrides)
        return [Composed(job.raw, self.typed_keys) for job in each_choice]

    def _leave_receipt(self, entries: list[Entry], job_number: int) -> None:
        receipt = [vars(entry) for entry in entries]
        name = f"{job_number:08}-{digests.of(receipt)[:8]}.json"
        with folders.replacing(self.receipts / name) as file:
            file.write(folders.as_json(receipt))


def _mean_held_out_error(results: list[RunResult]) -> float | None:
    """Return the mean E_cv or E_val, if every run has one. A sweeper never gets the test error."""
    errors = []
    for result in results:
        if result.held_out_metric is None:
            return None
        errors.append(result.metrics[result.held_out_metric])
    return mean(errors) if errors else None


def _hand_to_hydra(
    task: _Task, conf: Composer, overrides: list[str], is_sweep: bool
) -> list[RunResult]:
    """Have Hydra call the task for each job. What they finish is logged, even if one fails."""
    root = task.workspace.root
    os.environ["POCKETLINE_ROOT"] = str(root)  # for hydra.sweep.dir
    sys.path.insert(0, str(root))  # for a callback's _target_
    with claiming(task.workspace) as claim:
        claim([root])  # what jobs on other machines will use cannot be told here
        try:
            if is_sweep:
                overrides = [*overrides, "hydra.mode=MULTIRUN"]
                conf.hydra.multirun(PRIMARY, task, overrides, with_log_configuration=False)
            else:
                conf.hydra.run(PRIMARY, task, overrides, with_log_configuration=False)
        finally:
            results = _collect(task)
    return results


def _collect(task: _Task) -> list[RunResult]:
    """Return the runs that the jobs have finished, and log them if the command is to."""
    entries = []
    for file in sorted(task.receipts.glob("*.json")):
        entries += [Entry(**fields) for fields in folders.read_json(file)]
    shutil.rmtree(task.receipts, ignore_errors=True)
    results = read_results(dict.fromkeys(Path(entry.folder) for entry in entries))
    if entries and task.until == "track":
        _log(entries, results, task)
    return results


def _log(entries: list[Entry], results: list[RunResult], task: _Task) -> None:
    """Hand the runs of all the jobs to the store, as one sweep. It skips whatever it has."""
    client = Client(task.workspace)
    run_folders = [str(result.folder) for result in results]
    result_in = dict(zip(run_folders, results, strict=True))
    asked = [(entry, result_in[entry.folder].settings) for entry in entries]
    for view in views.views_of(asked, replay=(results[0].folder / "replay.gif").exists()):
        client.save_view(view)

    names = [result.name for result in results]
    all_keys = distinguishing_keys(names, [result.params for result in results])
    keys_in = dict(zip(run_folders, all_keys, strict=True))
    for place, entry in enumerate(entries):
        force = entry.force and not task.logs_itself
        client.log(replace(entry, place=place, distinguishing=keys_in[entry.folder], force=force))
    problems = wait_for_logging(client, task.workspace)
    if problems:
        raise PocketlineError(problems[0])


def _refuse_what_no_job_could_notice(
    jobs: list[Job], swept_keys: list[str], settings: HydraSettings
) -> None:
    for key in swept_keys:
        if competes(key, jobs[0].config.select):
            raise PocketlineError(
                f"Jobs that run apart cannot compete, and each would be tested. Write {key}=[…]."
            )
    if not settings.has_sweeper_plugin:
        seeds = {seed for job in jobs for seed in job.grid["seed"]}
        fewest_repeats = min(min(job.grid["repeats"]) for job in jobs)
        refuse_overlapping_seeds(seeds, fewest_repeats)
    elif not jobs[0].has_held_out_rows:
        raise PocketlineError(
            "A sweeper chooses by E_cv or E_val, never by the test error. "
            "Add folds=10, or validation=0.2."
        )


def _refuse_optuna_storage(settings: HydraSettings) -> None:
    """Refuse a database for Optuna's trials, if the installed Optuna cannot open one."""
    sweeper = settings.node.sweeper
    storage = sweeper.get("storage")
    if not storage or "OptunaSweeper" not in sweeper._target_:
        return
    needs_sqlalchemy_1 = version("optuna").startswith("2.") and not str(storage).startswith("redis")
    if needs_sqlalchemy_1 and not version("sqlalchemy").startswith("1."):
        raise PocketlineError(
            "hydra.sweeper.storage does not work here: Hydra's plugin needs Optuna "
            f"{version('optuna')}, which cannot use SQLAlchemy {version('sqlalchemy')}. Leave it "
            "out: MLflow keeps every trial. For a search that you can resume, add "
            "hydra.sweeper.sampler.seed=0 hydra.sweeper.n_jobs=1. The same command with a larger "
            "hydra.sweeper.n_trials then trains only the new trials."
        )
