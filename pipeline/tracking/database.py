"""Care of a database that MLflow does not take: merely opening an older one would migrate it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mlflow.version import VERSION
from sqlalchemy import NullPool, create_engine, inspect, text
from sqlalchemy.exc import DatabaseError

from pipeline.errors import PocketlineError
from pipeline.tracking import internals
from pipeline.tracking.address import Address

OURS = "pocketline.artifacts_beside_store"
"""The tag of an experiment whose artifacts move with the database."""


def holds_a_store(address: Address) -> bool:
    """It changes nothing, and raises for a store of another MLflow that is not ours to upgrade."""
    found = _revision(address)
    if found not in (None, internals.revision()) and not _may_upgrade(address, found):
        raise PocketlineError(
            f"{address} was written by another version of MLflow than {VERSION}, and is left as it "
            "is. Install that version; or, if it has a server, put the server's URL in "
            "MLFLOW_TRACKING_URI. If it is older and yours alone, you can back it up and run: "
            f"mlflow db upgrade '{address.uri}'"
        )
    return found is not None


def prepare(address: Address, file: Path) -> None:
    """Leave a SQLite store ready to open. The caller holds its lock."""
    internals.disconnect(address.uri)
    found = _revision(address)
    if found is None:
        with _replacing(file) as draft:
            internals.create(draft, address.artifacts)
    elif found != internals.revision() and holds_a_store(address):
        with _replacing(file.with_name(f"{file.name}.{found}.backup")) as backup:
            _copy(file, backup)
        with _replacing(file) as draft:
            _copy(file, draft)
            internals.migrate(draft)
    if (address.folder / "artifacts").is_dir():
        internals.follow_move(file, OURS, address.artifacts)


def _revision(address: Address) -> str | None:
    if address.is_absent:
        return None
    waiting = {"timeout": 60} if address.database else {}
    with create_engine(
        address.uri, poolclass=NullPool, connect_args=waiting
    ).connect() as connection:
        try:
            tables = inspect(connection).get_table_names()
            if not address.database and not {"alembic_version", "experiments", "runs"} & {*tables}:
                return None
            return str(connection.scalar(text("SELECT version_num FROM alembic_version")))
        except DatabaseError as error:
            raise PocketlineError(
                f"{address} cannot be read as an MLflow store ({error.orig}). Restore it from a "
                "backup, or move it away and run the same command to refill a new one."
            ) from error


def _may_upgrade(address: Address, found: str | None) -> bool:
    """Only the project's own file, and only if Pocketline made it and not another program."""
    if not (address.is_own and address.database and internals.is_earlier(str(found))):
        return False
    with internals.connect(address.database) as connection, suppress(sqlite3.DatabaseError):
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        made_here = any("/artifacts/0" in row[0] for row in connection.execute(query))
        tagged = connection.execute("SELECT 1 FROM experiment_tags WHERE key = ?", [OURS])
        return made_here and bool(tagged.fetchall())
    return False


def _copy(source: Path, target: Path) -> None:
    with internals.connect(source) as old, internals.connect(target) as new:
        old.backup(new)


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """Under another name, since a store whose making was killed can never be opened."""
    draft = file.with_name(f"{file.name}.new")
    for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
        leftover.unlink(missing_ok=True)
    yield draft
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)
