"""Emptying MLflow's bin of Pocketline's runs, and giving the database's free space back."""

import shutil
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import PocketlineError
from pipeline.tracking import database, internals
from pipeline.tracking.store import Store

_DELETED_RUNS = """
WITH ours AS (
    SELECT run_uuid, value AS fingerprint, lifecycle_stage, deleted_time
    FROM runs JOIN tags USING (run_uuid) WHERE key = 'fingerprint'
)
SELECT run_uuid, fingerprint, coalesce(deleted_time, 0),
    fingerprint IN (SELECT fingerprint FROM ours WHERE lifecycle_stage = 'active')
FROM ours
WHERE lifecycle_stage = 'deleted' AND NOT EXISTS (
    SELECT 1 FROM model_versions WHERE run_id = ours.run_uuid OR instr(source, ours.run_uuid)
)
ORDER BY deleted_time
"""


@dataclass(frozen=True, kw_only=True)
class DeletedRun:
    """A run in MLflow's bin."""

    run_id: str
    fingerprint: str
    deleted_at: float
    """In seconds, as `time.time` gives them."""
    has_active_copy: bool
    """Whether a run that is not deleted, in any experiment, has its fingerprint."""
    artifacts: Path


def deleted_runs(store: Store, file: Path) -> list[DeletedRun]:
    """Return Pocketline's deleted runs, except any that a registered model comes from."""
    with database.connect(file) as connection:
        rows = connection.execute(_DELETED_RUNS).fetchall()
    return [
        DeletedRun(
            run_id=run_id,
            fingerprint=fingerprint,
            deleted_at=milliseconds / 1000,
            has_active_copy=bool(has_active_copy),
            artifacts=store.address.artifacts / run_id,
        )
        for run_id, fingerprint, milliseconds, has_active_copy in rows
    ]


def purge(store: Store, run: DeletedRun) -> bool:
    """Remove a run for good, unless it has been restored since. Return whether it was removed."""
    with store.lock_run(run.fingerprint):
        if store.client.get_run(run.run_id).info.lifecycle_stage != "deleted":
            return False
        shutil.rmtree(run.artifacts, ignore_errors=True)
        internals.erase_run(store.client, run.run_id)  # last, so an interrupted purge is resumed
    return True


def shrink(store: Store, file: Path) -> None:
    """Give the free pages of the store's SQLite file back to the system."""
    try:
        with store.lock_store(), database.connect(file) as connection:
            connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise PocketlineError(
            f"{file} could not be shrunk ({error}), and has lost nothing. That takes as much free "
            "disk as its size, and no other program may be writing to it. Then try again."
        ) from error
