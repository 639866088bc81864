"""Care of a database that MLflow does not take: leaving it unmigrated, creating it, moving it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.store.db.utils import _get_latest_schema_revision
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.version import VERSION
from sqlalchemy import NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from pipeline.errors import PocketlineError
from pipeline.tracking.address import Address, sqlite_uri

OURS = "pocketline.artifacts_beside_store"
"""The tag of an experiment whose artifacts move with the database."""

_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def prepare(address: Address, database: Path) -> None:
    """Leave the store ready to open. The caller holds its lock."""
    # MLflow keeps connections for the life of the process, even to a file that has been deleted.
    if engine := SqlAlchemyStore._engine_map.get(address.uri):
        engine.dispose()
    if not database.exists():
        return _create(address, database)
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        if (address.folder / "artifacts").is_dir():
            _follow_move(connection, address.artifacts)


def _create(address: Address, database: Path) -> None:
    """Under another name, since a store whose creation was killed can never be opened."""
    draft = database.with_name(f"{database.name}.new")
    for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
        leftover.unlink(missing_ok=True)
    engine = SqlAlchemyStore._get_or_create_engine(sqlite_uri(draft))
    engine.dispose()
    # Nothing is lost if a draft is, so its hundreds of migrations need not wait for the disk.
    event.listen(engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = OFF"))
    SqlAlchemyStore(sqlite_uri(draft), address.artifacts)
    engine.dispose()
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(database)


def holds_a_store(address: Address) -> bool:
    """Raises for another MLflow's, which merely opening would migrate out of its owner's reach."""
    if address.is_absent:
        return False
    engine = create_engine(
        address.uri, poolclass=NullPool, connect_args={"timeout": 60} if address.database else {}
    )
    with engine.connect() as connection:
        try:
            tables = inspect(connection).get_table_names()
            if not address.database and not {"alembic_version", "experiments", "runs"} & {*tables}:
                return False
            found = connection.scalar(text("SELECT version_num FROM alembic_version"))
        except DatabaseError as error:
            raise PocketlineError(
                f"{address} cannot be read as an MLflow store ({error.orig}). Restore it from a "
                "backup, or move it away and run the same command to refill a new one."
            ) from error
    if found != _get_latest_schema_revision():
        raise PocketlineError(
            f"{address} was written by another version of MLflow than {VERSION}, and is left as it "
            "is. If it has a server, put the server's URL in MLFLOW_TRACKING_URI. If it is older "
            f"and yours alone, back it up and run: mlflow db upgrade '{address.uri}'"
        )
    return True


def _follow_move(connection: sqlite3.Connection, here: str) -> None:
    """MLflow stores absolute paths, and has no call that changes them."""
    elsewhere = connection.execute(
        "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags "
        "USING (experiment_id) WHERE key = ? AND artifact_location != ?",
        (OURS, here),
    )
    for (old,) in elsewhere.fetchall():
        for table, columns in _LOCATIONS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": here},
                )
