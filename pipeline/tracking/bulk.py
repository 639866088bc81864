"""Metric history written straight into a SQLite store, far faster than `log_batch` writes it.

It goes through MLflow's own definition of the table. Each curve's last point is left to
`log_batch`, so that MLflow itself keeps the latest values.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import repeat
from pathlib import Path

from mlflow.store.tracking.dbmodels.models import SqlMetric
from sqlalchemy import insert
from sqlalchemy.dialects import sqlite

Curves = dict[str, tuple[list[int], list[float]]]

_INSERT = str(
    insert(SqlMetric.__table__)
    .prefix_with("OR IGNORE")  # a run that is taken up again already has some of its points
    .compile(dialect=sqlite.dialect())
)


def insert_history(database: Path, run_id: str, timestamp: int, curves: Curves) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for key, (steps, values) in curves.items():
            fields: dict[str, Iterable[object]] = {
                "key": repeat(key),
                "value": values,
                "timestamp": repeat(timestamp),
                "run_uuid": repeat(run_id),
                "step": steps,
                "is_nan": repeat(0),
            }
            columns = (fields[column.name] for column in SqlMetric.__table__.columns)
            connection.executemany(_INSERT, zip(*columns, strict=False))
