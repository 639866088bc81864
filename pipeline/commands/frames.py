"""Runs and their curves as pandas frames."""

from collections.abc import Iterable

import pandas as pd

from pipeline.errors import PocketlineError
from pipeline.results.run_result import TRACE, RunResult
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading

_VALUES_OF_WORDS = {"true": True, "false": False, "none": None, "": None}
_TEXT_COLUMNS = ("run_id", "run", "experiment", "pair", "data_digest", "code_digest")


def load_runs(experiment: str | None = None, filter: str = "") -> pd.DataFrame:
    """Return a row for each finished run that no newer code has repeated, the last asked for first.

    The columns are its id, name and experiment, its params and metrics, and `tags.NAME` for the
    user's own tags. `filter` is written as in MLflow's search box.
    """
    with reading(Workspace.here()) as reader:
        runs = reader.current(experiment, filter, some=False)
    if not runs:
        return pd.DataFrame(columns=["run_id", "run", "experiment"])
    frame = pd.DataFrame([run.row for run in _without_forced_repeats(runs)])
    for column in frame.columns:
        if column not in _TEXT_COLUMNS and not column.startswith("tags."):
            frame[column] = _parsed(frame[column])
    return frame


def load_curves(runs: pd.DataFrame | Iterable[RunResult | str] | str) -> pd.DataFrame:
    """Return a row for each run and iteration, with a column for each curve.

    `runs` is a frame from `load_runs`, or run ids, or the results of `pipeline.run`.
    """
    if isinstance(runs, str):
        runs = [runs]
    elif isinstance(runs, pd.DataFrame):
        runs = runs["run_id"]
    wanted = list(runs)
    if not wanted:
        return pd.DataFrame(columns=["run_id", "iteration"])

    if all(isinstance(run, RunResult) for run in wanted):
        frames = [_curves(run, stored={}) for run in wanted]
    else:
        with reading(Workspace.here()) as reader:
            stored = {run.run_id: run for run in reader.runs()}
            frames = [_curves(run, stored) for run in wanted]
    return pd.concat(frames, ignore_index=True)


def _without_forced_repeats(runs: list[RunResult]) -> list[RunResult]:
    """Keep the newest of the runs in one experiment that have the same fingerprint."""
    newest = {(run.experiment, run.tags["fingerprint"]): run for run in reversed(runs)}
    return sorted(newest.values(), key=lambda run: -run.asked)


def _parsed(column: pd.Series) -> pd.Series:
    """Return a column as booleans or numbers if it holds those, as MLflow keeps params as text."""
    values = column.map(lambda value: _VALUES_OF_WORDS.get(value, value))
    if any(isinstance(value, bool) for value in values):
        return values
    if values.isna().all():
        return column
    try:
        return pd.to_numeric(values)
    except ValueError:
        return column


def _curves(run_or_id: RunResult | str, stored: dict[str, RunResult]) -> pd.DataFrame:
    """Return one run's trace, after columns that say which run it is."""
    run = run_or_id if isinstance(run_or_id, RunResult) else stored.get(run_or_id)
    file = run.file(TRACE) if run else None
    if run is None or file is None:
        raise PocketlineError(f"No finished run with a trace has the id {run_or_id!r}.")
    # `run.trace` would parse on one core, and turn any column of counts into floats.
    trace = pd.read_csv(file, engine="pyarrow")
    identity = {
        "run_id": run.run_id,
        "run": run.name,
        "pair": run.params.get("pair", ""),
        "model": run.params.get("model", ""),
    }
    return trace.assign(**identity)[[*identity, *trace.columns]]
