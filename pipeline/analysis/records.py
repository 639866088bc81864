"""A finished run as a store has it, whichever release logged it."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HEADLINES = ("E_cv", "E_val", "E_in", "E_out")
NOTE = "mlflow.note.content"
OUR_TAGS = (
    "asked", "candidates", "code_digest", "command", "data_by_seed", "data_digest", "error_measure",
    "extras", "fingerprint", "logged_model", "most_confused", "name_digest", "numbers_digest",
    "progress", "repeats", "selected", "sweeps", "test_digest", "uncommitted", "vc_bound",
    "versions", "writer",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Record:
    run_id: str
    name: str
    experiment: str
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]
    asked: int
    """When a command last asked for it, in nanoseconds."""
    file: Callable[[str], Path | None]
    """One of its files, if it has it."""

    @cached_property
    def settings(self) -> dict[str, str]:
        """Its params as today's code would log them, but with the lists that select chose from."""
        if "candidates" in self.tags:
            params = json.loads(self.tags["candidates"])
        else:
            params = self.params if "folds" in self.params else _from_release_1(self.params)
        return {key: value for key, value in params.items() if not key.startswith("metrics.")}

    @property
    def short_name(self) -> str:
        """Without the settings that tell it from its namesakes."""
        params, task = self.params, self.params.get("task", "pairs")
        subject = params.get("pair", params.get("data")) if task == "pairs" else task
        return f"{subject} {params.get('model')}"

    @property
    def held_out(self) -> str | None:
        """The error by which it may be chosen."""
        return next((key for key in ("E_cv", "E_val") if key in self.metrics), None)

    @property
    def row(self) -> dict[str, object]:
        """For a table of runs. The error that it may be chosen by comes before its test error."""
        headlines = {key: self.metrics[key] for key in HEADLINES if key in self.metrics}
        ours = {
            key: self.tags.get(key, "")
            for key in ("selected", "data_digest", "code_digest", "command")
        }
        own = {
            f"tags.{k}": v
            for k, v in self.tags.items()
            if k not in OUR_TAGS and not k.startswith("mlflow.")
        }
        note = {"note": self.tags[NOTE]} if NOTE in self.tags else {}
        names = {"run_id": self.run_id, "run": self.name, "experiment": self.experiment}
        metrics = headlines | dict(sorted(self.metrics.items()))
        return {**names, **dict(sorted(self.params.items())), **metrics, **ours, **own, **note}

    @property
    def seeds(self) -> range:
        seed = self.settings.get("seed", "none").replace("none", "0")
        return range(int(seed), int(seed) + int(self.settings.get("repeats", 1)))


def current(records: Iterable[Record]) -> list[Record]:
    """Without those that other code has repeated since. The last asked for comes first."""
    ordered = sorted(records, key=lambda record: -record.asked)
    newest: dict[str, str | None] = {}

    def is_newest(record: Record) -> bool:
        same = repr((sorted(record.settings.items()), record.tags.get("data_digest")))
        fingerprint = record.tags.get("fingerprint")
        return newest.setdefault(same, fingerprint) == fingerprint

    return [record for record in ordered if is_newest(record)]


def _from_release_1(params: dict[str, str]) -> dict[str, str]:
    """It lacked some settings, and logged others even where they had no effect."""
    model, data, new = params.get("model"), params.get("data"), params | {"folds": "0"}
    new |= {"readout": "last"} if model == "pla" else {}
    new |= {"kernel": "gaussian", "width": "none"} if model == "svm" else {}
    new |= {"data.noise": "0"} if data == "circle" else {}
    if data == "table":
        new |= {"data.separator": "auto", "data.missing": "fill", "data.keep": "[]"}
    if model in ("regression", "exact", "svm"):
        new = {key: value for key, value in new.items() if key != "epochs"} | {"iterations": "none"}
    synthetic = data in ("separable", "noisy", "circle")
    if synthetic and new.get("repeats") == "1" and new.get("data.seed") == new.get("seed"):
        return new | {"data.seed": "none"}
    fixed = new.get("train_size") == "none" and new.get("transform") != "fourier"
    if fixed and (
        model in ("regression", "exact", "svm", "logistic") or new.get("pick") == "cyclic"
    ):
        new |= {"seed": "none", "repeats": "1"}
    return new
