"""Logging a run's folder. It adds only what the store lacks, so it is safe to do again."""

import json
import socket
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from PIL import Image

from pipeline.analysis.results import RECORD, numbers_digest
from pipeline.plots.thinning import thin
from pipeline.storage import digests, folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST, MANIFEST
from pipeline.storage.options import Options
from pipeline.storage.tables import read_numbers
from pipeline.tracking import bulk
from pipeline.tracking.client import Entry
from pipeline.tracking.store import Store

MOST_POINTS = 10_001
LEASE = 120
"""Seconds for which a run that another machine began is taken to be still being written."""
BATCH = 800
"""MLflow takes 1,000 things in a batch, of which up to 100 may be params, and 100 tags."""


class Logger:
    def __init__(self, store: Store) -> None:
        self.store, self.client = store, store.client
        self._experiment = cache(store.experiment)  # a logger lasts for one command
        self._writer = digests.of(socket.gethostname(), str(store.address.folder))[:12]

    def find(self, experiment: str, fingerprint: str) -> str | None:
        """The id of the finished run with this fingerprint."""
        experiment_id = self.store.find_experiment(experiment)
        runs = self.store.with_fingerprint(experiment_id, fingerprint) if experiment_id else []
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
            if folders.is_whole(Path(temporary)):
                folders.write(folder, files)

    def log(self, entry: Entry) -> bool:
        """Returns whether the store had no finished run of it, or a new one was forced."""
        record, numbers = (
            folders.read_json(Path(entry.folder) / RECORD),
            numbers_digest(Path(entry.folder)),
        )
        fingerprint, experiment_id = record["fingerprint"], self._experiment(entry.experiment)
        with self.store.lock(fingerprint[:2]):
            runs = self._settled(experiment_id, fingerprint)
            # A learner that ignores its seed gives other numbers, and they make another run.
            same = [run for run in runs if run.data.tags.get("numbers_digest", numbers) == numbers]
            finished = [run for run in same if run.info.status == "FINISHED" and not entry.force]
            broken = [run for run in same if run.info.status != "FINISHED"]
            if finished or broken:
                run = (finished or broken)[0]
            else:
                identity = {
                    "fingerprint": fingerprint,
                    "numbers_digest": numbers,
                    "writer": self._writer,
                }
                tags = record["tags"] | entry.origin | identity | _asking(entry, {})
                tags["extras"] = json.dumps(
                    folders.read_json(Path(entry.folder) / EXTRAS)["wanted"]
                )
                run = self.client.create_run(experiment_id, run_name=record["name"], tags=tags)
            for other in runs:
                if other is not run and other.info.status == "RUNNING":
                    self.client.set_terminated(other.info.run_id, "KILLED")
            try:
                self._complete(run, entry, record)
            except Exception:
                if not finished:
                    with suppress(MlflowException):
                        self.client.set_terminated(run.info.run_id, "FAILED")
                raise
        return not finished

    def _settled(self, experiment_id: str, fingerprint: str) -> list[Run]:
        """The runs with this fingerprint, once no writer beyond the reach of our lock is busy."""
        while True:
            runs = self.store.with_fingerprint(experiment_id, fingerprint)
            if self.store.address.database or not any(
                run.info.status == "RUNNING"
                and run.data.tags.get("writer") != self._writer
                and abs(time.time() - run.info.start_time / 1000) < LEASE
                for run in runs
            ):
                return runs
            time.sleep(1)

    def _complete(self, run: Run, entry: Entry, record: Options) -> None:
        run_id, have, folder = run.info.run_id, run.data.tags, Path(entry.folder)
        fresh, tags = run.info.status != "FINISHED", _asking(entry, have)
        stored = set() if fresh else {file.path for file in self.client.list_artifacts(run_id)}
        # What a finished run has of its numbers and its model is never replaced.
        absent = [name for name in folders.contents(folder) if name not in stored]
        extras, had = folders.read_json(folder / EXTRAS), json.loads(have.get("extras", "{}"))
        names = folders.contents(folder, EXTRAS_MANIFEST)
        if extras["wanted"].items() <= had.items():
            names = [name for name in names if name.partition("/")[0] not in stored]
        self._upload(run_id, folder, absent + names)
        tags["extras"] = json.dumps(had | extras["wanted"])
        figures = {k: v for k, v in extras["figures"].items() if k not in run.data.metrics}

        if entry.log_model and not ("logged_model" in have and "model" in stored):
            from pipeline.tracking.packaging import log_model

            tags["logged_model"] = log_model(self.client, run_id, folder, entry.own_code)
        tags = {key: value for key, value in tags.items() if have.get(key) != value}
        if not fresh:
            return self._send(run, {}, {key: ([0], [v]) for key, v in figures.items()}, tags)
        for name, text in entry.sources.items():
            self.client.log_text(run_id, text, f"source/{name}")
        curves = self._curves(run, folder)
        curves |= {key: ([0], [value]) for key, value in (record["figures"] | figures).items()}
        self._send(run, record["params"], curves, tags)
        self._name_data(run_id, record["params"]["data"], record["tags"]["data_digest"])
        self.client.set_terminated(run_id)

    def _curves(self, run: Run, folder: Path) -> bulk.Curves:
        """The points that are left for `log_batch`."""
        trace, curves = read_numbers(folder / "trace.csv"), {}
        steps = trace.pop("iteration").astype(int)
        for key, values in trace.items():
            measured = np.flatnonzero(~np.isnan(values))
            kept = measured[thin(values[measured], MOST_POINTS)]
            curves[key] = steps[kept].tolist(), values[kept].tolist()
        if not (database := self.store.address.database):
            return curves
        history = {key: (s[:-1], v[:-1]) for key, (s, v) in curves.items()}
        bulk.insert_history(database, run.info.run_id, run.info.start_time, history)
        return {key: (s[-1:], v[-1:]) for key, (s, v) in curves.items()}

    def _name_data(self, run_id: str, name: str, digest: str) -> None:
        dataset = Dataset(name, digest, "code", json.dumps({"tags": {"data": name}}))
        use = DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
        try:
            self.client.log_inputs(run_id, [use])
        except MlflowException:
            # Two runs that are both the first to use a data set both try to create it.
            self.client.log_inputs(run_id, [use])

    def _send(
        self, run: Run, params: dict[str, str], curves: bulk.Curves, tags: dict[str, str]
    ) -> None:
        # One timestamp for the whole run makes a point that is sent twice the same point.
        metrics = [
            Metric(key, value, run.info.start_time, step)
            for key, (steps, values) in curves.items()
            for step, value in zip(steps, values, strict=True)
        ]
        rest = [Param(*item) for item in params.items()], [RunTag(*item) for item in tags.items()]
        for first in range(0, max(len(metrics), 1), BATCH):
            some = metrics[first : first + BATCH]
            self.client.log_batch(run.info.run_id, some, *(() if first else rest), synchronous=True)

    def _upload(self, run_id: str, folder: Path, names: list[str]) -> None:
        if {file.name for file in folder.iterdir()} == {*names}:  # no file there is anyone else's
            return self.client.log_artifacts(run_id, str(folder))
        for name in names:
            self.client.log_artifact(run_id, str(folder / name), name.rpartition("/")[0] or None)
        if frames := [name for name in names if name.startswith("replay/")]:
            shown = " ".join(file.path for file in self.client.list_artifacts(run_id, "images"))
            for name in frames:
                if f"+step+{(step := int(Path(name).stem))}+" not in shown:
                    with Image.open(folder / name) as frame:
                        self.client.log_image(
                            run_id, frame, key="boundary", step=step, synchronous=True
                        )


def _asking(entry: Entry, have: dict[str, str]) -> dict[str, str]:
    """The tags that a command leaves on each run that it asks for, new or not."""
    sweeps = [sweep for sweep in have.get("sweeps", "").split() if sweep != entry.sweep]
    return entry.tags | {
        "sweeps": " ".join([*sweeps[-500:], entry.sweep]),
        "asked": str(entry.asked),
    }
