"""`RunResult`: a finished run, read from its folder or from MLflow, whichever release made it."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pipeline.code.options import Options
from pipeline.results import old_params
from pipeline.results.names import Params, distinguishing_keys, run_name
from pipeline.storage import folders
from pipeline.storage.arrays import Arrays, read_arrays
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST, MANIFEST
from pipeline.storage.tables import read_numbers

RECORD = "result.json"
TRACE = "trace.csv"
SEEDS = "seeds.csv"
ANSWERS = "answers.npz"
SNAPSHOTS = "snapshots.npz"

RECENT = 100
"""The range of E_out over this many last iterations shows how much its last value is luck."""
HEADLINES = ("E_cv", "E_val", "E_in", "E_out")
NOTE = "mlflow.note.content"
OUR_TAGS = (
    "asked",
    "candidates",
    "code_digest",
    "command",
    "data_by_seed",
    "data_digest",
    "error_measure",
    "extras",
    "fingerprint",
    "logged_model",
    "most_confused",
    "name_digest",
    "numbers_digest",
    "progress",
    "repeats",
    "selected",
    "sweeps",
    "test_digest",
    "uncommitted",
    "vc_bound",
    "versions",
    "writer",
)


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """What `pipeline.run` returns for each run. Its files are read only when they are asked for."""

    name: str
    folder: Path
    """Where its files are. Those of a run on a server are downloaded to there."""
    params: Params = field(hash=False)
    metrics: dict[str, float] = field(hash=False)
    """The last value of each."""
    tags: dict[str, str] = field(hash=False)
    label: str = ""
    """Its name, and the params that tell it from the command's other runs of that name."""

    run_id: str = field(default="", repr=False)
    """Its id in MLflow; or its folder, if it was read from there."""
    experiment: str = field(default="", repr=False)
    asked: int = field(default=0, repr=False)
    """When a command last asked for it, in nanoseconds."""
    download: Callable[[str], None] | None = field(default=None, repr=False, compare=False)
    """Puts one of its files into `folder`, if the server has it."""
    in_memory: Mapping[str, Arrays] = field(default_factory=dict, repr=False, compare=False)
    """The contents of files that have just been written, and so need not be read."""

    @classmethod
    def read(cls, folder: Path) -> "RunResult":
        """Read a run's folder."""
        record = folders.read_json(folder / RECORD)
        metrics = record["finals"] | record["figures"]
        if (folder / EXTRAS_MANIFEST).exists():
            metrics |= folders.read_json(folder / EXTRAS)["figures"]
        return cls(
            name=record["name"],
            label=record["name"],
            folder=folder,
            run_id=str(folder),
            params=record["params"],
            metrics=metrics,
            tags=record["tags"] | {"fingerprint": record["fingerprint"]},
        )

    # Its files

    def file(self, name: str) -> Path | None:
        """Return one of its files, or None if it has no such file."""
        path = self.folder / name
        if self.download and not path.exists():
            self.download(name)
        return path if path.is_file() else None

    @cached_property
    def record(self) -> Options:
        """The contents of its `result.json`."""
        file = self.file(RECORD)
        return folders.read_json(file) if file else {}

    @cached_property
    def extras(self) -> Options:
        """The contents of its `extras.json`: the pictures that were `wanted`, and `figures`."""
        file = self.file(EXTRAS)
        return folders.read_json(file) if file else {}

    @property
    def trace(self) -> Arrays:
        """The column `iteration`, and one for each curve."""
        trace = self._arrays(TRACE)
        return trace and trace | {"iteration": trace["iteration"].astype(int)}

    @property
    def seed_figures(self) -> Arrays:
        """Each seed's final figures, if the run has several seeds."""
        return self._arrays(SEEDS)

    @property
    def answers(self) -> Arrays:
        """For each test row: its `row`, `label` and `answer`, and its mean `loss` over the seeds.

        The answers are the first seed's. Labels and answers are positions in the run's classes, so
        0 is y = +1 in a binary run, which also has each row's `signal`. Release 0.1.0 kept none.
        """
        return self._arrays(ANSWERS)

    @property
    def snapshots(self) -> Arrays:
        """The `weights` of a linear model at some iterations, which are its `steps`."""
        return self._arrays(SNAPSHOTS)

    @property
    def weights(self) -> dict[str, float]:
        """The weights by the names of their terms, if there are at most ten.

        With repeats they are means. They apply to the features as the data has them, unless
        `weights_are_standardized`.
        """
        return self.record.get("weights", {})

    @property
    def weights_are_standardized(self) -> bool:
        """Whether the weights are for a transform of standardised features."""
        return self.record.get("weights_are_standardized", False)

    @property
    def numbers_digest(self) -> str:
        """A digest of its curves and answers. Two equal models may differ in their files' bytes."""
        checksums = folders.read_json(self.folder / MANIFEST)
        return checksums[TRACE][:16] + checksums[ANSWERS][:16]

    def _arrays(self, name: str) -> Arrays:
        """Return the arrays or columns of one of its files; none, if it has no such file."""
        if name in self.in_memory:
            return self.in_memory[name]
        file = self.file(name)
        if file is None:
            return {}
        return read_numbers(file) if file.suffix == ".csv" else read_arrays(file)

    # Its settings

    @cached_property
    def settings(self) -> Params:
        """Its params as today's code would log them, but with the lists that select chose from."""
        if "candidates" in self.tags:
            params = json.loads(self.tags["candidates"])
        else:
            params = old_params.upgraded(self.params)
        return {key: value for key, value in params.items() if not key.startswith("metrics.")}

    @property
    def short_name(self) -> str:
        """Its name without the params that MLflow's name for it may have gained."""
        return run_name(self.params)

    @property
    def seeds(self) -> range:
        first = int(self.settings.get("seed", "none").replace("none", "0"))
        return range(first, first + int(self.settings.get("repeats", 1)))

    @property
    def data_follows_seed(self) -> bool:
        """Whether each of its seeds had data of its own."""
        return self.settings.get("data.seed") == "none"

    @property
    def is_classification(self) -> bool:
        """Whether its errors are rates, and not mean squared errors."""
        return self.tags.get("error_measure") != "squared"

    @property
    def held_out_metric(self) -> str | None:
        """The name of the error by which it may be chosen, if it has one."""
        return next((key for key in ("E_cv", "E_val") if key in self.metrics), None)

    @property
    def row(self) -> dict[str, object]:
        """Its row in a table of runs. E_cv and E_val stand before the test error."""
        row: dict[str, object] = {
            "run_id": self.run_id,
            "run": self.name,
            "experiment": self.experiment,
        }
        row |= sorted(self.params.items())
        row |= {key: self.metrics[key] for key in HEADLINES if key in self.metrics}
        row |= sorted(self.metrics.items())
        for key in ("selected", "data_digest", "code_digest", "command"):
            row[key] = self.tags.get(key, "")
        row |= {f"tags.{key}": value for key, value in self.tags.items() if is_users_tag(key)}
        if NOTE in self.tags:
            row["note"] = self.tags[NOTE]
        return row


def is_users_tag(name: str) -> bool:
    """Return whether a tag is one that neither Pocketline nor MLflow sets."""
    return name not in OUR_TAGS and not name.startswith("mlflow.")


def read_results(run_folders: Iterable[Path]) -> list[RunResult]:
    """Read the runs of one command, and give them labels that tell them apart."""
    results = [RunResult.read(folder) for folder in run_folders]
    all_keys = distinguishing_keys([r.name for r in results], [r.params for r in results])
    labelled = []
    for result, keys in zip(results, all_keys, strict=True):
        words = [f"{key}={result.params[key]}" for key in keys]
        labelled.append(replace(result, label=" ".join([result.name, *words])))
    return labelled


def without_superseded(results: Iterable[RunResult]) -> list[RunResult]:
    """Leave out the runs that other code has repeated since. The last asked for comes first."""
    newest_fingerprints: dict[str, str | None] = {}
    kept = []
    for result in sorted(results, key=lambda result: -result.asked):
        request = repr((sorted(result.settings.items()), result.tags.get("data_digest")))
        fingerprint = result.tags.get("fingerprint")
        if newest_fingerprints.setdefault(request, fingerprint) == fingerprint:
            kept.append(result)
    return kept
