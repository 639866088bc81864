"""Emptying MLflow's bin of Pocketline's runs, and giving the database's free space back."""

import shutil
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import PocketlineError
from pipeline.tracking import internals
from pipeline.tracking.store import Store


@dataclass(frozen=True)
class Deleted:
    run_id: str
    fingerprint: str
    when: float
    """Of its deletion, in seconds."""
    is_last: bool
    """No live run, in any experiment, has its fingerprint."""
    artifacts: Path


def deleted_runs(store: Store, file: Path) -> list[Deleted]:
    """Not those of other programs, nor any that a registered model comes from."""
    beside = store.address.folder / "artifacts"
    return [
        Deleted(run_id, fingerprint, when / 1000, bool(is_last), beside / run_id)
        for run_id, fingerprint, when, is_last in internals.deleted_runs(file)
    ]


def purge(store: Store, run: Deleted) -> bool:
    """Unless it has been restored since. Its row goes last, so an interrupted purge is resumed."""
    with store.lock(run.fingerprint[:2]):
        if store.client.get_run(run.run_id).info.lifecycle_stage != "deleted":
            return False
        shutil.rmtree(run.artifacts, ignore_errors=True)
        internals.erase(store.client, run.run_id)
    return True


def shrink(store: Store, file: Path) -> None:
    try:
        with store.lock("store"):
            internals.compact(file)
    except sqlite3.OperationalError as error:
        raise PocketlineError(
            f"{file} could not be shrunk ({error}), and has lost nothing. That takes as much free "
            "disk as its size, and no other program may be writing to it. Then try again."
        ) from error
