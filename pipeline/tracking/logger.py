"""`Logger`: puts a run into the store. It adds only what the store lacks, so it is safe to repeat.

A run is found by its tag `fingerprint`. One that an interrupted command left unfinished is
completed in place, and a finished one gains only new pictures, figures and tags.
"""

import json
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from pipeline.plots.thinning import thin
from pipeline.results.names import Params, unique_name
from pipeline.results.run_result import RunResult
from pipeline.storage import digests, folders
from pipeline.storage.folders import EXTRAS_MANIFEST
from pipeline.tracking import artifacts
from pipeline.tracking.direct_insert import MetricPoints
from pipeline.tracking.entries import Entry, LiveStatus
from pipeline.tracking.store import Store

MOST_POINTS = 10_001
"""A longer curve is thinned. `trace.csv` keeps all its points."""
MOST_SWEEPS = 500
"""How many earlier commands the tag `sweeps` remembers."""
LEASE = 120
"""Seconds for which a run that another machine began is taken to be still being written."""
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E6B400",
    "#56B4E9",
    "#222222",
    "#7F3C8D",
    "#A6D854",
    "#E7298A",
    "#8C564B",
    "#17BECF",
    "#999999",
    "#FF9896",
    "#003F5C",
    "#6B6B00",
)

Tags = dict[str, str]


class _RunKey(NamedTuple):
    experiment: str
    fingerprint: str


class Logger:
    """Logs finished runs, and shows those that are still being computed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._client = store.client
        # Processes with the same id share the store's locks.
        self._writer_id = digests.of(socket.gethostname(), str(store.address.folder))[:12]
        self._shown: dict[_RunKey, Run | None] = {}

    # Finished runs

    def log(self, entry: Entry) -> bool:
        """Log the run in the entry's folder. Return False if the store had it finished already."""
        result = RunResult.read(Path(entry.folder))
        self.abandon(None, entry)
        with self.store.lock_run(entry.fingerprint):
            existing = self._wait_for_other_machines(entry)
            run = _run_to_complete(existing, result, entry.force)
            if run is None:
                run = self._create(entry, result.name, result.params, _result_tags(result))
            for other in existing:
                if other is not run and other.info.status == "RUNNING":
                    self._client.set_terminated(other.info.run_id, "KILLED")

            if _is_finished(run):
                self._add_to_finished(run, entry, result)
                return False
            try:
                self._complete(run, entry, result)
            except Exception:
                with suppress(MlflowException):
                    self._client.set_terminated(run.info.run_id, "FAILED")
                raise
            return True

    def _wait_for_other_machines(self, entry: Entry) -> list[Run]:
        """Return the runs with the entry's fingerprint, once no other machine is writing one."""
        while True:
            runs = self.store.runs_tagged(entry.experiment, "fingerprint", entry.fingerprint)
            if self.store.address.database or not any(map(self._is_leased_to_another, runs)):
                return runs
            time.sleep(1)

    def _is_leased_to_another(self, run: Run) -> bool:
        is_anothers = run.data.tags.get("writer") != self._writer_id
        is_recent = abs(time.time() - run.info.start_time / 1000) < LEASE
        return run.info.status == "RUNNING" and is_anothers and is_recent

    def _complete(self, run: Run, entry: Entry, result: RunResult) -> None:
        """Give an unfinished run everything, and only then mark it FINISHED."""
        tags = _result_tags(result) | _command_tags(entry, run.data.tags)
        tags |= self._upload_files(run, entry, result, stored=set())
        if "progress" in run.data.tags:  # it was named before `select` had chosen its params
            tags |= self._name_tags(entry, result.name, result.params)
            tags["progress"] = "done"
        for name, text in entry.sources.items():
            self._client.log_text(run.info.run_id, text, f"source/{name}")

        curves = _curves(result) | _single_points(result.record["figures"])
        curves |= _missing_extra_figures(run, result)
        self.store.send(run, params=result.params, curves=curves, tags=_changed(run, tags))
        milliseconds = max(1, round(1000 * entry.seconds))
        self.store.finish(
            run,
            data=result.params["data"],
            data_digest=result.tags["data_digest"],
            end_time=run.info.start_time + milliseconds,
        )

    def _add_to_finished(self, run: Run, entry: Entry, result: RunResult) -> None:
        """Give a finished run the files that it has lost, and what this command adds to it."""
        stored = {file.path for file in self._client.list_artifacts(run.info.run_id)}
        tags = _command_tags(entry, run.data.tags)
        tags |= self._upload_files(run, entry, result, stored)
        figures = _missing_extra_figures(run, result)
        self.store.send(run, params={}, curves=figures, tags=_changed(run, tags))

    def _upload_files(self, run: Run, entry: Entry, result: RunResult, stored: set[str]) -> Tags:
        """Upload what is not among the `stored` files and folders. Return the tags that say so."""
        folder = result.folder
        # What a finished run has of its numbers and its model is never replaced.
        numbers = [name for name in folders.contents(folder) if name not in stored]
        # Its pictures are, when they have been drawn again because more were wanted.
        pictures = folders.contents(folder, EXTRAS_MANIFEST)
        wanted_before = json.loads(run.data.tags.get("extras", "{}"))
        wanted_now = result.extras["wanted"]
        if wanted_now.items() <= wanted_before.items():
            pictures = [name for name in pictures if name.partition("/")[0] not in stored]
        artifacts.upload(self.store, run, folder, numbers + pictures)
        artifacts.upload_chart_images(self.store, run, folder, pictures)

        tags = {"extras": json.dumps(wanted_before | wanted_now)}
        if entry.log_model and "logged_model" not in run.data.tags:
            from pipeline.tracking.logged_model import log_model

            tags["logged_model"] = log_model(self._client, run, result, entry.own_code)
        return tags

    # Runs that are still being computed

    def show(self, entry: Entry, status: LiveStatus) -> None:
        """Have a run stand in the store as RUNNING, with its progress and its latest E_in."""
        key = _RunKey(entry.experiment, entry.fingerprint)
        if key not in self._shown:
            with self.store.lock_run(entry.fingerprint):
                self._shown[key] = self._start_showing(entry, status)
        run = self._shown[key]
        if run is None:
            return
        curves = {}
        if status.e_in:
            iteration, e_in = status.e_in
            curves["E_in"] = MetricPoints([iteration], [e_in])
        self.store.send(run, params={}, curves=curves, tags={"progress": status.text})

    def _start_showing(self, entry: Entry, status: LiveStatus) -> Run | None:
        """Return a RUNNING run for the entry, or None if the store has it finished already."""
        existing = self.store.runs_tagged(entry.experiment, "fingerprint", entry.fingerprint)
        if any(map(_is_finished, existing)) and not entry.force:
            return None
        unfinished = [run for run in existing if not _is_finished(run)]
        if unfinished:
            run = unfinished[0]
            self._client.update_run(run.info.run_id, "RUNNING")
        else:
            run = self._create(entry, status.name, status.params, tags={})
        tags = _command_tags(entry, run.data.tags)
        self.store.send(run, params=status.params, curves={}, tags=tags)
        return run

    def abandon(self, status: str | None, only: Entry | None = None) -> None:
        """Stop showing all the runs, or only one. Without a final `status`, they stay RUNNING."""
        keys = [_RunKey(only.experiment, only.fingerprint)] if only else list(self._shown)
        for key in keys:
            run = self._shown.pop(key, None)
            if run and status:
                with self.store.lock_run(key.fingerprint):
                    if self._client.get_run(run.info.run_id).info.status == "RUNNING":
                        self._client.set_terminated(run.info.run_id, status)

    # New runs

    def _create(self, entry: Entry, name: str, params: Params, tags: Tags) -> Run:
        tags = tags | entry.origin
        tags["fingerprint"] = entry.fingerprint
        tags["writer"] = self._writer_id
        tags["mlflow.loggedImages"] = "True"
        tags |= _command_tags(entry, {})
        tags |= self._name_tags(entry, name, params)
        start_time = round(1000 * (time.time() - entry.seconds))
        return self._client.create_run(self.store.experiment(entry.experiment), start_time, tags)

    def _name_tags(self, entry: Entry, name: str, params: Params) -> Tags:
        """Return the tags that give a run a name that no other in its experiment has."""

        def params_of_run_named(candidate: str) -> Params | None:
            # A name is looked up by its digest, which no query can misread.
            runs = self.store.runs_tagged(entry.experiment, "name_digest", digests.of(candidate))
            others = (run for run in runs if run.data.tags.get("fingerprint") != entry.fingerprint)
            return next((run.data.params for run in others), None)

        unique = unique_name(
            name,
            params,
            distinguishing=entry.distinguishing,
            fingerprint=entry.fingerprint,
            params_of_run_named=params_of_run_named,
        )
        return {"mlflow.runName": unique, "name_digest": digests.of(unique)}


def _is_finished(run: Run) -> bool:
    return run.info.status == "FINISHED"


def _run_to_complete(existing: list[Run], result: RunResult, force: bool) -> Run | None:
    """Return the run that the result belongs in, or None if it needs a new one."""
    # A learner that ignores its seed gives other numbers, and they make another run.
    digest = result.numbers_digest
    same = [run for run in existing if run.data.tags.get("numbers_digest", digest) == digest]
    finished = [run for run in same if _is_finished(run)]
    if finished and not force:
        return finished[0]
    return next((run for run in same if not _is_finished(run)), None)


def _result_tags(result: RunResult) -> Tags:
    return result.tags | {
        "numbers_digest": result.numbers_digest,
        "extras": json.dumps(result.extras["wanted"]),
    }


def _command_tags(entry: Entry, present: Tags) -> Tags:
    """Return the tags that a command leaves on each run that it asks for, new or not."""
    earlier_sweeps = [sweep for sweep in present.get("sweeps", "").split() if sweep != entry.sweep]
    return entry.tags | {
        "sweeps": " ".join([*earlier_sweeps[-MOST_SWEEPS:], entry.sweep]),
        "asked": str(entry.asked),
        "mlflow.runColor": COLOURS[entry.place % len(COLOURS)],
    }


def _changed(run: Run, tags: Tags) -> Tags:
    return {key: value for key, value in tags.items() if run.data.tags.get(key) != value}


def _curves(result: RunResult) -> dict[str, MetricPoints]:
    """Return the curves of the result's trace, without the points that were not measured."""
    trace = result.trace
    curves = {}
    for key, values in trace.items():
        if key != "iteration":
            measured = np.flatnonzero(~np.isnan(values))
            kept = measured[thin(values[measured], MOST_POINTS)]
            curves[key] = MetricPoints(trace["iteration"][kept].tolist(), values[kept].tolist())
    return curves


def _missing_extra_figures(run: Run, result: RunResult) -> dict[str, MetricPoints]:
    figures = result.extras["figures"]
    return _single_points({key: figures[key] for key in figures if key not in run.data.metrics})


def _single_points(figures: dict[str, float]) -> dict[str, MetricPoints]:
    return {key: MetricPoints([0], [value]) for key, value in figures.items()}
