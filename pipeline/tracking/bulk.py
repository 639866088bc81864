"""Metric history written straight into a SQLite store, far faster than `log_batch` writes it.

It goes through MLflow's own definition of the table. Each curve's last point is left to
`log_batch`, so that MLflow itself keeps the latest values.
"""

import sqlite3
from contextlib import closing
from functools import lru_cache
from itertools import chain
from pathlib import Path

from mlflow.store.tracking.dbmodels.models import SqlMetric

Curves = dict[str, tuple[list[int], list[float]]]

_POINTS_A_STATEMENT = 2000
_SOURCES = {
    SqlMetric.key: "?",
    SqlMetric.timestamp: "?",
    SqlMetric.run_uuid: "?",
    SqlMetric.step: "column1",
    SqlMetric.value: "column2",
    SqlMetric.is_nan: "0",
}


def insert_history(database: Path, run_id: str, timestamp: int, curves: Curves) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for key, (steps, values) in curves.items():
            points = list(zip(steps, values, strict=True))
            for first in range(0, len(points), _POINTS_A_STATEMENT):
                some = points[first : first + _POINTS_A_STATEMENT]
                connection.execute(_statement(len(some)), [key, timestamp, run_id, *chain(*some)])


@lru_cache(maxsize=16)
def _statement(points: int) -> str:
    """OR IGNORE, because a run that is taken up again already has some of its points."""
    columns = [column.name for column in _SOURCES]
    return (
        f"INSERT OR IGNORE INTO {SqlMetric.__tablename__} ({', '.join(columns)}) "
        f"SELECT {', '.join(_SOURCES.values())} "
        f"FROM (VALUES {', '.join(['(?, ?)'] * points)})"
    )
