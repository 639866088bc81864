"""Running jobs through the stages. Every interface, DVC included, comes here."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from threadpoolctl import threadpool_limits

from pipeline.analysis.records import NOTE
from pipeline.analysis.results import Result, read_results
from pipeline.config.job import Job, Tracking
from pipeline.engine import results, training
from pipeline.engine.context import Context
from pipeline.engine.plan import Batch, plan, prepare
from pipeline.engine.provenance import Provenance, files_of
from pipeline.engine.results import Finished
from pipeline.engine.runs import Run, covers
from pipeline.engine.source import Sources
from pipeline.engine.unused import unused
from pipeline.errors import explain, stops_all_writing, traceback_of, whereabouts
from pipeline.storage import folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST
from pipeline.storage.package import PACKAGE
from pipeline.storage.parallel import cores, stream
from pipeline.storage.progress import progress
from pipeline.tracking.client import Client, Entry, Logged

if TYPE_CHECKING:
    from pipeline.engine.extras import Facts

State = Literal["done", "to log", "to run"]
Writing = Callable[[], None]
"""The part of a run's work that is left for the main thread: drawing, and writing its files."""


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
    """What to log; `logged` says how that went, if it has been tried."""
    logged: Logged | None = None


def execute(jobs: list[Job], context: Context, sweep_id: str, extras: bool = True) -> Sweep:
    """Run `jobs` up to the context's last stage. `extras` are the pictures and the summary."""
    dry_run = any(job.config.dry_run for job in jobs)
    sources = Sources(context, force=not dry_run and any(job.config.force for job in jobs))
    # BLAS's own threads would make sums depend on the core count, and fight with ours.
    with threadpool_limits(1, "blas"):
        if context.until in ("download", "features"):
            prepare(jobs, sources, context)
            features = [source.folder for source in sources.sources.values()]
            return Sweep(ready=features or [data.folder for data in sources.data.values()])
        batches = plan(jobs, sources, context)
    runs = [run for batch in batches for run in batch]
    for note in unused(jobs, runs):
        context.note(note)
    client = (
        Client(context.workspace, sweep_id, read_only=dry_run) if context.until == "track" else None
    )
    work = _Work(context, client, extras)
    if dry_run:
        return Sweep(states={run: work.state(run) for run in runs})

    sweep = Sweep(runs=len(runs))
    logs: list[Future[bool]] = []
    provenance = Provenance(context.workspace.root, runs)
    with progress("Runs", len(runs)) as advance:
        for run, failure in work.finish(batches):
            if failure:
                sweep.failures[run] = (
                    explain(failure) + whereabouts(failure) + traceback_of(failure)
                )
            entries = [
                _entry(run, t, work, provenance, sweep_id) for t in run.tracking if not failure
            ]
            sweep.entries += entries
            logs += [client.log(entry) for entry in entries if client]
            if client and entries:
                logs[-1].add_done_callback(lambda _: advance(1))
            else:
                advance(1)
        if context.until != "train":
            sweep.results = read_results([work.folder(r) for r in runs if r not in sweep.failures])
        if sweep.results and extras:
            from pipeline.engine.summary import summarise

            sweep.summary = summarise(sweep.results, jobs[0], context)
        sweep.logged = client.wait(logs) if client else None
    return sweep


def _entry(run: Run, to: Tracking, work: "_Work", provenance: Provenance, sweep_id: str) -> Entry:
    under_dvc = work.context.workspace.under_dvc
    own = [file for file in files_of(run) if to.log_model and not file.path.is_relative_to(PACKAGE)]
    return Entry(
        folder=str(work.folder(run)),
        experiment=to.experiment,
        sweep=sweep_id,
        asked=time.time_ns(),
        origin={"mlflow.source.name": "dvc repro" if under_dvc else "pocketline"}
        | provenance.tags(run),
        tags=to.tags | ({NOTE: to.note} if to.note else {}),
        sources=provenance.sources(run),
        force=run.force,
        log_model=to.log_model,
        own_code={file.name: file.text.decode(errors="replace") for file in own},
    )


@dataclass
class _Work:
    """Bringing each run's folder up to date: from the store if it has the run, or else afresh."""

    context: Context
    client: Client | None
    extras: bool
    restoring: dict[Run, Future[None]] = field(default_factory=dict)

    def folder(self, run: Run) -> Path:
        return self.context.workspace.run(run.folder_name)

    def state(self, run: Run) -> State:
        if run.force:
            return "to run"
        if self.client and all(
            self.client.has(t.experiment, run.fingerprint) for t in run.tracking
        ):
            return "done"
        return "to log" if folders.is_whole(self.folder(run)) else "to run"

    def finish(self, batches: list[Batch]) -> Iterator[tuple[Run, Exception | None]]:
        """Each run as it is finished, with its failure if it has one."""
        # DVC is about to remove the evaluate stage's folders, so they must not spare any training.
        afresh = self.context.until == "train" and self.context.workspace.under_dvc
        runs = [run for batch in batches for run in batch]
        missing = {r for r in runs if afresh or r.force or not folders.is_whole(self.folder(r))}
        for run in runs:
            where = run.tracking[0].experiment, run.fingerprint, self.folder(run)
            if (
                run in missing
                and not run.force
                and self.client
                and (f := self.client.restore(*where))
            ):
                self.restoring[run] = f
        # A library's own threads can be limited only once it is loaded.
        every = [c.settings for run in missing for c in run.candidates]
        parts = {part for settings in every for part in (settings.model, settings.transform)}
        for library in {name for part in parts for name in part.imports}:
            import_module(library)
        if missing and self.extras and self.context.until != "train":
            import_module("pipeline.engine.extras")  # Matplotlib loads while the store opens

        light = all(candidate.is_light for run in runs for candidate in run.candidates)
        last_to_read = {
            c.source: b for b in batches for r in b for c in (*r.candidates, *r.finalists)
        }
        with threadpool_limits(1, "blas"):
            drafts = stream(
                lambda batch: self._draft(batch, missing), batches, cores() if light else 1
            )
            for batch, drafted in zip(batches, drafts, strict=True):
                for source in [source for source, last in last_to_read.items() if last is batch]:
                    source.release()
                for run in batch:
                    yield run, _attempt(drafted[run])

    def _draft(self, batch: Batch, missing: set[Run]) -> dict[Run, Writing | Exception]:
        wait([self.restoring[run] for run in batch if run in self.restoring])
        restored = {r for r in batch if r in self.restoring and folders.is_whole(self.folder(r))}
        computed = training.compute([r for r in batch if r in missing - restored], self.context)
        facts: Facts = {}
        drafted: dict[Run, Writing | Exception] = {}
        for run in batch:
            try:
                made = computed.get(run)
                drafted[run] = (
                    made if isinstance(made, Exception) else self._files(run, made, facts)
                )
            except Exception as error:
                drafted[run] = error
        return drafted

    def _files(self, run: Run, made: training.Computed | None, facts: "Facts") -> Writing:
        folder, finished, numbers, draft = self.folder(run), None, None, None
        if made and made.evaluation:
            finished = Finished.of(run, made.choice, made.evaluation)
            numbers = results.files(finished, made.evaluation.mean_w)
        if self.extras and self.context.until != "train":
            whole = folders.is_whole(folder, manifest=EXTRAS_MANIFEST)
            have = folders.read_json(folder / EXTRAS)["wanted"] if whole else {}
            if finished or not covers(have, run.extras):
                from pipeline.engine import extras

                # What it had is made again beside what is new.
                draft = extras.draft(
                    finished or Finished.read(run, folder), have | run.extras, facts
                )

        def write() -> None:
            if numbers:
                (folder / EXTRAS_MANIFEST).unlink(missing_ok=True)
                folders.write(folder, numbers)
            if draft:
                draft.write(folder)

        return write


def _attempt(writing: Writing | Exception) -> Exception | None:
    """One run's failure is kept for the end. A disk that takes no more stops them all."""
    try:
        if isinstance(writing, Exception):
            raise writing
        writing()
    except Exception as error:
        if stops_all_writing(error):
            raise
        return error
    return None
