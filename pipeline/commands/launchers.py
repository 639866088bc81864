"""A command that needs Hydra itself to run its jobs: for a launcher, a sweeper or a callback."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from pipeline.code.codebase import open_codebase
from pipeline.config.composing import Composed, Composer, composer, plain
from pipeline.config.job import Job, check
from pipeline.config.overlay import PRIMARY
from pipeline.errors import PocketlineError
from pipeline.results.run_result import RunResult, read_results
from pipeline.stages.context import Context, Stage
from pipeline.stages.execute import Outcome, execute
from pipeline.stages.planning.refusals import refuse_overlapping_seeds
from pipeline.stages.select import competes
from pipeline.storage import digests, folders
from pipeline.storage.workspace import Workspace
from pipeline.tracking import views
from pipeline.tracking.address import Address
from pipeline.tracking.client import Client
from pipeline.tracking.entries import Entry

Conclude = Callable[[Outcome, list[Job], Context, bool], None]


def needs_hydra(how: DictConfig) -> bool:
    """Otherwise the jobs run together, sharing their data and their walks."""
    wishes = how.callbacks, how.job.chdir, how.job.env_set, how.output_subdir
    return any(wishes) or not is_basic(how)


def is_basic(how: DictConfig) -> bool:
    return "BasicLauncher" in how.launcher._target_ and not has_plugin_sweeper(how)


def has_plugin_sweeper(how: DictConfig) -> bool:
    return "BasicSweeper" not in how.sweeper._target_


def check_optuna_storage(how: DictConfig) -> None:
    """Refuse a database for Optuna's trials, if the installed Optuna cannot open one."""
    storage = how.sweeper.get("storage")
    if not storage or "OptunaSweeper" not in how.sweeper._target_:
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


def checked(composed: list[Composed]) -> list[Job]:
    return [check(c.raw, c.typed) for c in composed]


def check_apart(jobs: list[Job], swept: list[str], searching: bool) -> None:
    """What no job could notice by itself."""
    config = jobs[0].config
    if key := next((key for key in swept if competes(key, config.select)), None):
        raise PocketlineError(
            f"Jobs that run apart cannot compete, and each would be tested. Write {key}=[…]."
        )
    if searching and not jobs[0].has_held_out_rows:
        raise PocketlineError(
            "A sweeper chooses by E_cv or E_val, never by the test error. "
            "Add folds=10, or validation=0.2."
        )
    if not searching:
        seeds = {seed for job in jobs for seed in job.values["seed"]}
        refuse_overlapping_seeds(
            seeds, min(repeats for job in jobs for repeats in job.values["repeats"])
        )


@dataclass(frozen=True)
class OneJob:
    """Hydra's task function, which a launcher may pickle and call on another machine.

    A SQLite store is not safe across machines. So there a job only computes and leaves a
    receipt, and the process that submitted it logs.
    """

    workspace: Workspace
    until: Stage
    note: Callable[[str], None]
    typed: list[str]
    sweep: str
    logs_itself: bool
    conclude: Conclude
    conf: tuple[Path, str, Path | None]

    @property
    def receipts(self) -> Path:
        return self.workspace.outputs / "launcher" / f"receipts-{self.sweep}"

    def __call__(self, config: DictConfig) -> float | None:
        deferred = self.until == "track" and not self.logs_itself
        context = Context(self.workspace, "evaluate" if deferred else self.until, self.note)
        how = cast(DictConfig, HydraConfig.get())
        is_one = {"data", "features", "transform"} <= how.runtime.choices.keys()
        with composer(*self.conf) as c:
            if is_one:
                composed = [Composed(c.chosen(plain(config), how.overrides.task), self.typed)]
            else:
                composed = c.unmerged(c.overview([*how.overrides.task]), self.typed)
        with open_codebase(self.workspace.root):
            jobs = checked(composed)
            sweep = execute(jobs, context, self.sweep)
        receipt = [vars(entry) for entry in sweep.entries if context.draws_pictures]
        name = f"{how.job.get('num', 0) or 0:08}-{digests.of(receipt)[:8]}.json"
        with folders.replacing(self.receipts / name) as file:
            file.write(folders.as_json(receipt))
        self.conclude(sweep, jobs, context, has_plugin_sweeper(how))
        # This is what a sweeper minimises, so it is never the test error.
        held_out = [r.metrics.get("E_cv", r.metrics.get("E_val")) for r in sweep.results]
        return mean(held_out) if held_out and None not in held_out else None  # type: ignore[type-var]


def launch(hydra: Composer, overrides: list[str], multirun: bool, job: OneJob) -> None:
    os.environ["POCKETLINE_ROOT"] = str(job.workspace.root)
    sys.path.insert(0, str(job.workspace.root))  # for a callback's _target_
    if multirun:
        hydra.hydra.multirun(PRIMARY, job, [*overrides, "hydra.mode=MULTIRUN"], False)
    else:
        hydra.hydra.run(PRIMARY, job, overrides, with_log_configuration=False)


def logs_itself(how: DictConfig, context: Context) -> bool:
    return "BasicLauncher" in how.launcher._target_ or not Address.of(context.workspace).database


def collect(job: OneJob) -> tuple[list[RunResult], Client | None]:
    """What the jobs finished. It is handed to the store, which skips whatever it has."""
    receipts = [folders.read_json(file) for file in sorted(job.receipts.glob("*.json"))]
    shutil.rmtree(job.receipts, ignore_errors=True)
    entries = [Entry(**entry) for receipt in receipts for entry in receipt]
    results = read_results([*map(Path, dict.fromkeys(entry.folder for entry in entries))])
    if not entries or job.until != "track":
        return results, None
    client, by_folder = Client(job.workspace), {str(result.folder): result for result in results}
    asked = [(entry, by_folder[entry.folder].settings) for entry in entries]
    for view in views.of(asked, replay=(results[0].folder / "replay.gif").exists()):
        client.save_view(view)
    for place, entry in enumerate(entries):
        telling = [
            word.partition("=")[0] for word in by_folder[entry.folder].label.split() if "=" in word
        ]
        client.log(
            replace(
                entry,
                place=place,
                distinguishing=telling,
                force=entry.force and not job.logs_itself,
            )
        )
    return results, client
