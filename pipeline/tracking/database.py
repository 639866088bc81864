"""Creating, upgrading and moving a store's database, before MLflow opens it.

MLflow cannot be left to do so: merely opening an older database would migrate it, after which its
owner's MLflow could not open it.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mlflow.version import VERSION
from sqlalchemy import NullPool, create_engine, inspect, text
from sqlalchemy.exc import DatabaseError

from pipeline.errors import PocketlineError
from pipeline.tracking import internals
from pipeline.tracking.address import Address

ARTIFACTS_BESIDE_STORE = "pocketline.artifacts_beside_store"
"""The tag of an experiment that Pocketline made, whose artifacts move with the database."""
BUSY_TIMEOUT = 60
"""The seconds for which SQLite waits for another writer."""

_COLUMNS_WITH_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def holds_a_store(address: Address) -> bool:
    """Return whether the database has MLflow's tables, without changing it.

    Refuse a store of another version of MLflow, unless it is ours to upgrade.
    """
    revision = _revision(address)
    if revision is None:
        return False
    if revision != internals.current_revision() and not _may_upgrade(address, revision):
        raise PocketlineError(
            f"{address} was written by another version of MLflow than {VERSION}, and is left as it "
            "is. Install that version; or, if it has a server, put the server's URL in "
            "MLFLOW_TRACKING_URI. If it is older and yours alone, you can back it up and run: "
            f"mlflow db upgrade '{address.uri}'"
        )
    return True


def prepare(address: Address, file: Path) -> None:
    """Leave a SQLite store ready to open. The caller holds its lock."""
    internals.disconnect(address.uri)
    revision = _revision(address)
    if revision is None:
        with _replacing(file) as draft:
            internals.create_store(draft, address.artifacts)
    elif revision != internals.current_revision() and holds_a_store(address):
        with _replacing(file.with_name(f"{file.name}.{revision}.backup")) as backup:
            _copy(file, backup)
        with _replacing(file) as draft:
            _copy(file, draft)
            internals.migrate(draft)
    if address.artifacts.is_dir():
        _follow_move(file, address.artifacts.as_uri())


def connect(file: Path) -> closing[sqlite3.Connection]:
    """Open a SQLite file for the length of a `with` block."""
    return closing(sqlite3.connect(file, timeout=BUSY_TIMEOUT))


def column_names(connection: sqlite3.Connection, table: str) -> set[str]:
    """Return the names of a table's columns; none, if there is no such table."""
    rows = connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    return {name for (name,) in rows}


def _revision(address: Address) -> str | None:
    """Return the revision of the store's schema, or None if there is no store yet."""
    if address.is_absent:
        return None
    options = {"timeout": BUSY_TIMEOUT} if address.database else {}
    engine = create_engine(address.uri, poolclass=NullPool, connect_args=options)
    with engine.connect() as connection:
        try:
            tables = inspect(connection).get_table_names()
            is_unused = {"alembic_version", "experiments", "runs"}.isdisjoint(tables)
            if is_unused and not address.database:
                return None
            return str(connection.scalar(text("SELECT version_num FROM alembic_version")))
        except DatabaseError as error:
            raise PocketlineError(
                f"{address} cannot be read as an MLflow store ({error.orig}). Restore it from a "
                "backup, or move it away and run the same command to refill a new one."
            ) from error


def _may_upgrade(address: Address, revision: str) -> bool:
    """Return whether it is the project's own file, made by Pocketline with an earlier MLflow."""
    if not (address.is_own and address.database and internals.is_known_revision(revision)):
        return False
    query = (
        "SELECT 1 FROM experiments "
        "WHERE experiment_id = 0 AND instr(artifact_location, '/artifacts/0') "
        "AND EXISTS (SELECT 1 FROM experiment_tags WHERE key = ?)"
    )
    with connect(address.database) as connection:
        try:
            return bool(connection.execute(query, [ARTIFACTS_BESIDE_STORE]).fetchall())
        except sqlite3.DatabaseError:
            return False


def _follow_move(file: Path, location: str) -> None:
    """Point our runs at the artifacts in `location`, in case the project's folder has moved.

    MLflow stores absolute paths, and has no call that changes them.
    """
    query = (
        "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags "
        "USING (experiment_id) WHERE key = ? AND artifact_location != ?"
    )
    with connect(file) as connection, connection:
        for (old,) in connection.execute(query, [ARTIFACTS_BESIDE_STORE, location]).fetchall():
            _replace_paths(connection, old, location)


def _replace_paths(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table, columns in _COLUMNS_WITH_PATHS.items():
        for column in column_names(connection, table).intersection(columns):
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"old": old, "new": new},
            )


def _copy(source: Path, target: Path) -> None:
    with connect(source) as old, connect(target) as new:
        old.backup(new)


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """Yield a draft that then replaces `file`. A store whose making was killed never opens."""
    draft = file.with_name(f"{file.name}.new")
    draft.unlink(missing_ok=True)
    draft.with_name(f"{draft.name}-journal").unlink(missing_ok=True)
    yield draft
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)
