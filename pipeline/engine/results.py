"""A finished run's numbers and model, as files. They are written once, and never change."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.analysis import selection
from pipeline.analysis.results import RECORD
from pipeline.config import model
from pipeline.engine import run_config
from pipeline.engine.candidate import Candidate
from pipeline.engine.runs import Run, params, spell
from pipeline.engine.training import Choice
from pipeline.storage import digests, folders
from pipeline.storage.folders import Arrays
from pipeline.storage.tables import as_csv, numbers_as_csv, read_numbers
from pipeline.tasks.confusion import confusion, spell_confused
from pipeline.tasks.evaluation import Evaluation
from pipeline.tasks.hypothesis import Hypothesis


@dataclass(frozen=True)
class Finished:
    """All that a run stores, whether it has just been computed or has been read back."""

    run: Run
    choice: Choice
    trace: Arrays
    seeds: Arrays
    figures: dict[str, float]
    answers: Arrays
    snapshots: Arrays
    model: Hypothesis

    @property
    def winner(self) -> Candidate:
        return self.run.finalists[self.choice.winner]

    @property
    def contest(self) -> selection.Contest:
        run = self.run
        rows = [[_value(run, c, key) for key in run.competing] for c in run.candidates]
        return selection.Contest(run.competing, rows, self.choice.errors, _measure(run))

    @classmethod
    def of(cls, run: Run, choice: Choice, e: Evaluation) -> "Finished":
        c = run.finalists[choice.winner]
        source = c.source
        hypothesis = Hypothesis(
            source.data.schema, source.framing, source.extraction.features,
            source.extraction.deskew, e.preparation, e.model, c.classes, e.voting,
        )  # fmt: skip
        held_out = {_measure(run): choice.errors[choice.winner]} if choice.errors else {}
        snapshots = e.snapshots and e.snapshots | {"weights": _single(e.snapshots["weights"])}
        figures = held_out | e.figures
        return cls(run, choice, e.trace, e.seeds, figures, e.answers, snapshots, hypothesis)

    @classmethod
    def read(cls, run: Run, folder: Path) -> "Finished":
        record, names = folders.read_json(folder / RECORD), folders.contents(folder)
        choice = Choice(record["held_out_errors"])
        s = run.finalists[choice.winner].settings
        about, arrays = model.read(folder / model.FILE)
        trace = read_numbers(folder / "trace.csv")
        trace["iteration"] = trace["iteration"].astype(int)
        one_seed = {key: curve[-1:] for key, curve in trace.items()}
        return cls(
            run,
            choice,
            trace,
            read_numbers(folder / "seeds.csv") if "seeds.csv" in names else one_seed,
            record["figures"],
            folders.read_arrays(folder / "answers.npz"),
            folders.read_arrays(folder / "snapshots.npz") if "snapshots.npz" in names else {},
            model.Model.assemble(
                about, arrays, s.features.part, s.transform.part, lambda: s.model.part
            ),
        )


def files(finished: Finished, mean_w: np.ndarray) -> folders.Files:
    f, c = finished, finished.winner
    s, run = c.settings, finished.run
    entries = {"features": s.features.entry, "transform": s.transform.entry, "model": s.model.entry}
    record = {
        "name": c.name,
        "fingerprint": run.fingerprint,
        "params": params(s.flat),
        "finals": {k: float(curve[-1]) for k, curve in f.trace.items() if k != "iteration"},
        "figures": f.figures,
        "weights": _weights(f, mean_w),
        "weights_are_standardized": s.standardize and not s.transform.part.is_identity,
        "classes": c.classes,
        "held_out_errors": f.choice.errors,
        "code": {part: code.digest for part, code in c.code.items()},
        "tags": _tags(f),
    }
    made: dict[str, folders.Content] = {
        RECORD: folders.as_json(record),
        "config.yaml": run_config.as_yaml(run),
        "trace.csv": numbers_as_csv(f.trace),
        "answers.npz": {key: _compact(values) for key, values in f.answers.items()},
        model.FILE: model.as_arrays(f.model, entries, np.array(c.source.probe, np.float32)),
    }
    if f.snapshots:
        made["snapshots.npz"] = f.snapshots
    if len(f.seeds["seed"]) > 1:
        made["seeds.csv"] = numbers_as_csv(f.seeds)
    if run.competing:
        made["selection.csv"] = as_csv(f.contest.table(spell))
    if (names := c.classes) and c.pair is None:
        counts = confusion(f.answers, len(names)).tolist()
        rows = ([name, *row] for name, row in zip(names, counts, strict=True))
        made["confusion.csv"] = as_csv([["true class", *names, "undecided"], *rows])
    return made


def _value(run: Run, candidate: Candidate, key: str) -> object:
    """Return a candidate's value of a competing key, or ABSENT if it has no use for that key."""
    value = candidate.settings.flat.get(key, selection.ABSENT)
    return value if value in run.grid[key] else selection.ABSENT


def _measure(run: Run) -> str:
    return "E_cv" if run.candidates[0].settings.folds else "E_val"


def _tags(f: Finished) -> dict[str, str]:
    c, run = f.winner, f.run
    tags = {
        "command": run.command,
        "data_digest": c.source.data.digest,
        "test_digest": c.source.data.test_digest,
        "code_digest": digests.of(
            sorted({code.digest for each in run.candidates for code in each.code.values()})
        ),
        "versions": ", ".join(f"{name} {version}" for name, version in c.versions.items()),
        "error_measure": "classification" if c.classes else "squared",
    }
    if f.figures.get("vc_bound", 0) > 1:
        tags["vc_bound"] = "above 1, so it says nothing"
    if c.classes and c.pair is None:
        tags["most_confused"] = spell_confused(f.answers, c.classes)
    if c.settings.repeats > len(f.seeds["seed"]):
        tags["repeats"] = "every seed gave the same result, so it counts as one"
    if c.settings.data_follows_seed:
        kind = "drawn" if c.settings.data.part.synthetic else "split"
        tags["data_by_seed"] = f"{kind} {c.source.data.recipe}"
    if run.competing:
        tags["selected"] = f.contest.verdict(spell)
    if run.select:
        tags["candidates"] = json.dumps(run.setup)
    return tags


def _weights(f: Finished, w: np.ndarray) -> dict[str, float]:
    """By the names of their terms, if they are few. With repeats, their means."""
    if len(w) != 1:
        return {}
    c = f.winner
    features = c.source.names or [f"x{j + 1}" for j in range(c.source.width)]
    terms = c.settings.transform.part.terms(features, f.model.preparation.arrays)
    names = ["bias", *(terms or [f"z{j}" for j in range(1, w.shape[1])])]
    return dict(zip(names, w[0].tolist(), strict=True))


def _single(weights: np.ndarray) -> np.ndarray:
    """They are only for pictures."""
    return weights.clip(-3e38, 3e38).astype(np.float32)


def _compact(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int32) if values.dtype.kind == "i" else values
