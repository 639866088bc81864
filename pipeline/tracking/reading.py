"""Reading runs back from the store, for `report` and `predict`."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mlflow.exceptions import MlflowException

from pipeline import model, terminal
from pipeline.errors import PocketlineError, suggest
from pipeline.tracking.address import Address
from pipeline.tracking.store import Store
from pipeline.workspace import Workspace


@dataclass(frozen=True)
class Logged:
    run_id: str
    name: str
    experiment: str
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]


class Reader:
    def __init__(self, store: Store, scratch: str) -> None:
        self._store, self._scratch = store, scratch

    def runs(self, experiment: str | None = None, condition: str = "") -> Iterator[Logged]:
        """Pocketline's finished runs, the newest first."""
        names = self._store.experiments()
        chosen = [key for key, name in names.items() if experiment in (None, name)]
        if not chosen:
            remedy = suggest(experiment, names.values())
            raise PocketlineError(f"There is no experiment called {experiment!r}. {remedy}")
        for run in self._store.search(chosen, condition):
            info, data = run.info, run.data
            if info.status == "FINISHED" and "fingerprint" in data.tags:
                where = names[info.experiment_id]
                yield Logged(
                    info.run_id, info.run_name, where, data.params, data.metrics, data.tags
                )

    def artifact(self, run_id: str, name: str) -> Path | None:
        """A copy that lasts until the next artifact of this name is fetched."""
        try:
            return Path(self._store.client.download_artifacts(run_id, name, self._scratch))
        except (MlflowException, FileNotFoundError):
            return None


@contextmanager
def reading(workspace: Workspace) -> Iterator[Reader]:
    address = Address.of(workspace)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            yield Reader(Store.existing(address), scratch)
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise PocketlineError(
                "Cannot read that filter. Write it as in MLflow's search box, such as "
                "\"params.model = 'pocket' and metrics.E_out < 0.1\"."
            ) from None
        raise PocketlineError(f"Cannot read the runs in {address}: {error.message[:600]}") from None


def load_model(workspace: Workspace, run: str) -> model.Model:
    """The model of the run with this id, or of the newest run with this name."""
    with reading(workspace) as reader:
        # A name is compared here, never put into a query.
        condition = f"attributes.run_id = '{run}'" if re.fullmatch("[0-9a-f]{32}", run) else ""
        names = {}
        for found in reader.runs(condition=condition):
            if run in (found.run_id, found.name):
                break
            names[found.name] = True
        else:
            raise PocketlineError(
                f"No finished run or folder is called {run!r}. {suggest(run, names)}"
            )
        if not (file := reader.artifact(found.run_id, model.FILE)):
            raise PocketlineError(
                f"Run {run} has lost its model. Repeat it: {found.tags['command']}"
            )
        if run != found.run_id:
            terminal.aside(f"Using the newest run of that name: {found.tags['command']}")
        return model.Model.load(file)
