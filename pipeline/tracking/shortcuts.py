"""Reads and writes straight in a SQLite store's tables, in a tenth of the time of MLflow's calls.

They are taken only where the tables are as expected, and leave the rows that MLflow would.
"""

import math
import sqlite3
import uuid
from functools import lru_cache
from itertools import chain
from pathlib import Path

from mlflow.entities import DatasetInput, RunInfo

from pipeline.tracking.internals import METRIC, columns

Curves = dict[str, tuple[list[int], list[float]]]
"""Each metric's steps and values."""

_EXPECTED = {
    "metrics": " ".join(METRIC),
    "latest_metrics": " ".join(METRIC),
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source "
    "dataset_schema dataset_profile",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time "
    "end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
}
_POINTS_A_STATEMENT = 2000
_LONGEST_PARAM = 6000
"""MLflow cuts a longer one."""


class Shortcuts:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    def of(cls, file: Path) -> "Shortcuts | None":
        """None, unless the tables are as expected."""
        connection = sqlite3.connect(file, timeout=60, check_same_thread=False)
        expected = all(columns(connection, t) == {*c.split()} for t, c in _EXPECTED.items())
        return cls(connection) if expected else None

    def has_tag(self, key: str, value: str) -> bool:
        query = "SELECT 1 FROM tags WHERE key = ? AND value = ? LIMIT 1"
        return bool(self._connection.execute(query, (key, value)).fetchall())

    def log(self, run: RunInfo, params: dict[str, str], curves: Curves) -> Curves:
        """Returns the curves that are left to MLflow, which has its own ways with NaN and infinity.

        A run that is taken up again already has its params, and some of its points.
        """
        left = {key: curve for key, curve in curves.items() if not math.isfinite(sum(curve[1]))}
        with self._connection as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO params (key, value, run_uuid) VALUES (?, ?, ?)",
                [(key, value[:_LONGEST_PARAM], run.run_id) for key, value in params.items()],
            )
            for key, (steps, values) in [item for item in curves.items() if item[0] not in left]:
                metric = key, run.start_time, run.run_id
                points = list(zip(steps, values, strict=True))
                for first in range(0, len(points), _POINTS_A_STATEMENT):
                    some = points[first : first + _POINTS_A_STATEMENT]
                    statement = _statement("IGNORE INTO metrics", len(some))
                    connection.execute(statement, [*metric, *chain(*some)])
                latest = _statement("REPLACE INTO latest_metrics", 1)
                connection.execute(latest, [*metric, *points[-1]])
        return left

    def finish(self, run: RunInfo, use: DatasetInput, end_time: int) -> None:
        """`log_inputs`, and then `set_terminated`."""
        values = use.dataset.to_dictionary() | {
            "experiment": int(run.experiment_id),
            "run": run.run_id,
            "dataset": uuid.uuid4().hex,
            "input": uuid.uuid4().hex,
            "end": end_time,
            "key": use.tags[0].key,
            "value": use.tags[0].value,
        }
        with self._connection as connection:
            for statement in (
                "INSERT OR IGNORE INTO datasets (dataset_uuid, experiment_id, name, digest, "
                "dataset_source_type, dataset_source) "
                "VALUES (:dataset, :experiment, :name, :digest, :source_type, :source)",
                "INSERT OR IGNORE INTO inputs (input_uuid, source_type, source_id, "
                "destination_type, destination_id) SELECT :input, 'DATASET', dataset_uuid, 'RUN', "
                ":run FROM datasets WHERE (experiment_id, name, digest) = "
                "(:experiment, :name, :digest)",
                "INSERT INTO input_tags (input_uuid, name, value) "
                "SELECT input_uuid, :key, :value FROM inputs WHERE input_uuid = :input",
                "UPDATE runs SET status = 'FINISHED', end_time = :end WHERE run_uuid = :run",
            ):
                connection.execute(statement, values)


@lru_cache(maxsize=16)
def _statement(action: str, points: int) -> str:
    return (
        f"INSERT OR {action} ({', '.join(METRIC)}) SELECT ?, ?, ?, column1, column2, 0 "
        f"FROM (VALUES {', '.join(['(?, ?)'] * points)})"
    )
