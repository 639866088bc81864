"""One run: the candidates that it is chosen from, most often just one, and its names."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.config.job import Tracking
from pipeline.config.targets import TARGET
from pipeline.engine.candidate import Candidate
from pipeline.storage import digests
from pipeline.storage.folders import slug

Extras = dict[str, int | str]
SUFFIX = 12
"""So much of a run's fingerprint ends its folder's name."""
_ONLY_IF_SET = ("deskew", "augment", "pair", "epochs")


@dataclass(eq=False)
class Run:
    candidates: list[Candidate]
    finalists: list[Candidate]
    """What each candidate is trained as if it wins: itself, or itself with no rows held out."""
    select: list[str]
    """The keys that compete."""
    force: bool
    tracking: list[Tracking] = field(default_factory=list)
    """Where the command's jobs want it logged."""
    extras: Extras = field(default_factory=dict)
    """What is wanted beyond the result, such as more pictures. It is no part of the identity."""
    took: float = 0.0
    """The seconds that this command spent computing it."""

    @cached_property
    def fingerprint(self) -> str:
        """Known before anything is chosen or trained."""
        return digests.of([candidate.digest for candidate in self.candidates], bool(self.select))

    @property
    def name(self) -> str:
        """Once it is finished, it takes its winner's."""
        names = {candidate.name for candidate in self.candidates}
        return names.pop() if len(names) == 1 else f"{self.candidates[0].subject} selected"

    @property
    def folder_name(self) -> str:
        return f"{slug(self.name)}-{self.fingerprint[:SUFFIX]}"

    @cached_property
    def grid(self) -> dict[str, list[object]]:
        """The values that its candidates have for each key."""
        values: dict[str, list[object]] = {}
        for candidate in self.candidates:
            for key, value in candidate.settings.flat.items():
                known = values.setdefault(key, [])
                if value not in known:
                    known.append(value)
        for key in ("seed", "iterations", "epochs"):  # some of the models may have no use for these
            if len(values[key]) > 1 and (key != "epochs" or key not in self.select):
                values[key] = [value for value in values[key] if value is not None]
        return values | {"repeats": [max(values["repeats"])]}  # type: ignore[type-var]

    @property
    def competing(self) -> list[str]:
        """The keys in which its candidates differ."""
        return [key for key, values in self.grid.items() if len(values) > 1]

    @property
    def command(self) -> str:
        """The command that repeats this run."""
        parts = {k: c for each in self.candidates for k, c in each.settings.components.items()}
        words: list[str] = []
        for key, values in self.grid.items():
            if values == [None] and key in (*_ONLY_IF_SET, "seed", "iterations"):
                continue
            homes = {c.chosen_by for start, c in parts.items() if start.partition(".")[0] == key}
            if len(values) == 1 and any(homes):
                words += homes
            if key.endswith(TARGET) or (len(values) == 1 and any(homes)):
                continue  # which code a name stands for is for conf/ to say
            path, _, option = key.rpartition(".")
            part = next((c for start, c in parts.items() if key.startswith(f"{start}.")), None)
            # A user's YAML need not list every option.
            adds = "++" if path == "metrics" or (part and part.target) else ""
            bare = len(values) == 1 and not (
                isinstance(values[0], list) and part and option in part.single
            )
            words.append(f"{adds}{key}={spell(values[0] if bare else values, for_hydra=True)}")
        words += [f"select={spell(self.select, for_hydra=True)}"] if self.select else []
        return shlex.join(["pocketline", *words])

    @cached_property
    def setup(self) -> dict[str, str]:
        """Its params before the choice, which it shares with its namesakes on other pairs."""
        return params({key: v if len(v) > 1 else v[0] for key, v in self.grid.items()})


def params(flat: dict[str, object]) -> dict[str, str]:
    """MLflow's params. A model's options stand bare, so that runs group across models."""
    named = {}
    for key, value in flat.items():
        absent = value is None and (key in _ONLY_IF_SET or (key == "iterations" and flat["epochs"]))
        if not absent:
            bare = key.removeprefix(f"model.{flat['model']}.")
            named[key if bare in flat else bare] = "none" if value is None else spell(value)
    return named


def title(candidate: Candidate) -> str:
    """For its pictures: its name, and below that all its settings that are not switched off."""
    s = candidate.settings
    off = ("none", "0", "false", "zeros", "last", "auto", "fill", "[]")
    shown = {k: v for k, v in params(s.flat).items() if v not in off or (k, v) == ("seed", "0")}
    first = [*s.model.options, "iterations", "epochs", "seed"]
    rest = [k for k in shown if k not in ("data", "features", "model", "pair", "task", *first)]
    rest = sorted(
        (k for k in rest if (k, shown[k]) != ("repeats", "1")), key=lambda k: k[:4] == "data"
    )
    words = [f"{key.rpartition('.')[2]}={shown[key]}" for key in (*first, *rest) if key in shown]
    return f"{candidate.name}\n{s.data.name}, {s.features.name}: {' '.join(words)}".removesuffix(
        ": "
    )


def covers(have: Extras, wanted: Extras) -> bool:
    """Whether a run that was given the extras `have` holds all that is `wanted`."""
    return wanted.items() <= have.items()


def spell(value: object, for_hydra: bool = False) -> str:
    if isinstance(value, list):
        return f"[{','.join(spell(item, for_hydra) for item in value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float):
        return repr(value) if for_hydra else repr(value).removesuffix(".0")
    text = str(value)
    plain = re.fullmatch(r"(?!(null|true|false|inf|nan)$)(\d+v|[a-z/])[\w./-]*", text, re.A | re.I)
    if for_hydra and isinstance(value, str) and not plain:
        return '"' + text.replace('"', '\\"').replace("${", "\\${") + '"'
    return text
