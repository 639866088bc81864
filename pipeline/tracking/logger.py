"""Logging a run's folder. It adds only what the store lacks, so it is safe to do again."""

import json
import shutil
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from PIL import Image

from pipeline.code.options import Options
from pipeline.plots.thinning import thin
from pipeline.results.run_result import RECORD, RunResult
from pipeline.storage import digests, folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST, MANIFEST
from pipeline.storage.tables import read_numbers
from pipeline.tracking import naming
from pipeline.tracking.entries import Entry, LiveStatus
from pipeline.tracking.internals import image_names
from pipeline.tracking.shortcuts import Curves
from pipeline.tracking.store import Store

MOST_POINTS = 10_001
CHART = (460, 322)
"""Two fit side by side on a laptop, and can be read. `log_image` would give 256 pixels."""
LEASE = 120
"""Seconds for which a run that another machine began is taken to be still being written."""


class Logger:
    def __init__(self, store: Store) -> None:
        self.store, self.client = store, store.client
        self._writer = digests.of(socket.gethostname(), str(store.address.folder))[:12]
        self._live: dict[tuple[str, str], Run | None] = {}

    def find(self, experiment: str, fingerprint: str) -> str | None:
        """The id of the finished run with this fingerprint."""
        runs = self.store.tagged(experiment, "fingerprint", fingerprint)
        return next((run.info.run_id for run in runs if run.info.status == "FINISHED"), None)

    def restore(self, experiment: str, fingerprint: str, folder: Path) -> None:
        """Fetch a finished run's numbers and model back from its artifacts, if it has them."""
        if not (run_id := self.find(experiment, fingerprint)):
            return
        with tempfile.TemporaryDirectory() as temporary:

            def fetch(name: str) -> bytes:
                return Path(self.client.download_artifacts(run_id, name, temporary)).read_bytes()

            try:
                names = list(json.loads(fetch(MANIFEST)))
                if any(".." in Path(name).parts or Path(name).anchor for name in names):
                    return
                files = {name: fetch(name) for name in names}
            except (MlflowException, OSError, ValueError):
                return  # its artifacts are gone, so the run is computed again
            if folders.is_whole(Path(temporary)) and not folders.is_whole(folder):
                folders.write(folder, files)

    def show(self, entry: Entry, progress: LiveStatus) -> None:
        """Have a run that is still being computed stand in the store as RUNNING."""
        if (key := (entry.experiment, entry.fingerprint)) not in self._live:
            with self.store.lock(entry.fingerprint[:2]):
                runs = self.store.tagged(entry.experiment, "fingerprint", entry.fingerprint)
                broken = [run for run in runs if run.info.status != "FINISHED"]
                if len(broken) < len(runs) and not entry.force:
                    run = None
                elif broken:
                    run = broken[0]
                    self.client.update_run(run.info.run_id, "RUNNING")
                else:
                    run = self._create(entry, progress.name, progress.params, {})
                if run:
                    self.store.send(run, progress.params, {}, _asking(entry, run.data.tags))
            self._live[key] = run
        if run := self._live[key]:
            curves = {"E_in": ([progress.e_in[0]], [progress.e_in[1]])} if progress.e_in else {}
            self.store.send(run, {}, curves, {"progress": progress.text})

    def abandon(self, status: str | None, only: Entry | None = None) -> None:
        """End the runs that are shown as RUNNING. With no status, a later stage will."""
        for key in [k for k in self._live if not only or k == (only.experiment, only.fingerprint)]:
            if (run := self._live.pop(key)) and status:
                with self.store.lock(key[1][:2]):
                    if self.client.get_run(run.info.run_id).info.status == "RUNNING":
                        self.client.set_terminated(run.info.run_id, status)

    def log(self, entry: Entry) -> bool:
        """Returns whether the store had no finished run of it, or a new one was forced."""
        folder = Path(entry.folder)
        record, extras = (folders.read_json(folder / name) for name in (RECORD, EXTRAS))
        numbers = RunResult.read(folder).numbers_digest
        record["tags"] |= {"numbers_digest": numbers, "extras": json.dumps(extras["wanted"])}
        self.abandon(None, entry)
        with self.store.lock(entry.fingerprint[:2]):
            runs = self._settled(entry)
            # A learner that ignores its seed gives other numbers, and they make another run.
            same = [run for run in runs if run.data.tags.get("numbers_digest", numbers) == numbers]
            finished = [run for run in same if run.info.status == "FINISHED" and not entry.force]
            broken = [run for run in same if run.info.status != "FINISHED"]
            found = (finished or broken or [None])[0]
            run = found or self._create(entry, record["name"], record["params"], record["tags"])
            for other in runs:
                if other is not run and other.info.status == "RUNNING":
                    self.client.set_terminated(other.info.run_id, "KILLED")
            try:
                self._complete(run, entry, record, extras)
            except Exception:
                if not finished:
                    with suppress(MlflowException):
                        self.client.set_terminated(run.info.run_id, "FAILED")
                raise
        return not finished

    def _create(self, entry: Entry, name: str, params: dict[str, str], tags: dict[str, str]) -> Run:
        identity = {
            "fingerprint": entry.fingerprint,
            "writer": self._writer,
            "mlflow.loggedImages": "True",
        }
        tags = tags | entry.origin | identity | _asking(entry, {}) | self._name(entry, name, params)
        start = round(1000 * (time.time() - entry.took))
        return self.client.create_run(self.store.experiment(entry.experiment), start, tags)

    def _name(self, entry: Entry, name: str, params: dict[str, str]) -> dict[str, str]:
        """A name is looked up by its digest, which no query can misread."""

        def namesake(label: str) -> dict[str, str] | None:
            runs = self.store.tagged(entry.experiment, "name_digest", digests.of(label))
            others = (run for run in runs if run.data.tags.get("fingerprint") != entry.fingerprint)
            return next((run.data.params for run in others), None)

        label = naming.unique_name(name, params, entry.distinguishing, entry.fingerprint, namesake)
        return {"mlflow.runName": label, "name_digest": digests.of(label)}

    def _settled(self, entry: Entry) -> list[Run]:
        """The runs with its fingerprint, once no writer beyond the reach of our lock is busy."""
        while True:
            runs = self.store.tagged(entry.experiment, "fingerprint", entry.fingerprint)
            if self.store.address.database or not any(
                run.info.status == "RUNNING"
                and run.data.tags.get("writer") != self._writer
                and abs(time.time() - run.info.start_time / 1000) < LEASE
                for run in runs
            ):
                return runs
            time.sleep(1)

    def _complete(self, run: Run, entry: Entry, record: Options, extras: Options) -> None:
        run_id, have, folder = run.info.run_id, run.data.tags, Path(entry.folder)
        fresh, tags = run.info.status != "FINISHED", _asking(entry, have)
        stored = set() if fresh else {file.path for file in self.client.list_artifacts(run_id)}
        had, names = json.loads(have.get("extras", "{}")), folders.contents(folder, EXTRAS_MANIFEST)
        if extras["wanted"].items() <= had.items():
            names = [name for name in names if name.partition("/")[0] not in stored]
        # What a finished run has of its numbers and its model is never replaced.
        lacking = [name for name in folders.contents(folder) if name not in stored]
        self.store.upload(run, folder, lacking + names)
        self._chart(run, folder, names)
        tags["extras"] = json.dumps(had | extras["wanted"])
        if entry.log_model:
            from pipeline.tracking import packaging

            tags |= packaging.log_model(self.client, run, folder, entry.own_code)

        figures = {k: v for k, v in extras["figures"].items() if k not in run.data.metrics}
        curves, params = {}, {}
        if fresh:
            curves, figures, params = _curves(folder), record["figures"] | figures, record["params"]
            tags = record["tags"] | tags
            if "progress" in have:  # it was named before its winner was known
                tags |= self._name(entry, record["name"], params) | {"progress": "done"}
            for name, text in entry.sources.items():
                self.client.log_text(run_id, text, f"source/{name}")
        curves |= {key: ([0], [value]) for key, value in figures.items()}
        self.store.send(run, params, curves, {k: v for k, v in tags.items() if have.get(k) != v})
        if fresh:
            end_time = run.info.start_time + max(1, round(1000 * entry.took))
            self.store.finish(run, params["data"], record["tags"]["data_digest"], end_time)

    def _chart(self, run: Run, folder: Path, names: list[str]) -> None:
        """Give the UI's image charts the boundary, and the frames of its replay."""
        images = {n: ("replay", int(Path(n).stem)) for n in names if n.startswith("replay/")}
        images |= {name: ("boundary", 0) for name in ("boundary.png", "fit.png") if name in names}
        if images:
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "images").mkdir()
                for name, (key, step) in images.items():
                    full, small = image_names(key, step, run.info.start_time)
                    shutil.copyfile(folder / name, Path(scratch, full))
                    with Image.open(folder / name) as picture:
                        picture.convert("RGB").resize(CHART, Image.Resampling.HAMMING).save(
                            Path(scratch, small), quality=80, method=0
                        )
                    self.store.upload(run, Path(scratch), [full, small])


def _curves(folder: Path) -> Curves:
    trace, curves = read_numbers(folder / "trace.csv"), {}
    steps = trace.pop("iteration").astype(int)
    for key, values in trace.items():
        measured = np.flatnonzero(~np.isnan(values))
        kept = measured[thin(values[measured], MOST_POINTS)]
        curves[key] = steps[kept].tolist(), values[kept].tolist()
    return curves


def _asking(entry: Entry, have: dict[str, str]) -> dict[str, str]:
    """The tags that a command leaves on each run that it asks for, new or not."""
    sweeps = [sweep for sweep in have.get("sweeps", "").split() if sweep != entry.sweep]
    return entry.tags | {
        "sweeps": " ".join([*sweeps[-500:], entry.sweep]),
        "asked": str(entry.asked),
        "mlflow.runColor": naming.COLOURS[entry.place % len(naming.COLOURS)],
    }
