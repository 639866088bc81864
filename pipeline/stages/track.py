"""The track stage: hand each finished run to MLflow, and show a long one while it is computed."""

import time
from contextlib import suppress
from dataclasses import replace

from pipeline.code.files import SourceFile
from pipeline.code.provenance import Provenance
from pipeline.config.job import Job, Tracking
from pipeline.errors import PocketlineError
from pipeline.results.names import distinguishing_keys
from pipeline.results.run_result import NOTE, is_users_tag
from pipeline.stages.context import Context
from pipeline.stages.live import Statuses
from pipeline.stages.planning.fingerprints import fingerprinted_code
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.storage import digests, folders
from pipeline.storage.package import PACKAGE
from pipeline.tracking import views
from pipeline.tracking.client import PATIENCE, Client
from pipeline.tracking.entries import Entry


class Tracker:
    """One command's dealings with MLflow. Before the track stage, it only notes what to log."""

    def __init__(self, runs: list[PlannedRun], context: Context, sweep: str | None) -> None:
        """`sweep` names a sweep of which these runs are only a part, as under a launcher."""
        self.client = Client(context.workspace) if context.until == "track" else None
        self.finished_entries: list[Entry] = []
        self._context = context
        self._entries = _entries(runs, context, sweep)
        self._live_client = self.client
        self._shown: set[PlannedRun] = set()
        if self.client and not sweep:
            asked = [(entry, run.params) for run in runs for entry in self._entries[run]]
            for view in views.views_of(asked, replay=any("replay" in run.extras for run in runs)):
                self.client.save_view(view)

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        """End the runs that are still shown as RUNNING, or leave them to DVC's track stage."""
        if self._live_client and self._shown and (error_type or not self.client):
            with suppress(Exception):
                self._live_client.abandon("KILLED" if error_type else None).result(PATIENCE)

    def start_restoring(self, run: PlannedRun) -> None:
        """Ask MLflow for the folder of a run that the disk lacks."""
        if self.client and not run.force:
            folder = self._context.workspace.run(run.folder_name)
            self.client.restore(run.tracking[0].experiment, run.fingerprint, folder)

    def await_restored(self, run: PlannedRun) -> None:
        """Wait until that folder has come, or MLflow has said that it has no such run."""
        if self.client:
            self.client.await_restored(self._context.workspace.run(run.folder_name))

    def show(self, statuses: Statuses) -> None:
        """Have these runs stand in MLflow as RUNNING. Under DVC, the earlier stages do so too."""
        if not self._live_client and self._context.workspace.under_dvc:
            self._live_client = Client(self._context.workspace)
        if self._live_client:
            self._shown.update(statuses)
            pairs = [(entry, statuses[run]) for run in statuses for entry in self._entries[run]]
            self._live_client.show(pairs)

    def log(self, run: PlannedRun, seconds: float) -> None:
        """Hand a finished run to the logging process, without waiting for it."""
        took = self._total_seconds(run, seconds)
        for entry in self._entries[run]:
            timed = replace(entry, seconds=took)
            self.finished_entries.append(timed)
            if self.client:
                self.client.log(timed)

    def mark_failed(self, run: PlannedRun) -> None:
        """End a failed run in MLflow, if it has been shown there."""
        if self._live_client and run in self._shown:
            for entry in self._entries[run]:
                self._live_client.abandon("FAILED", entry)

    def _total_seconds(self, run: PlannedRun, seconds: float) -> float:
        """Return the time that this command, and earlier ones that stopped short, spent on a run.

        It is kept outside the run's folder, as no two timings are alike.
        """
        file = self._context.workspace.timing(run.fingerprint)
        by_stage = folders.read_json(file) if file.is_file() and not run.force else {}
        if seconds:
            by_stage[self._context.until] = seconds
            if not self.client:
                with folders.replacing(file) as draft:
                    draft.write(folders.as_json(by_stage))
        return sum(by_stage.values())


def check_tags(job: Job) -> None:
    """Refuse a tag of the user's that Pocketline or MLflow would overwrite."""
    for tag in job.config.tracking.tags:
        if not is_users_tag(tag):
            raise PocketlineError(
                f"The tag {tag} is set by Pocketline itself. Choose another name."
            )


def files_used(run: PlannedRun) -> set[SourceFile]:
    """Return the files of all the code that a run uses, that of its data included."""
    codes = {id(spec.data.code): spec.data.code for spec in run.specs}
    codes |= {id(code): code for spec in run.specs for code in fingerprinted_code(spec).values()}
    return {file for code in codes.values() for file in code.files}


def _entries(
    runs: list[PlannedRun], context: Context, sweep: str | None
) -> dict[PlannedRun, list[Entry]]:
    """Return for each run an entry for each experiment that it is wanted in."""
    workspace = context.workspace
    sweep = sweep or digests.of(sorted(run.fingerprint for run in runs))[:8]
    files = {run: files_used(run) for run in runs}
    provenance = Provenance.ask_git(workspace.root, set().union(*files.values()))
    started_by = {"mlflow.source.name": "dvc repro" if workspace.under_dvc else "pocketline"}
    all_keys = distinguishing_keys([run.name for run in runs], [run.params for run in runs])
    now = time.time_ns()

    entries = {}
    for number, run in enumerate(runs):
        entries[run] = [
            Entry(
                folder=str(workspace.run(run.folder_name)),
                fingerprint=run.fingerprint,
                experiment=tracking.experiment,
                sweep=sweep,
                asked=now + number,
                place=number if len(runs) > 1 else int(run.fingerprint[:4], 16),
                distinguishing=all_keys[number],
                origin=started_by | provenance.tags(files[run]),
                tags=_users_tags(tracking),
                sources=provenance.uncommitted_texts(files[run]),
                force=run.force,
                log_model=tracking.log_model,
                own_code=_users_texts(files[run]) if tracking.log_model else {},
            )
            for tracking in run.tracking
        ]
    return entries


def _users_tags(tracking: Tracking) -> dict[str, str]:
    return tracking.tags | {NOTE: tracking.note} if tracking.note else tracking.tags


def _users_texts(files: set[SourceFile]) -> dict[str, str]:
    return {file.name: file.decoded for file in files if not file.path.is_relative_to(PACKAGE)}
