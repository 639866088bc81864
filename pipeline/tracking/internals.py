"""MLflow's private names, and changes to a SQLite store for which it has no call."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.store.db import utils
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import NullPool, create_engine, event

from pipeline.tracking.address import sqlite_uri

METRIC = ("key", "timestamp", "run_uuid", "step", "value", "is_nan")
_ORDER = 'run_uuid, "key", step, timestamp, value, is_nan'
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def revision() -> str:
    """Of the schema that this MLflow writes."""
    return utils._get_latest_schema_revision()


def is_earlier(found: str) -> bool:
    scripts = ScriptDirectory.from_config(utils._get_alembic_config("sqlite://"))
    return found in {script.revision for script in scripts.walk_revisions()}


def create(file: Path, artifacts: str) -> None:
    engine = SqlAlchemyStore._get_or_create_engine(sqlite_uri(file))
    engine.dispose()
    # It is a draft, so its hundreds of migrations need not wait for the disk.
    event.listen(engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = OFF"))
    SqlAlchemyStore(sqlite_uri(file), artifacts)
    engine.dispose()
    compact(file)


def compact(file: Path) -> None:
    """Give free pages back, and keep each point of a curve once, in the order in which it is read.

    MLflow keeps it four times: in `metrics`, its key and two indexes. One table sorted by run, key
    and step answers the same queries. The indexes stay, empty, for migrations that name them.
    """
    with connect(file) as connection:
        query = "SELECT sql FROM sqlite_master WHERE tbl_name = 'metrics' AND sql NOT NULL"
        table, *others = [sql for (sql,) in connection.execute(f"{query} ORDER BY type DESC")]
        ordered, keys = re.subn(r"PRIMARY KEY \(.*?\)", f"PRIMARY KEY ({_ORDER})", table)
        served = all(re.fullmatch(r"CREATE INDEX \w+ ON metrics \(run_uuid.*\)", s) for s in others)
        is_mlflows = served and keys == 1 and columns(connection, "metrics") == {*METRIC}
        if is_mlflows and "WITHOUT ROWID" not in table:
            statements = [
                "BEGIN IMMEDIATE",
                "ALTER TABLE metrics RENAME TO loose_metrics",
                f"{ordered} WITHOUT ROWID",
                f"INSERT INTO metrics SELECT * FROM loose_metrics ORDER BY {_ORDER}",
                "DROP TABLE loose_metrics",
                *(f"{index} WHERE 0" for index in others),
                "COMMIT",
            ]
            connection.executescript(";".join(statements))
        connection.execute("VACUUM")


def deleted_runs(file: Path) -> list[tuple[str, str, int, int]]:
    """Each one's id, fingerprint and time of deletion, and whether no live run is the same."""
    ours = "runs JOIN tags USING (run_uuid) WHERE key = 'fingerprint' AND lifecycle_stage ="
    with connect(file) as connection:
        return connection.execute(
            "SELECT run_uuid, value, coalesce(deleted_time, 0), "
            f"value NOT IN (SELECT value FROM {ours} 'active') FROM {ours} 'deleted' "
            "AND NOT EXISTS (SELECT 1 FROM model_versions "
            "WHERE run_id = runs.run_uuid OR instr(source, runs.run_uuid)) "
            "ORDER BY deleted_time"
        ).fetchall()


def erase(client: MlflowClient, run_id: str) -> None:
    """As `mlflow gc` does, which cannot be told to leave other programs' deletions alone."""
    client._tracking_client.store._hard_delete_run(run_id)


def migrate(file: Path) -> None:
    utils._upgrade_db(create_engine(sqlite_uri(file), poolclass=NullPool))


def disconnect(uri: str) -> None:
    """MLflow keeps connections for the life of the process, even to a file that is gone."""
    if engine := SqlAlchemyStore._engine_map.get(uri):
        engine.dispose()


def image_names(key: str, step: int, timestamp: int) -> list[str]:
    """Where the UI's image charts find a picture, and the small one that they show first."""
    stem = f"images/{key}+step+{step}+timestamp+{timestamp}+pocketline"
    return [f"{stem}.png", f"{stem}+compressed.webp"]


def connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=60))


def follow_move(file: Path, tag: str, here: str) -> None:
    """MLflow stores absolute paths, and has no call that changes them."""
    with connect(file) as connection, connection:
        elsewhere = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags "
            "USING (experiment_id) WHERE key = ? AND artifact_location != ?",
            (tag, here),
        )
        for (old,) in elsewhere.fetchall():
            for table, located in _LOCATIONS.items():
                for column in columns(connection, table).intersection(located):
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": here},
                    )


def columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
