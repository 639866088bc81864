"""Logging a run's folder. It adds only what the store lacks, so it is safe to do again."""

import json
import socket
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run
from mlflow.exceptions import MlflowException
from mlflow.utils.validation import MAX_METRICS_PER_BATCH, MAX_PARAMS_TAGS_PER_BATCH
from PIL import Image

from pipeline import digests, folders
from pipeline.runs import covers
from pipeline.tables import read_numbers
from pipeline.thinning import thin
from pipeline.tracking import bulk
from pipeline.tracking.store import Store

MOST_POINTS = 10_001
LEASE = 120
"""Seconds for which a run that another machine began is taken to be still being written."""


class Logbook:
    def __init__(self, store: Store) -> None:
        self.store, self.client = store, store.client
        self._experiment = cache(store.experiment)  # a logbook lasts for one command
        self._writer = digests.of(socket.gethostname(), str(store.address.folder))[:12]

    def find(self, experiment: str, fingerprint: str) -> str | None:
        """The id of the finished run with this fingerprint."""
        experiment_id = self.store.find_experiment(experiment)
        runs = self.store.with_fingerprint(experiment_id, fingerprint) if experiment_id else []
        return next((run.info.run_id for run in runs if run.info.status == "FINISHED"), None)

    def restore(self, experiment: str, fingerprint: str, folder: str) -> None:
        """Fetch a finished run's folder back from its artifacts, if the store has them."""
        if not (run_id := self.find(experiment, fingerprint)):
            return
        with tempfile.TemporaryDirectory() as temporary:

            def fetch(name: str) -> bytes:
                return Path(self.client.download_artifacts(run_id, name, temporary)).read_bytes()

            try:
                names = list(json.loads(fetch(folders.MANIFEST)))
                if any(".." in Path(name).parts or Path(name).anchor for name in names):
                    return
                files = {name: fetch(name) for name in names}
            except (MlflowException, OSError, ValueError):
                return  # its artifacts are gone, so the run is computed again
            if folders.is_whole(Path(temporary)):
                folders.write(Path(folder), files)

    def log(
        self,
        experiment: str,
        folder: str,
        tags: dict[str, str],
        sweep: str,
        force: bool,
        model: bool,
    ) -> bool:
        """Returns whether the store had no finished run of it, or a new one was forced."""
        record = folders.read_json(Path(folder) / "result.json")
        fingerprint, experiment_id = record["fingerprint"], self._experiment(experiment)
        with self.store.lock(fingerprint[:2]):
            runs = self._settled(experiment_id, fingerprint)
            finished = [run for run in runs if run.info.status == "FINISHED" and not force]
            broken = [run for run in runs if run.info.status != "FINISHED"]
            if finished or broken:
                run = (finished or broken)[0]
            else:
                identity = {"fingerprint": fingerprint, "writer": self._writer, "sweeps": sweep}
                identity["extras"] = json.dumps(record["extras"])
                run = self.client.create_run(
                    experiment_id, run_name=record["name"], tags=record["tags"] | tags | identity
                )
            for other in broken:
                if other is not run and other.info.status == "RUNNING":
                    self.client.set_terminated(other.info.run_id, "KILLED")
            try:
                self._complete(run, Path(folder), record, sweep, model)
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

    def _complete(
        self, run: Run, folder: Path, record: dict[str, Any], sweep: str, model: bool
    ) -> None:
        run_id, tags = run.info.run_id, run.data.tags
        fresh = run.info.status != "FINISHED"
        if fresh:
            self._describe(run, folder, record)
        have = json.loads(tags.get("extras", "{}"))
        stored = {} if fresh else {f.path: f.file_size for f in self.client.list_artifacts(run_id)}
        if fresh or not covers(have, record["extras"]) or _lacks_files(stored, folder):
            if not fresh:
                self._send(run, [], {k: ([0], [v]) for k, v in record["figures"].items()})
            self._upload(run_id, folder)
        if not covers(have, record["extras"]):
            self.client.set_tag(run_id, "extras", json.dumps(have | record["extras"]))
        if model and not ("logged_model" in tags and "model" in stored):
            from pipeline.tracking.packaging import log_model

            log_model(self.client, run_id, folder)
            self.client.set_tag(run_id, "logged_model", f"runs:/{run_id}/model")
        if sweep not in (sweeps := tags.get("sweeps", "").split()):
            self.client.set_tag(run_id, "sweeps", " ".join([*sweeps[-500:], sweep]))
        if fresh:
            self.client.set_terminated(run_id)

    def _describe(self, run: Run, folder: Path, record: dict[str, Any]) -> None:
        trace = read_numbers(folder / "trace.csv")
        steps = trace.pop("iteration").astype(int)
        kept = {key: thin(values, MOST_POINTS) for key, values in trace.items()}
        curves = {key: (steps[i].tolist(), trace[key][i].tolist()) for key, i in kept.items()}
        if database := self.store.address.database:
            history = {key: (s[:-1], v[:-1]) for key, (s, v) in curves.items()}
            bulk.insert_history(database, run.info.run_id, run.info.start_time, history)
            curves = {key: (s[-1:], v[-1:]) for key, (s, v) in curves.items()}
        curves |= {key: ([0], [value]) for key, value in record["figures"].items()}
        self._send(run, [Param(key, value) for key, value in record["params"].items()], curves)

        name, digest = record["params"]["data"], record["tags"]["data_digest"]
        dataset = Dataset(name, digest, "code", json.dumps({"tags": {"data": name}}))
        use = DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
        try:
            self.client.log_inputs(run.info.run_id, [use])
        except MlflowException:
            # Two runs that are both the first to use a data set both try to create it.
            self.client.log_inputs(run.info.run_id, [use])

    def _send(self, run: Run, params: list[Param], curves: bulk.Curves) -> None:
        # One timestamp for the whole run makes a point that is sent twice the same point.
        metrics = [
            Metric(key, value, run.info.start_time, step)
            for key, (steps, values) in curves.items()
            for step, value in zip(steps, values, strict=True)
        ]
        size = MAX_METRICS_PER_BATCH - MAX_PARAMS_TAGS_PER_BATCH
        for first in range(0, len(metrics), size):
            some = metrics[first : first + size]
            self.client.log_batch(run.info.run_id, some, [] if first else params, synchronous=True)

    def _upload(self, run_id: str, folder: Path) -> None:
        names = folders.contents(folder)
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


def _lacks_files(stored: dict[str, int | None], folder: Path) -> bool:
    sizes = {n: (folder / n).stat().st_size for n in folders.contents(folder) if "/" not in n}
    return not sizes.items() <= stored.items()
