"""The direct SQLite insert: a run's rows are written straight into the tables of MLflow's store.

MLflow makes several Python objects for each point of a curve, and its other calls each take some
milliseconds. `pair=all` logs 90 runs, and needs this much more CPU time without each part:

    insert_metrics   180%
    finish_run        10%
    has_tag            8%
    insert_params      7%

`Store` uses them only where the tables are exactly as expected, and otherwise makes MLflow's own
calls. A test checks that both ways leave the same rows.
"""

import math
import sqlite3
import uuid
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

from mlflow.entities import DatasetInput, RunInfo

from pipeline.tracking.database import BUSY_TIMEOUT, column_names

_METRIC_COLUMNS = "key timestamp run_uuid step value is_nan"
_EXPECTED_COLUMNS = {
    "metrics": _METRIC_COLUMNS,
    "latest_metrics": _METRIC_COLUMNS,
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source "
    "dataset_schema dataset_profile",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time "
    "end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
}
_POINTS_PER_STATEMENT = 2000
_LONGEST_PARAM = 6000
"""MLflow cuts a longer one."""

_FINISH_RUN = (
    "INSERT OR IGNORE INTO datasets "
    "(dataset_uuid, experiment_id, name, digest, dataset_source_type, dataset_source) "
    "VALUES (:dataset, :experiment, :name, :digest, :source_type, :source)",
    "INSERT OR IGNORE INTO inputs "
    "(input_uuid, source_type, source_id, destination_type, destination_id) "
    "SELECT :input, 'DATASET', dataset_uuid, 'RUN', :run FROM datasets "
    "WHERE (experiment_id, name, digest) = (:experiment, :name, :digest)",
    "INSERT INTO input_tags (input_uuid, name, value) "
    "SELECT input_uuid, :tag_key, :tag_value FROM inputs WHERE input_uuid = :input",
    "UPDATE runs SET status = 'FINISHED', end_time = :end_time WHERE run_uuid = :run",
)


@dataclass(frozen=True)
class MetricPoints:
    """The points of one metric. A single figure is a curve of one point."""

    steps: list[int]
    values: list[float]

    @property
    def is_finite(self) -> bool:
        return math.isfinite(sum(self.values))


class DirectInsert:
    """Rows that are there already are left alone, so a run that was interrupted can be resumed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    def open(cls, file: Path) -> "DirectInsert | None":
        """Connect to a store's file. Return None unless its tables are as expected."""
        connection = sqlite3.connect(file, timeout=BUSY_TIMEOUT, check_same_thread=False)
        for table, expected in _EXPECTED_COLUMNS.items():
            if column_names(connection, table) != set(expected.split()):
                connection.close()
                return None
        return cls(connection)

    def insert_metrics(self, run: RunInfo, curves: dict[str, MetricPoints]) -> None:
        """Do what `log_batch` does with finite metrics, at the run's start time."""
        with self._connection:
            for key, curve in curves.items():
                shared = [key, run.start_time, run.run_id]
                points = list(zip(curve.steps, curve.values, strict=True))
                for first in range(0, len(points), _POINTS_PER_STATEMENT):
                    batch = points[first : first + _POINTS_PER_STATEMENT]
                    statement = _points_statement("INSERT OR IGNORE INTO metrics", len(batch))
                    self._connection.execute(statement, [*shared, *chain.from_iterable(batch)])
                statement = _points_statement("INSERT OR REPLACE INTO latest_metrics", 1)
                self._connection.execute(statement, [*shared, *points[-1]])

    def insert_params(self, run: RunInfo, params: dict[str, str]) -> None:
        """Do what `log_batch` does with params."""
        rows = [(key, value[:_LONGEST_PARAM], run.run_id) for key, value in params.items()]
        with self._connection:
            self._connection.executemany(
                "INSERT OR IGNORE INTO params (key, value, run_uuid) VALUES (?, ?, ?)", rows
            )

    def finish_run(self, run: RunInfo, trained_on: DatasetInput, end_time: int) -> None:
        """Do what `log_inputs` and then `set_terminated` do."""
        (tag,) = trained_on.tags
        values = trained_on.dataset.to_dictionary() | {
            "experiment": int(run.experiment_id),
            "run": run.run_id,
            "dataset": uuid.uuid4().hex,
            "input": uuid.uuid4().hex,
            "end_time": end_time,
            "tag_key": tag.key,
            "tag_value": tag.value,
        }
        with self._connection:
            for statement in _FINISH_RUN:
                self._connection.execute(statement, values)

    def has_tag(self, key: str, value: str) -> bool:
        """Return whether any run has this tag. If none has, there is no need to search."""
        query = "SELECT 1 FROM tags WHERE key = ? AND value = ? LIMIT 1"
        return bool(self._connection.execute(query, (key, value)).fetchall())


@lru_cache(maxsize=16)
def _points_statement(insert_into: str, point_count: int) -> str:
    """Return SQL that takes a key, a timestamp, a run's id, and then each step and its value."""
    placeholders = ", ".join(["(?, ?)"] * point_count)
    return (
        f"{insert_into} (key, timestamp, run_uuid, step, value, is_nan) "
        f"SELECT ?, ?, ?, column1, column2, 0 FROM (VALUES {placeholders})"
    )
