"""Reading runs back from the store."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mlflow.exceptions import MlflowException

from pipeline.errors import PocketlineError, suggest
from pipeline.results.run_result import RunResult, without_superseded
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address
from pipeline.tracking.store import Store


class Reader:
    def __init__(self, store: Store, scratch: Path) -> None:
        self.store, self._scratch = store, scratch

    def runs(self, experiment: str | None = None, condition: str = "") -> list[RunResult]:
        """Pocketline's finished runs, the last asked for first."""
        names = {each.experiment_id: each.name for each in self.store.experiments()}
        chosen = [key for key, name in names.items() if experiment in (None, name)]
        if not chosen:
            remedy = suggest(experiment, names.values())
            raise PocketlineError(f"There is no experiment called {experiment!r}. {remedy}")
        records = []
        for run in self.store.search(chosen, condition):
            info, data = run.info, run.data
            if info.status == "FINISHED" and "fingerprint" in data.tags and "E_out" in data.metrics:
                asked = data.tags.get("asked", "")
                when = int(asked) if asked.isdecimal() else info.start_time * 10**6
                local = self.store.folder_of(info.artifact_uri)
                record = RunResult(
                    name=info.run_name,
                    folder=local or self._scratch / info.run_id,
                    params=data.params,
                    metrics=data.metrics,
                    tags=data.tags,
                    run_id=info.run_id,
                    experiment=names[info.experiment_id],
                    asked=when,
                    download=None if local else partial(self._download, info.run_id),
                )
                records.append(record)
        return sorted(records, key=lambda record: -record.asked)

    def current(
        self, experiment: str | None, condition: str, last: bool = False, some: bool = True
    ) -> list[RunResult]:
        """Those that no newer code has repeated, whether or not the newer match too.

        With `last`, only those that the last command asked for.
        """
        records = without_superseded(self.runs(experiment))
        if last and records:
            newest = max(records, key=lambda record: record.asked)
            sweep = newest.tags.get("sweeps", "").rpartition(" ")[2]
            records = [record for record in records if sweep in record.tags.get("sweeps", "")]
        if condition:
            matching = {record.run_id for record in self.runs(experiment, condition)}
            records = [record for record in records if record.run_id in matching]
        if some and not records:
            raise PocketlineError("No finished run matches. Widen --filter or --experiment.")
        return records

    def named(self, run: str) -> list[RunResult]:
        """The run with this id, or those with this name."""
        # A name is compared here, never put into a query.
        condition = f"attributes.run_id = '{run}'" if re.fullmatch("[0-9a-f]{32}", run) else ""
        records = self.runs(condition=condition)
        if not (
            found := [
                record
                for record in records
                if run in (record.run_id, record.name, record.short_name)
            ]
        ):
            names = dict.fromkeys(record.short_name for record in records)
            raise PocketlineError(
                f"No finished run or folder is called {run!r}. {suggest(run, names)}"
            )
        return found

    def _download(self, run_id: str, name: str) -> None:
        """Fetch a run's file into a folder that lasts as long as the reader, if it has one."""
        folder = self._scratch / run_id
        folder.mkdir(exist_ok=True)
        with suppress(MlflowException, FileNotFoundError):
            self.store.client.download_artifacts(run_id, name, str(folder))


@contextmanager
def reading(workspace: Workspace) -> Iterator[Reader]:
    address = Address.of(workspace)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            yield Reader(Store(address, create=False), Path(scratch))
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise PocketlineError(
                "Cannot read that filter. Write it as in MLflow's search box, such as "
                "\"params.model = 'pocket' and metrics.E_out < 0.1\"."
            ) from error
        raise PocketlineError(
            f"Cannot read the runs in {address}: {error.message[:600]}"
        ) from error
