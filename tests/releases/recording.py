"""Run the study's commands, and record all that a user can see of their results.

This file is run as a script, with either the released or today's Pocketline on the path. So it
uses only the public interface: the command, the names in `pipeline`, and a run's files.

A recording maps a subject (a run, a row of a leaderboard, a command's output) to its values by key.
"""

import csv
import io
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pipeline

if __package__:
    from tests.releases import study
else:
    import study

RECORDING = "recording.pickle"
FOLDERS = "folders.pickle"
PREDICTIONS = "predictions.pickle"
TABLES = ("trace.csv", "seeds.csv", "selection.csv", "confusion.csv")
ARCHIVES = ("model.npz", "answers.npz", "snapshots.npz")
TAGS = ("fingerprint", "code_digest", "data_digest", "test_digest", "selected", "most_confused")


def record_study():
    """Run every command in the working folder, and write the recording there."""
    recording = {}
    folders = {}
    for experiment, cases in study.EXPERIMENTS.items():
        for case, command in cases.items():
            overrides = [*shlex.split(command), "plots.gallery=false"]
            try:
                results = pipeline.run(*overrides, f"tracking.experiment={experiment}")
            except pipeline.PocketlineError as error:
                recording[f"{case}: refused"] = {"message": str(error)}
                continue
            for result in results:
                subject = f"{case}: {_label(result, results)}"
                assert subject not in recording, subject
                recording[subject] = _record_run(result)
                folders[subject] = result.folder.relative_to(Path.cwd())
    recording |= record_store()
    recording |= record_predict_command(folders)
    Path(RECORDING).write_bytes(pickle.dumps(recording))
    Path(FOLDERS).write_bytes(pickle.dumps(folders))


def _label(result, results):
    """Return the run's name, and the params that tell it from others of that name."""
    others = [other for other in results if other.name == result.name]
    differing = [
        f"{key}={value}"
        for key, value in sorted(result.params.items())
        if any(other.params.get(key) != value for other in others)
    ]
    return " ".join([result.name, *differing])


def _record_run(result):
    values = {"files": sorted(file.name for file in result.folder.glob("*.png"))}
    values |= _prefixed("params", result.params)
    values |= _prefixed("metrics", result.metrics)
    values |= _prefixed("shown weights", result.weights)
    values |= _prefixed("tags", {key: result.tags[key] for key in TAGS if key in result.tags})
    for name in TABLES:
        if (result.folder / name).exists():
            table = pd.read_csv(result.folder / name, engine="pyarrow")
            values |= _prefixed(name, {column: table[column].tolist() for column in table})
    for name in ARCHIVES:
        if (result.folder / name).exists():
            with np.load(result.folder / name) as archive:
                arrays = {key: archive[key] for key in archive if _holds_numbers(archive[key])}
            values |= _prefixed(name, arrays)
    values["predictions"] = predictions(result.folder, result.params["data"])
    return values


def _holds_numbers(array):
    """Tell numbers from the bytes of JSON or of a skops archive, which predictions stand for."""
    return array.dtype.kind in "fib"


def _prefixed(prefix, values):
    return {f"{prefix}/{key}": value for key, value in values.items()}


def predictions(folder, data):
    """Return the answers of a run's stored model on rows that are the same every time."""
    return pipeline.Model.load(folder / "model.npz").predict(study.new_inputs(data))


def record_predictions():
    """Write the answers of the models that an earlier `record_study` stored here."""
    recording = pickle.loads(Path(RECORDING).read_bytes())
    answers = {}
    for subject, folder in pickle.loads(Path(FOLDERS).read_bytes()).items():
        answers[subject] = {"predictions": predictions(folder, recording[subject]["params/data"])}
    Path(PREDICTIONS).write_bytes(pickle.dumps(answers))


def record_store():
    """Return what `load_runs` and `compare` make of the MLflow store in the working folder."""
    recording = _record_logged_runs()
    for arguments in study.COMPARISONS:
        command = f"compare {shlex.join(arguments)}"
        rows = list(csv.DictReader(io.StringIO(_output("compare", "--format", "csv", *arguments))))
        for row in rows:
            subject = f"{command}: {row['data']}, {row['model']} {row['settings']}"
            cells = {key: _number_or_text(cell) for key, cell in row.items()}
            recording[_unused(subject, recording)] = cells
        # Only E_cv decides an order that can be held: other rows are ordered by code digests too.
        if all(row["E_cv"] for row in rows):
            recording[f"{command}: the ranking"] = {"E_cv": [float(row["E_cv"]) for row in rows]}
    table = _output("compare", "--format", "markdown", *study.COMPARISONS[-1])
    recording["compare: as Markdown"] = {"lines": sorted(table.splitlines())}
    return recording


def _record_logged_runs():
    """Return each column of `load_runs`, sorted, for the runs of each name."""
    runs = pipeline.load_runs(experiment="held").drop(columns=["run_id", "code_digest"])
    runs["run"] = runs["run"].str.replace(r" #\w+$", "", regex=True)  # part of a fingerprint
    recording = {}
    for name, group in runs.groupby("run"):
        columns = group.dropna(axis="columns", how="all")
        recording[f"load_runs: {name}"] = {key: _sorted(columns[key]) for key in columns}
    return recording


def _sorted(column):
    if pd.api.types.is_numeric_dtype(column):
        return sorted(column.dropna())
    return sorted(map(str, column.dropna()))


def record_predict_command(folders):
    """Return what `pocketline predict` answers for a file with gaps and words."""
    recording = {}
    for subject in ("a table: yes v no logistic", "a real target: table lasso"):
        if subject in folders:
            answers = pd.read_csv(
                io.StringIO(_output("predict", folders[subject], "applicants.csv"))
            )
            recording[f"predict: {subject}"] = {key: answers[key].tolist() for key in answers}
    return recording


def _output(*arguments):
    command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def _number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def _unused(subject, recording):
    """Return the subject, marked if it is taken: two leaderboards may have the same title."""
    while subject in recording:
        subject += "'"
    return subject


if __name__ == "__main__":
    expected_code = Path(os.environ["PYTHONPATH"], "pipeline")
    assert Path(pipeline.__file__).is_relative_to(expected_code), pipeline.__file__
    {"study": record_study, "predictions": record_predictions}[sys.argv[1]]()
