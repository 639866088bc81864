"""Every use of MLflow's private names. Look here first when a new MLflow breaks something."""

from pathlib import Path

from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.store.db import utils
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import NullPool, create_engine, event

from pipeline.tracking.address import sqlite_uri


def current_revision() -> str:
    """Return the revision of the schema that this MLflow writes."""
    return utils._get_latest_schema_revision()


def is_known_revision(revision: str) -> bool:
    """Return whether this MLflow can migrate a store from that revision."""
    scripts = ScriptDirectory.from_config(utils._get_alembic_config("sqlite://"))
    return revision in {script.revision for script in scripts.walk_revisions()}


def create_store(draft: Path, artifacts: Path) -> None:
    """Have MLflow make an empty store in a SQLite file."""
    engine = SqlAlchemyStore._get_or_create_engine(sqlite_uri(draft))
    engine.dispose()
    # It is a draft, so its hundreds of migrations need not wait for the disk.
    event.listen(engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous = OFF"))
    SqlAlchemyStore(sqlite_uri(draft), artifacts.as_uri())
    engine.dispose()


def migrate(file: Path) -> None:
    """Bring a SQLite store to the current revision, as `mlflow db upgrade` does."""
    utils._upgrade_db(create_engine(sqlite_uri(file), poolclass=NullPool))


def disconnect(uri: str) -> None:
    """Close MLflow's connections to a store. It would keep them even to a file that is gone."""
    engine = SqlAlchemyStore._engine_map.get(uri)
    if engine:
        engine.dispose()


def erase_run(client: MlflowClient, run_id: str) -> None:
    """Remove a deleted run's rows. `mlflow gc` would remove other programs' runs as well."""
    client._tracking_client.store._hard_delete_run(run_id)
