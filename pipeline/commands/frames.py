"""Runs and their curves as pandas frames."""

from collections.abc import Iterable
from contextlib import ExitStack

import pandas as pd

from pipeline.errors import PocketlineError
from pipeline.results.run_result import RunResult
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading

_WORDS = {"true": True, "false": False, "none": None, "": None}
_ALWAYS_TEXT = ("run_id", "run", "experiment", "pair", "data_digest", "code_digest")


def load_runs(experiment: str | None = None, filter: str = "") -> pd.DataFrame:
    """A row for each finished run that no newer code has repeated, the last asked for first.

    The columns are its id, name and experiment, its params and metrics, and `tags.NAME` for the
    user's own tags. `filter` is written as in MLflow's search box.
    """
    with reading(Workspace.here()) as reader:
        runs = reader.current(experiment, filter, some=False)
    # A run that was forced again counts once.
    once = {(run.experiment, run.tags["fingerprint"]): run for run in reversed(runs)}
    frame = pd.DataFrame([run.row for run in sorted(once.values(), key=lambda run: -run.asked)])
    for key in frame.columns:
        if key not in _ALWAYS_TEXT and not key.startswith("tags."):
            frame[key] = _typed(frame[key])
    return frame if len(frame) else pd.DataFrame(columns=["run_id", "run", "experiment"])


def load_curves(runs: pd.DataFrame | Iterable[RunResult | str] | str) -> pd.DataFrame:
    """A row for each run and iteration, with a column for each curve.

    `runs` is a frame from `load_runs`, or run ids, or the results of `pipeline.run`.
    """
    wanted = (
        [runs]
        if isinstance(runs, str)
        else list(runs["run_id"] if isinstance(runs, pd.DataFrame) else runs)
    )
    frames = []
    with ExitStack() as stack:
        stored = {}
        if not all(isinstance(run, RunResult) for run in wanted):
            stored = {r.run_id: r for r in stack.enter_context(reading(Workspace.here())).runs()}
        for run in wanted:
            record = run if isinstance(run, RunResult) else stored.get(run)
            file = record.file("trace.csv") if record else None
            if not record or not file:
                raise PocketlineError(f"No finished run with a trace has the id {run!r}.")
            names = {"run_id": record.run_id, "run": record.name}
            names |= {key: record.params.get(key, "") for key in ("pair", "model")}
            trace = pd.read_csv(file, engine="pyarrow")
            frames.append(trace.assign(**names)[[*names, *trace.columns]])
    return (
        pd.concat(frames, ignore_index=True)
        if frames
        else pd.DataFrame(columns=["run_id", "iteration"])
    )


def _typed(column: pd.Series) -> pd.Series:
    """MLflow keeps every param as text."""
    values = column.map(lambda value: _WORDS.get(value, value))
    if values.dropna().map(type).eq(bool).any():
        return values
    try:
        return pd.to_numeric(values) if values.notna().any() else column
    except ValueError:
        return column
