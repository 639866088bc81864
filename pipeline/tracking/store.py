"""Opening an MLflow store, and finding things in it."""

import time
from collections.abc import Iterator

from filelock import BaseFileLock, FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from pipeline.errors import PocketlineError
from pipeline.tracking import database
from pipeline.tracking.address import Address

PAGE = 1000


class NoRuns(PocketlineError):
    """The store has not been made yet."""


class Store:
    def __init__(self, address: Address, create: bool = True) -> None:
        self.address = address
        try:
            if not (address.is_server or database.holds_a_store(address) or create):
                raise NoRuns(f"There are no runs yet in {address}. Run `pocketline` first.")
            with self.lock("store"):
                if address.database:
                    database.prepare(address, address.database)
                self.client = MlflowClient(address.uri)
        except (MlflowException, SQLAlchemyError, ImportError, ValueError) as error:
            raise PocketlineError(
                f"Cannot open {address}: {error}. Check MLFLOW_TRACKING_URI, and that its "
                "database is running and its driver installed."
            ) from error

    def answers(self) -> bool:
        try:
            self.client.search_experiments(max_results=1)
        except Exception:
            return False
        return True

    def lock(self, name: str) -> BaseFileLock:
        """The system frees it when its holder dies, so whoever gets it knows that none is alive."""
        (self.address.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.address.folder / "locks" / name)

    def find_experiment(self, name: str) -> str | None:
        found = self.client.get_experiment_by_name(name)
        return found.experiment_id if found and found.lifecycle_stage == "active" else None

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
            except MlflowException:
                if found := self.find_experiment(name):  # another machine was first
                    return found
                raise

    def with_fingerprint(self, experiment_id: str, fingerprint: str) -> list[Run]:
        """The newest first."""
        return list(self.search([experiment_id], f"tags.fingerprint = '{fingerprint}'"))

    def search(self, experiment_ids: list[str], condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs(
                experiment_ids, condition, max_results=PAGE, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def experiments(self) -> dict[str, str]:
        """Each experiment's name, by its id."""
        names: dict[str, str] = {}
        token = None
        while True:
            page = self.client.search_experiments(page_token=token)
            names |= {experiment.experiment_id: experiment.name for experiment in page}
            if not (token := page.token):
                return names
