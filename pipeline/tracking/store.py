"""`Store`: an open MLflow store, in which runs and experiments are found and written."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import requests
from filelock import BaseFileLock, FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Experiment, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy.exc import SQLAlchemyError

from pipeline.errors import PocketlineError
from pipeline.tracking import database
from pipeline.tracking.address import Address
from pipeline.tracking.direct_insert import DirectInsert, MetricPoints

RUNS_PER_PAGE = 1000
POINTS_PER_BATCH = 800
"""MLflow takes 1,000 things in a batch, of which up to 100 may be params, and 100 tags."""
POINTS_OF_ONE_METRIC = 250
"""Azure's limit for a batch."""

Item = TypeVar("Item")


class NoRuns(PocketlineError):
    """The store has not been made yet."""


class Store:
    """MLflow's `client`, with the locks, limits and retries that sharing a store needs."""

    def __init__(self, address: Address, create: bool = True) -> None:
        self.address = address
        self._experiment_ids: dict[str, str] = {}
        try:
            self.client = self._open(create)
        except (MlflowException, SQLAlchemyError, ImportError, ValueError) as error:
            raise PocketlineError(
                f"Cannot open {address}: {error}. Check MLFLOW_TRACKING_URI, and that its server "
                "or database is running and its driver or plugin installed."
            ) from error
        self._direct = DirectInsert.open(address.database) if address.database else None

    def _open(self, create: bool) -> MlflowClient:
        address = self.address
        if not self._is_listening():
            raise ValueError("nothing answers there")
        exists = address.is_server or database.holds_a_store(address)
        if not exists and not create:
            raise NoRuns(f"There are no runs yet in {address}. Run `pocketline` first.")
        with self.lock_store():
            if address.database:
                database.prepare(address, address.database)
            return MlflowClient(address.uri)

    def _is_listening(self) -> bool:
        """Return False if a server takes no connection, which MLflow would retry for minutes."""
        if not self.address.site:
            return True
        try:
            requests.head(f"{self.address.site}/health", timeout=5)
        except requests.RequestException as error:
            # Its subclasses, for timeouts, proxies and certificates, are left to MLflow.
            return type(error) is not requests.ConnectionError
        return True

    def answers(self) -> bool:
        """Return whether the store can still be asked anything."""
        try:
            if not self._is_listening():
                return False
            self.client.search_experiments(max_results=1)
        except Exception:
            return False
        return True

    @contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        """Turn a server's refusal within the block into a message with a remedy."""
        try:
            yield
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED" and "error code 403" not in error.message:
                raise
            raise PocketlineError(
                "the server refused (HTTP 403). The experiment may be someone else's: name one of "
                "your own with tracking.experiment=NAME, or check your credentials."
            ) from error

    # Locks between processes. The system frees a lock when its holder dies.

    def lock_store(self) -> BaseFileLock:
        """Return the lock for making or changing the database, or an experiment."""
        return self._lock("store")

    def lock_run(self, fingerprint: str) -> BaseFileLock:
        """Return the lock for writing a run. Runs share 256 locks, so that files do not pile up."""
        return self._lock(fingerprint[:2])

    def _lock(self, name: str) -> BaseFileLock:
        folder = self.address.folder / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / name)

    # Experiments

    def experiments(self) -> list[Experiment]:
        """Return all the experiments that are not deleted."""
        return list(_all_pages(self.client.search_experiments))

    def find_experiment(self, name: str) -> str | None:
        """Return the id of the experiment of this name, if there is one."""
        if name not in self._experiment_ids:
            found = self.client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "active":
                self._experiment_ids[name] = found.experiment_id
        return self._experiment_ids.get(name)

    def experiment(self, name: str) -> str:
        """Return the id of the experiment of this name, which is made if need be."""
        experiment_id = self.find_experiment(name)
        if experiment_id:
            return experiment_id
        with self.lock_store():
            existing = self.client.get_experiment_by_name(name)
            if existing and existing.lifecycle_stage == "active":
                return existing.experiment_id
            if existing:
                self._free_name(existing)
            return self._create_experiment(name)

    def _free_name(self, deleted: Experiment) -> None:
        """Rename a deleted experiment, which would keep its name. It stays in the bin."""
        new_name = f"{deleted.name} (deleted {time.time_ns()})"
        self.client.restore_experiment(deleted.experiment_id)
        self.client.rename_experiment(deleted.experiment_id, new_name)
        self.client.delete_experiment(deleted.experiment_id)

    def _create_experiment(self, name: str) -> str:
        tags = {"mlflow.experimentKind": "custom_model_development"}
        if self.address.database:
            tags[database.ARTIFACTS_BESIDE_STORE] = "true"
        location = None if self.address.is_server else self.address.artifacts.as_uri()
        try:
            return self.client.create_experiment(name, location, tags)
        except MlflowException as error:
            made_by_another_machine = self.find_experiment(name)
            if made_by_another_machine:
                return made_by_another_machine
            # MLflow drops the HTTP status of a gateway's refusal, so a 403 cannot be told.
            raise PocketlineError(
                f"it would not make the experiment {name!r} ({error.message[:200]}). Name one "
                "of your own with tracking.experiment=NAME; Databricks wants /Users/YOU/NAME."
            ) from error

    # Finding runs

    def search(self, experiment_ids: list[str], condition: str) -> Iterator[Run]:
        """Yield the runs that match one of MLflow's filters, the newest first."""
        search = partial(
            self.client.search_runs, experiment_ids, condition, max_results=RUNS_PER_PAGE
        )
        return _all_pages(search)

    def runs_tagged(self, experiment: str, key: str, digest: str) -> list[Run]:
        """Return the experiment's runs whose tag `key` is this digest, the newest first."""
        if self._direct and not self._direct.has_tag(key, digest):
            return []
        experiment_id = self.find_experiment(experiment)
        if experiment_id is None:
            return []
        return list(self.search([experiment_id], f"tags.{key} = '{digest}'"))

    def finished_run(self, experiment: str, fingerprint: str) -> Run | None:
        """Return the experiment's newest finished run with this fingerprint."""
        runs = self.runs_tagged(experiment, "fingerprint", fingerprint)
        return next((run for run in runs if run.info.status == "FINISHED"), None)

    def local_artifacts(self, run: Run) -> Path | None:
        """Return the folder of a run's artifacts, if it is on this machine."""
        uri = run.info.artifact_uri
        if self.address.is_server or not uri.startswith("file:"):
            return None
        return Path(local_file_uri_to_path(uri))

    # Writing runs

    def send(
        self,
        run: Run,
        *,
        params: dict[str, str],
        curves: dict[str, MetricPoints],
        tags: dict[str, str],
    ) -> None:
        """Add params, metrics and tags to a run. Sending them again changes nothing."""
        if self._direct:
            # MLflow has its own ways with NaN and infinity, so such curves are left to it.
            finite = {key: curve for key, curve in curves.items() if curve.is_finite}
            self._direct.insert_params(run.info, params)
            self._direct.insert_metrics(run.info, finite)
            params = {}
            curves = {key: curve for key, curve in curves.items() if key not in finite}
        if not (params or curves or tags):
            return
        # With one timestamp for the whole run, a point that is sent twice is the same point.
        first_batch, *other_batches = _batches(curves, timestamp=run.info.start_time)
        self.client.log_batch(
            run.info.run_id,
            metrics=first_batch,
            params=[Param(key, value) for key, value in params.items()],
            tags=[RunTag(key, value) for key, value in tags.items()],
            synchronous=True,
        )
        for batch in other_batches:
            self.client.log_batch(run.info.run_id, metrics=batch, synchronous=True)

    def finish(self, run: Run, *, data: str, data_digest: str, end_time: int) -> None:
        """Name the data set that a run was trained on, and mark the run FINISHED."""
        dataset = Dataset(data, data_digest, "code", json.dumps({"tags": {"data": data}}))
        trained_on = DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
        if self._direct:
            self._direct.finish_run(run.info, trained_on, end_time)
            return
        try:
            self.client.log_inputs(run.info.run_id, [trained_on])
        except MlflowException:
            # Two runs that are both the first to use a data set both try to create it.
            self.client.log_inputs(run.info.run_id, [trained_on])
        self.client.set_terminated(run.info.run_id, end_time=end_time)


def _all_pages(search: Callable[..., PagedList[Item]]) -> Iterator[Item]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def _batches(curves: dict[str, MetricPoints], timestamp: int) -> list[list[Metric]]:
    """Split the curves' points into batches that any server takes. There is at least one."""
    batches: list[list[Metric]] = []
    longest = max((len(curve.steps) for curve in curves.values()), default=1)
    for first in range(0, longest, POINTS_OF_ONE_METRIC):
        stretch = slice(first, first + POINTS_OF_ONE_METRIC)
        batches.append([])
        for key, curve in curves.items():
            points = zip(curve.steps[stretch], curve.values[stretch], strict=True)
            metrics = [Metric(key, value, timestamp, step) for step, value in points]
            if len(batches[-1]) + len(metrics) > POINTS_PER_BATCH:
                batches.append([])
            batches[-1] += metrics
    return batches
