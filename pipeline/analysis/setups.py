"""Sorting runs so that only like is ever put together with like."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, mean

from pipeline.results.names import shared_params
from pipeline.results.run_result import RunResult
from pipeline.storage import folders
from pipeline.storage.folders import Arrays
from pipeline.storage.tables import read_numbers


@dataclass(eq=False)
class Setup:
    """Runs that differ in nothing but pair and seed."""

    settings: dict[str, str]
    by_pair: dict[str, list[RunResult]] = field(default_factory=dict)
    telling: str = ""
    """The settings that tell it from the others that were tested on the same rows."""

    @property
    def model(self) -> str:
        return self.settings.get("model", "?")

    @property
    def label(self) -> str:
        return f"{self.model} {self.telling}".strip()

    @property
    def runs(self) -> list[RunResult]:
        return [run for runs in self.by_pair.values() for run in runs]

    @property
    def is_one_seed(self) -> bool:
        """Whether it is random, and was tried just once."""
        seeds = {seed for run in self.runs for seed in run.seeds}
        return len(seeds) == 1 and self.runs[0].params.get("seed") != "none"

    def values(self, metric: str = "E_out") -> dict[str, float]:
        """For each pair that has the metric, its mean over all the seeds."""
        each = {
            pair: [
                r.metrics.get(f"{metric}_mean", r.metrics[metric])
                for r in runs
                if metric in r.metrics
            ]
            for pair, runs in self.by_pair.items()
        }
        return {pair: mean(values) for pair, values in each.items() if values}

    @cached_property
    def answers(self) -> dict[str, list[Arrays]] | None:
        """For each pair, its runs' answers; None if any run kept none."""
        files = {pair: [r.file("answers.npz") for r in runs] for pair, runs in self.by_pair.items()}
        if any(None in some for some in files.values()):
            return None
        return {p: [folders.read_arrays(f) for f in some if f] for p, some in files.items()}

    def seed_means(self, pairs: list[str]) -> dict[int, float]:
        """The mean E_out over the pairs, for each seed that they all have."""
        each = [self._by_seed(pair) for pair in pairs]
        seeds = sorted(set.intersection(*map(set, each)))
        return {seed: fmean(errors[seed] for errors in each) for seed in seeds}

    def _by_seed(self, pair: str) -> dict[int, float]:
        """Each seed's own E_out."""
        errors: dict[int, float] = {}
        for run in self.by_pair[pair]:
            if len(run.seeds) > 1 and (file := run.file("seeds.csv")):
                seeds = read_numbers(file)
                errors |= zip(
                    seeds["seed"].astype(int).tolist(), seeds["E_out"].tolist(), strict=True
                )
            else:
                errors[run.seeds[0]] = run.metrics["E_out"]
        return errors


@dataclass(eq=False)
class Group:
    """Setups that were tested on the same rows, and so can be compared."""

    setups: list[Setup]
    title: str = ""

    @property
    def rates(self) -> bool:
        """Whether its errors are rates, and not squared."""
        return self.setups[0].runs[0].tags.get("error_measure") != "squared"

    @property
    def redrawn(self) -> bool:
        """Whether every seed has data of its own."""
        return self.setups[0].settings.get("data.seed") == "none"

    @cached_property
    def shared(self) -> dict[str, str]:
        return shared_params([_with_effect(setup.settings) for setup in self.setups])


def groups_of(records: list[RunResult]) -> list[Group]:
    """`records` come the newest first. A repeat of a run, or of any of its seeds, counts once."""
    # Release 1 noted only the digest of the whole data set.
    test_rows = {
        r.tags.get("data_digest"): r.tags["test_digest"] for r in records if "test_digest" in r.tags
    }
    groups: dict[str, dict[str, Setup]] = {}
    for record in records:
        settings = {k: v for k, v in record.settings.items() if k not in ("pair", "seed")}
        rows = data = record.tags.get("data_digest", "")
        if settings.get("data.seed") == "none":
            rows = repr(sorted(item for item in settings.items() if item[0].startswith("data")))
            rows += record.tags.get("data_by_seed", "")
        else:
            settings["data_digest"] = data[:8]
            rows = test_rows.get(data, data)
        settings["code"] = record.tags.get("code_digest", "")[:6]
        setups = groups.setdefault(f"{rows} {settings.get('task') == 'pairs'}", {})
        setup = setups.setdefault(repr(sorted(settings.items())), Setup(settings))
        runs = setup.by_pair.setdefault(record.settings.get("pair", "–"), [])
        if not any(record.seeds[0] in run.seeds or run.seeds[0] in record.seeds for run in runs):
            runs.append(record)

    found = [Group(sorted(setups.values(), key=_order)) for setups in groups.values()]
    found.sort(key=lambda group: -sum(len(setup.runs) for setup in group.setups))
    for group in found:
        _name_setups(group)
    _name_groups(found)
    return found


def spelled(settings: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _with_effect(settings: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in settings.items() if (k, v) != ("iterations", "none") and k != "code"}


def _order(setup: Setup) -> list[tuple]:
    """By model, and then by each setting, with numbers in their order."""
    items = [("", setup.model), *sorted(setup.settings.items())]
    return [(key, number(value) is None, number(value) or 0, value) for key, value in items]


def number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _name_setups(group: Group) -> None:
    """By what tells a setup from those of its own model, or from the most of all."""
    everyone = [_with_effect(setup.settings) for setup in group.setups]
    counts = Counter(item for settings in everyone for item in settings.items())
    having = Counter(key for settings in everyone for key in settings)
    models = {s.model for s in group.setups}
    peers = {m: shared_params([s for s in everyone if s.get("model", "?") == m]) for m in models}
    for setup, settings in zip(group.setups, everyone, strict=True):
        telling = {}
        for key, value in settings.items():
            is_rare = (
                key in _GENERAL and 2 * counts[key, value] <= having[key] and value not in _OFF
            )
            if key not in peers[setup.model]:
                telling[key] = value
            elif is_rare or (
                key in ("epochs", "iterations") and {"epochs", "iterations"} <= having.keys()
            ):
                telling[key] = "selected" if value.startswith("[") else value
        setup.telling = spelled(telling)
    labels = Counter(setup.label for setup in group.setups)
    for setup in [setup for setup in group.setups if labels[setup.label] > 1]:
        setup.telling = f"{setup.telling} code={setup.settings['code']}".strip()


_OFF = ("none", "0", "false")
_GENERAL = (
    "features", "transform", "standardize", "deskew", "augment", "train_size", "task",
    "iterations", "epochs", "validation", "data_digest", "pick", "init", "repeats",
)  # fmt: skip


def _name_groups(groups: list[Group]) -> None:
    datas = [
        {k: v for k, v in g.setups[0].settings.items() if k.startswith("data")} for g in groups
    ]
    for group, data in zip(groups, datas, strict=True):
        alike = shared_params([other for other in datas if other.get("data") == data.get("data")])
        telling = {k: v for k, v in data.items() if k not in alike or k == "data.train"}
        if len(telling) > 1 + ("data.train" in alike):
            telling.pop("data_digest", None)
        kind = ", all classes" if group.setups[0].settings.get("task") != "pairs" else ""
        group.title = f"{data.get('data', '?')} {spelled(telling)}".strip() + kind
