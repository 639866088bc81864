"""Reading runs back from the store, as `RunResult`s."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from pipeline.errors import PocketlineError, suggest
from pipeline.results.run_result import RunResult, without_superseded
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address
from pipeline.tracking.store import Store


class Reader:
    """Finds Pocketline's finished runs. A `condition` is a filter as in MLflow's search box."""

    def __init__(self, store: Store, downloads: Path) -> None:
        self.store = store
        self._downloads = downloads

    def runs(self, experiment: str | None = None, condition: str = "") -> list[RunResult]:
        """Return the runs of one experiment, or of all. The last asked for comes first."""
        names = {each.experiment_id: each.name for each in self.store.experiments()}
        chosen_ids = [key for key, name in names.items() if experiment in (None, name)]
        if not chosen_ids:
            remedy = suggest(experiment, names.values())
            raise PocketlineError(f"There is no experiment called {experiment!r}. {remedy}")
        results = [
            self._as_result(run, names[run.info.experiment_id])
            for run in self.store.search(chosen_ids, condition)
            if _is_ours_and_finished(run)
        ]
        return sorted(results, key=lambda result: -result.asked)

    def current(
        self, experiment: str | None, condition: str, last: bool = False, some: bool = True
    ) -> list[RunResult]:
        """Return the runs that no newer code has repeated, whether or not the newer match too.

        `last` keeps only those that the last command asked for. With `some`, none is an error.
        """
        results = without_superseded(self.runs(experiment))
        if last and results:
            last_sweep = results[0].tags.get("sweeps", "").rpartition(" ")[2]
            results = [result for result in results if last_sweep in result.tags.get("sweeps", "")]
        if condition:
            matching = {result.run_id for result in self.runs(experiment, condition)}
            results = [result for result in results if result.run_id in matching]
        if some and not results:
            raise PocketlineError("No finished run matches. Widen --filter or --experiment.")
        return results

    def named(self, run: str) -> list[RunResult]:
        """Return the run with this id, or those with this name."""
        # A name is compared here, never put into a query.
        is_id = re.fullmatch("[0-9a-f]{32}", run)
        results = self.runs(condition=f"attributes.run_id = '{run}'" if is_id else "")
        found = [each for each in results if run in (each.run_id, each.name, each.short_name)]
        if not found:
            names = dict.fromkeys(result.short_name for result in results)
            raise PocketlineError(
                f"No finished run or folder is called {run!r}. {suggest(run, names)}"
            )
        return found

    def _as_result(self, run: Run, experiment: str) -> RunResult:
        run_id = run.info.run_id
        asked = run.data.tags.get("asked", "")
        local_folder = self.store.local_artifacts(run)
        return RunResult(
            name=run.info.run_name,
            folder=local_folder or self._downloads / run_id,
            params=run.data.params,
            metrics=run.data.metrics,
            tags=run.data.tags,
            run_id=run_id,
            experiment=experiment,
            asked=int(asked) if asked.isdecimal() else run.info.start_time * 10**6,
            download=None if local_folder else partial(self._download, run_id),
        )

    def _download(self, run_id: str, name: str) -> None:
        """Fetch a run's file, if it has one of that name."""
        folder = self._downloads / run_id
        folder.mkdir(exist_ok=True)
        with suppress(MlflowException, FileNotFoundError):
            self.store.client.download_artifacts(run_id, name, str(folder))


@contextmanager
def reading(workspace: Workspace) -> Iterator[Reader]:
    """Yield a reader of the project's store. The files that it downloads last for the block."""
    address = Address.of(workspace)
    try:
        with tempfile.TemporaryDirectory() as downloads:
            yield Reader(Store(address, create=False), Path(downloads))
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise PocketlineError(
                "Cannot read that filter. Write it as in MLflow's search box, such as "
                "\"params.model = 'pocket' and metrics.E_out < 0.1\"."
            ) from error
        raise PocketlineError(
            f"Cannot read the runs in {address}: {error.message[:600]}"
        ) from error


def _is_ours_and_finished(run: Run) -> bool:
    is_ours = "fingerprint" in run.data.tags and "E_out" in run.data.metrics
    return is_ours and run.info.status == "FINISHED"
