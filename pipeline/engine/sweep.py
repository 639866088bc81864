"""Running jobs through the stages. Every interface, DVC included, comes here."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from threadpoolctl import threadpool_limits

from pipeline.analysis.results import Result, read_results
from pipeline.code.codebase import LateImport
from pipeline.config.job import Job
from pipeline.engine import footprint
from pipeline.engine.context import Context
from pipeline.engine.entries import entries_of
from pipeline.engine.finishing import Finishing
from pipeline.engine.plan import Batch, plan, prepare
from pipeline.engine.provenance import files_of
from pipeline.engine.runs import Run
from pipeline.engine.source import Sources
from pipeline.engine.unused import unused
from pipeline.engine.watching import News, Watcher
from pipeline.errors import explain, interruptible, traceback_of, whereabouts
from pipeline.storage import folders
from pipeline.storage.progress import progress
from pipeline.tracking import views
from pipeline.tracking.client import PATIENCE, Client
from pipeline.tracking.entries import Entry

State = Literal["done", "to log", "to run"]


@dataclass
class Sweep:
    """What came of one command."""

    ready: list[Path] = field(default_factory=list)
    """The folders of data or features, if it stopped there."""
    states: dict[Run, State] = field(default_factory=dict)
    """Only for a dry run."""
    runs: int = 0
    failures: dict[Run, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    summary: Path | None = None
    entries: list[Entry] = field(default_factory=list)
    client: Client | None = None
    """If the entries have been handed to the store, which may still be taking them."""


def execute(jobs: list[Job], context: Context, part_of: str | None = None) -> Sweep:
    """Run `jobs` up to the context's last stage. `part_of` names a sweep with other jobs too."""
    while True:
        try:
            return _execute(jobs, context, part_of)
        except LateImport:
            # The file is known now, so the runs get new fingerprints. DVC's plan cannot have it.
            if context.workspace.under_dvc:
                raise


def _execute(jobs: list[Job], context: Context, part_of: str | None) -> Sweep:
    dry_run = any(job.config.dry_run for job in jobs)
    sources = Sources(context, force=not dry_run and any(job.config.force for job in jobs))
    # BLAS's own threads would make sums depend on the core count, and fight with ours.
    with threadpool_limits(1, "blas"):
        if context.until in ("download", "features"):
            prepare(jobs, sources, context)
            sources.save()
            features = [source.folder for source in sources.sources.values()]
            return Sweep(ready=features or [data.folder for data in sources.data.values()])
        batches = plan(jobs, sources, context)
        runs, workspace = [run for batch in batches for run in batch], context.workspace
        context.claim([workspace.trained(), *(workspace.run(run.folder_name) for run in runs)])
        # A run that a larger machine has finished needs no memory here.
        footprint.require(_unfinished(runs, context))
        if not dry_run:
            sources.save()
    for note in unused(jobs, runs):
        context.note(note)
    used = {file.module: file.name for run in runs for file in files_of(run)}
    for module in sorted(used.keys() & context.codebase.set_aside):
        context.note(f"Runs use {used[module]} as it is saved, without changes made in memory.")
    for candidate in (candidate for run in runs for candidate in run.candidates):
        if device := candidate.learner.device():
            context.note(f"Device for {candidate.settings.model.name}: {device}.")
    client = Client(workspace, read_only=dry_run) if context.until == "track" else None
    if dry_run:
        return Sweep(states={run: _state(run, client, context) for run in runs})

    entries = entries_of(runs, workspace, part_of)
    if client and not part_of:
        asked = [(entry, run.setup) for run in runs for entry in entries[run]]
        for view in views.of(asked, replay=any("replay" in run.extras for run in runs)):
            client.save_view(view)
    sweep = _finish(batches, entries, client, context)
    if context.until != "train":
        done = [workspace.run(run.folder_name) for run in runs if run not in sweep.failures]
        sweep.results = read_results(done)
    if sweep.results and context.draws:
        from pipeline.engine.summary import summarise

        with interruptible():
            sweep.summary = summarise(sweep.results, jobs[0], context)
    return sweep


def _unfinished(runs: list[Run], context: Context) -> list[Run]:
    folder = context.workspace.run
    return [r for r in runs if r.force or not (folder(r.folder_name) / folders.MANIFEST).exists()]


def _state(run: Run, client: Client | None, context: Context) -> State:
    if run.force:
        return "to run"
    if client and all(client.has(to.experiment, run.fingerprint) for to in run.tracking):
        return "done"
    return "to log" if folders.is_whole(context.workspace.run(run.folder_name)) else "to run"


def _finish(
    batches: list[Batch], entries: dict[Run, list[Entry]], client: Client | None, context: Context
) -> Sweep:
    """Each run is handed to the store as soon as it is on disk, and a long one before that."""
    sweep, workspace = Sweep(runs=len(entries), client=client), context.workspace
    # Under DVC a later stage logs, but a long run is shown meanwhile.
    showing = cache(lambda: client or (Client(workspace) if workspace.under_dvc else None))
    shown: set[Run] = set()

    def tell(news: News) -> None:
        if store := showing():
            shown.update(run for run, _ in news)
            store.show([(entry, progress) for run, progress in news for entry in entries[run]])

    status: str | None = "KILLED"
    try:
        with progress("Runs", len(entries)) as advance, Watcher(tell) as watcher:
            for run, failure in Finishing(context, client, watcher).finish(batches):
                advance(1)
                if failure:
                    sweep.failures[run] = (
                        explain(failure) + whereabouts(failure) + traceback_of(failure)
                    )
                took = 0.0 if failure else _time_spent(run, context)
                for entry in [replace(entry, took=took) for entry in entries[run]]:
                    if failure and run in shown and (store := showing()):
                        store.abandon("FAILED", entry)
                    sweep.entries += [] if failure else [entry]
                    if client and not failure:
                        client.log(entry)
        status = None
    finally:
        if shown and (store := showing()) and (status or not client):
            with suppress(Exception):
                store.abandon(status).result(PATIENCE)
    return sweep


def _time_spent(run: Run, context: Context) -> float:
    """By this command and by the stages before it. It lies apart, as no two timings are alike."""
    file = context.workspace.timing(run.fingerprint)
    before = folders.read_json(file) if file.is_file() and not run.force else {}
    seconds = before | ({context.until: run.took} if run.took else {})
    if run.took and context.until != "track":
        with folders.replacing(file) as kept:
            kept.write(folders.as_json(seconds))
    return sum(seconds.values())
