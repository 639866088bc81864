"""Opening an MLflow store, finding things in it, and sending them."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from filelock import BaseFileLock, FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Experiment, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy.exc import SQLAlchemyError

from pipeline.errors import PocketlineError
from pipeline.storage import folders
from pipeline.tracking import database, views
from pipeline.tracking.address import Address
from pipeline.tracking.shortcuts import Curves, Shortcuts

PAGE = 1000
BATCH = 800
"""MLflow takes 1,000 things in a batch, of which up to 100 may be params, and 100 tags."""
BATCH_OF_ONE_METRIC = 250
"""Azure's limit."""


class NoRuns(PocketlineError):
    """The store has not been made yet."""


class Store:
    def __init__(self, address: Address, create: bool = True) -> None:
        self.address = address
        self._ids: dict[str, str] = {}
        try:
            if not self._is_listening():
                raise ValueError("nothing answers there")
            if not (address.is_server or database.holds_a_store(address) or create):
                raise NoRuns(f"There are no runs yet in {address}. Run `pocketline` first.")
            with self.lock("store"):
                if address.database:
                    database.prepare(address, address.database)
                self.client = MlflowClient(address.uri)
        except (MlflowException, SQLAlchemyError, ImportError, ValueError) as error:
            raise PocketlineError(
                f"Cannot open {address}: {error}. Check MLFLOW_TRACKING_URI, and that its server "
                "or database is running and its driver or plugin installed."
            ) from error
        self._shortcuts = Shortcuts.of(address.database) if address.database else None

    def answers(self) -> bool:
        with suppress(Exception):
            return (
                self._is_listening() and self.client.search_experiments(max_results=1) is not None
            )
        return False

    def _is_listening(self) -> bool:
        """MLflow's retries outlast a rate limit, and so would knock at a shut door for minutes."""
        try:
            if self.address.site:
                requests.head(f"{self.address.site}/health", timeout=5)
        except requests.RequestException as error:
            return type(error) is not requests.ConnectionError
        return True

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED" and "error code 403" not in error.message:
                raise
            raise PocketlineError(
                "the server refused (HTTP 403). The experiment may be someone else's: name one of "
                "your own with tracking.experiment=NAME, or check your credentials."
            ) from error

    def lock(self, name: str) -> BaseFileLock:
        """The system frees it when its holder dies, so whoever gets it knows that none is alive."""
        (self.address.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.address.folder / "locks" / name)

    def find_experiment(self, name: str) -> str | None:
        if name not in self._ids:
            found = self.client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "active":
                self._ids[name] = found.experiment_id
        return self._ids.get(name)

    def experiment(self, name: str) -> str:
        """The experiment of this name, made if need be."""
        if found := self.find_experiment(name):
            return found
        with self.lock("store"):
            old = self.client.get_experiment_by_name(name)
            if old and old.lifecycle_stage == "active":
                return old.experiment_id
            if old:
                # A deleted experiment keeps its name. It stays in the bin, under another.
                self.client.restore_experiment(old.experiment_id)
                self.client.rename_experiment(
                    old.experiment_id, f"{name} (deleted {time.time_ns()})"
                )
                self.client.delete_experiment(old.experiment_id)
            tags = {"mlflow.experimentKind": "custom_model_development"}
            tags |= {database.OURS: "true"} if self.address.database else {}
            location = None if self.address.is_server else self.address.artifacts
            try:
                return self.client.create_experiment(name, location, tags)
            except MlflowException as error:
                if found := self.find_experiment(name):  # another machine was first
                    return found
                # MLflow drops the HTTP status of a gateway's refusal, so a 403 cannot be told.
                raise PocketlineError(
                    f"it would not make the experiment {name!r} ({error.message[:200]}). Name one "
                    "of your own with tracking.experiment=NAME; Databricks wants /Users/YOU/NAME."
                ) from error

    def experiments(self) -> list[Experiment]:
        found: list[Experiment] = []
        token = None
        while True:
            page = self.client.search_experiments(page_token=token)
            found += page
            if not (token := page.token):
                return found

    def tagged(self, experiment: str, key: str, digest: str) -> list[Run]:
        """The newest first."""
        if self._shortcuts and not self._shortcuts.has_tag(key, digest):
            return []
        found = self.find_experiment(experiment)
        return list(self.search([found], f"tags.{key} = '{digest}'")) if found else []

    def search(self, experiment_ids: list[str], condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs(
                experiment_ids, condition, max_results=PAGE, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def send(self, run: Run, params: dict[str, str], curves: Curves, tags: dict[str, str]) -> None:
        """One timestamp for the whole run makes a point that is sent twice the same point."""
        run_id, timestamp = run.info.run_id, run.info.start_time
        batches: list[list[Metric]] = [[]]
        if self._shortcuts:
            curves, params = self._shortcuts.log(run.info, params, curves), {}
        if not (curves or params or tags):
            return
        longest = max((len(steps) for steps, _ in curves.values()), default=0)
        for first in range(0, longest, BATCH_OF_ONE_METRIC):
            some = slice(first, first + BATCH_OF_ONE_METRIC)
            if first:
                batches.append([])
            for key, (steps, values) in curves.items():
                if len(batches[-1]) + len(steps[some]) > BATCH:
                    batches.append([])
                points = zip(values[some], steps[some], strict=True)
                batches[-1] += [Metric(key, value, timestamp, step) for value, step in points]
        rest = [Param(*item) for item in params.items()], [RunTag(*item) for item in tags.items()]
        for k, metrics in enumerate(batches):
            self.client.log_batch(run_id, metrics, *(() if k else rest), synchronous=True)

    def folder_of(self, artifacts: str) -> Path | None:
        """Where the artifacts at this URI lie, if that is on this machine."""
        is_here = artifacts.startswith("file:") and not self.address.is_server
        return Path(local_file_uri_to_path(artifacts)) if is_here else None

    def upload(self, run: Run, folder: Path, names: list[str]) -> None:
        """By name, as the folder may hold the user's files, or another process's drafts."""
        local = self.folder_of(run.info.artifact_uri)
        for name in names:
            if local:
                with (folder / name).open("rb") as file, folders.replacing(local / name) as copy:
                    shutil.copyfileobj(file, copy)
            else:
                under = name.rpartition("/")[0] or None
                self.client.log_artifact(run.info.run_id, str(folder / name), under)

    def finish(self, run: Run, data: str, digest: str, end_time: int) -> None:
        """Name the data set that it was trained on, and mark it FINISHED."""
        dataset = Dataset(data, digest, "code", json.dumps({"tags": {"data": data}}))
        use = DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
        if self._shortcuts:
            self._shortcuts.finish(run.info, use, end_time)
            return
        try:
            self.client.log_inputs(run.info.run_id, [use])
        except MlflowException:
            # Two runs that are both the first to use a data set both try to create it.
            self.client.log_inputs(run.info.run_id, [use])
        self.client.set_terminated(run.info.run_id, end_time=end_time)

    def save_view(self, view: views.View) -> str:
        """Returns its route in the UI. The oldest views make way."""
        experiment_id, (key, state) = self.experiment(view.experiment), view.tag
        self.client.set_experiment_tag(experiment_id, key, state)
        for _, old in views.newest_first(self.client.get_experiment(experiment_id).tags)[
            views.KEPT :
        ]:
            try:
                self.client.delete_experiment_tag(experiment_id, old)
            except MlflowException:  # a server before 3.2 cannot, so the view is emptied
                self.client.set_experiment_tag(experiment_id, old, "")
        return views.route(experiment_id, key)

    def last_route(self) -> str:
        """To the view of the last command, in whichever experiment."""
        experiments = self.experiments()
        saved = [
            (*view, e.experiment_id) for e in experiments for view in views.newest_first(e.tags)
        ]
        if saved:
            _, tag, experiment_id = max(saved)
            return views.route(experiment_id, tag)
        newest = max(
            experiments, key=lambda e: (e.name != "Default", e.creation_time or 0), default=None
        )
        return views.route(newest.experiment_id, None) if newest else "/"
