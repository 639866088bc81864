"""Taking a command's jobs through the stages. The command, `-m`, DVC and Python all come here.

runs = plan(jobs)                  planning/plan.py: a `RunSpec` for each point of the grid
spec = select(candidates)          select.py, only if `select` is set
result = evaluate(train(spec))     evaluate.py, a seed at a time, if the folder is missing
log(result)                        track.py
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from threadpoolctl import threadpool_limits

from pipeline.code.codebase import LateImport, current_codebase
from pipeline.config.job import Job, check
from pipeline.errors import error_location, explain, interruptible, traceback_of
from pipeline.results.run_result import RunResult, read_results
from pipeline.stages.batches import finish_runs
from pipeline.stages.context import Context
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning.plan import plan, prepare_data, prepare_features
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.stages.planning.sizes import require_memory
from pipeline.stages.planning.unused import notes_on_unused
from pipeline.stages.track import Tracker, check_tags, files_used
from pipeline.storage import folders
from pipeline.system.bars import progress_bar
from pipeline.tracking.client import Client
from pipeline.tracking.entries import Entry

State = Literal["done", "to log", "to run"]


@dataclass
class CommandOutcome:
    """What came of one command."""

    ready: list[Path] = field(default_factory=list)
    """The folders of data or features, if it stopped there."""
    states: dict[PlannedRun, State] = field(default_factory=dict)
    """What there is to do, if it was a dry run."""
    run_count: int = 0
    failures: dict[PlannedRun, str] = field(default_factory=dict)
    results: list[RunResult] = field(default_factory=list)
    summary: Path | None = None
    """The command's own folder."""
    entries: list[Entry] = field(default_factory=list)
    """How its finished runs are to be logged."""
    client: Client | None = None
    """Set if the entries have been handed to MLflow, which may still be taking them."""


def execute(
    jobs: list[Job], context: Context, sweep: str | None = None, inputs: Inputs | None = None
) -> CommandOutcome:
    """Run the jobs up to the context's last stage. Call it within `open_codebase`.

    `sweep` names a sweep that has other jobs too. `inputs` may hold data that is loaded already.
    """
    try:
        return _execute(jobs, inputs or _new_inputs(jobs, context), sweep)
    except LateImport:
        if context.workspace.under_dvc:
            raise  # DVC's plan was made without that file
    # The file is known now, so the runs get fingerprints that cover it.
    return execute([check(job.raw, job.typed) for job in jobs], context, sweep)


def _execute(jobs: list[Job], inputs: Inputs, sweep: str | None) -> CommandOutcome:
    context = inputs.context
    workspace = context.workspace
    for job in jobs:
        check_tags(job)

    # BLAS's own threads would make sums depend on the number of cores, and compete with ours.
    with threadpool_limits(1, "blas"):
        if context.until in ("download", "features"):
            return _stop_before_training(jobs, inputs)
        runs = plan(jobs, inputs)
        context.claim([workspace.trained(), *(workspace.run(run.folder_name) for run in runs)])
        # A run that a larger machine has finished needs no memory here.
        unfinished = [run for run in runs if run.force or not _has_folder(run, context)]
        require_memory([spec for run in unfinished for spec in run.specs], inputs)
        if not _is_dry_run(jobs):
            inputs.save()

    _give_notes(jobs, runs, context)
    if _is_dry_run(jobs):
        client = Client(workspace, read_only=True) if context.until == "track" else None
        return CommandOutcome(states={run: _state(run, client, context) for run in runs})

    outcome = _compute_and_log(runs, inputs, sweep)
    if context.until != "train":
        finished = [run for run in runs if run not in outcome.failures]
        outcome.results = read_results(workspace.run(run.folder_name) for run in finished)
    if outcome.results and context.draws_pictures:
        from pipeline.stages.outputs.summary import write_summary

        with interruptible():
            outcome.summary = write_summary(outcome.results, jobs[0], context)
    return outcome


def _compute_and_log(runs: list[PlannedRun], inputs: Inputs, sweep: str | None) -> CommandOutcome:
    """Finish each run, and hand it to MLflow as soon as its folder is whole."""
    failures = {}
    with (
        Tracker(runs, inputs.context, sweep) as tracker,
        progress_bar("Runs", len(runs)) as advance,
    ):
        for finished in finish_runs(runs, inputs, tracker):
            error = finished.failure
            if error:
                failures[finished.run] = (
                    explain(error) + error_location(error) + traceback_of(error)
                )
                tracker.mark_failed(finished.run)
            else:
                tracker.log(finished.run, finished.seconds)
            advance(1)
    return CommandOutcome(
        run_count=len(runs),
        failures=failures,
        entries=tracker.finished_entries,
        client=tracker.client,
    )


def _stop_before_training(jobs: list[Job], inputs: Inputs) -> CommandOutcome:
    """Do the download stage, and the features stage if that is the last."""
    if inputs.context.until == "download":
        prepare_data(jobs, inputs)
        inputs.save_data()
        return CommandOutcome(ready=[data.folder for data in inputs.data_sets.values()])
    prepare_features(jobs, inputs)
    inputs.save()
    return CommandOutcome(ready=[features.folder for features in inputs.feature_sets.values()])


def _new_inputs(jobs: list[Job], context: Context) -> Inputs:
    is_forced = any(job.config.force for job in jobs)
    return Inputs(context, force=is_forced and not _is_dry_run(jobs))


def _is_dry_run(jobs: list[Job]) -> bool:
    return any(job.config.dry_run for job in jobs)


def _has_folder(run: PlannedRun, context: Context) -> bool:
    return (context.workspace.run(run.folder_name) / folders.MANIFEST).exists()


def _give_notes(jobs: list[Job], runs: list[PlannedRun], context: Context) -> None:
    """Tell the user what they might not expect of these runs."""
    for note in notes_on_unused(jobs, runs):
        context.note(note)
    imported_by_user = current_codebase().set_aside
    if imported_by_user:
        files = {file for run in runs for file in files_used(run)}
        for name in sorted(file.name for file in files if file.module in imported_by_user):
            context.note(f"Runs use {name} as it is saved, without changes made in memory.")
    for model in dict.fromkeys(spec.model for run in runs for spec in run.specs):
        if model.part.device():
            context.note(f"Device for {model.name}: {model.part.device()}.")


def _state(run: PlannedRun, client: Client | None, context: Context) -> State:
    """Return what a command would have to do for this run."""
    if run.force:
        return "to run"
    if client and all(client.has(to.experiment, run.fingerprint) for to in run.tracking):
        return "done"
    return "to log" if folders.is_whole(context.workspace.run(run.folder_name)) else "to run"
