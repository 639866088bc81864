"""One run: its settings, and the names that follow from them."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

from pipeline import digests
from pipeline.components import find, options_of
from pipeline.learners.budget import Budget

# The train stage in dvc.yaml depends on the same list.
COMPUTING_CODE = (
    "datasets", "features", "learners", "tasks", "transforms",
    "model.py", "pairs.py", "parallel.py", "source.py", "theory.py",
    "stages/features.py", "stages/train.py", "stages/evaluate.py",
)  # fmt: skip
# A change here redraws a run's files, but it stays the same run.
PRESENTING_CODE = (
    "plots", "stages/pictures.py", "stages/results.py", "stages/summary.py",
    "tables.py", "thinning.py",
)  # fmt: skip


@dataclass(eq=False)
class Run:
    settings: dict[str, Any]
    """Shaped like the config, with only what affects this run's result."""
    data_digest: str
    extras: dict[str, Any] = field(default_factory=dict)
    """What is wanted beyond the result, such as more pictures. It is no part of the identity."""

    @cached_property
    def fingerprint(self) -> str:
        return digests.of(self.settings, self.data_digest, digests.of_code(*COMPUTING_CODE))

    @property
    def model(self) -> str:
        return next(iter(self.settings["model"]))

    @property
    def options(self) -> dict[str, Any]:
        return self.settings["model"][self.model]

    @property
    def learner(self) -> ModuleType:
        return find("model", self.model)

    @property
    def budget(self) -> Budget:
        if "epochs" not in self.settings:
            return Budget(self.settings["iterations"], in_epochs=False)
        # A learner that looks at every point in each iteration makes an epoch of each.
        return Budget(
            self.settings["epochs"], in_epochs=not getattr(self.learner, "FULL_BATCH", False)
        )

    @property
    def name(self) -> str:
        s = self.settings
        subject = s.get("pair", s["data"]["name"]) if s["task"] == "pairs" else s["task"]
        return f"{subject} {self.model}"

    @property
    def folder_name(self) -> str:
        return f"{slug(self.name)}-{self.fingerprint[:12]}"

    @property
    def params(self) -> dict[str, str]:
        """MLflow's params. A model's options stand bare, so that runs group across models."""
        flat = self._flat() | self.options
        return {key: "none" if value is None else _spell(value) for key, value in flat.items()}

    @property
    def command(self) -> str:
        """The command that repeats this run."""
        flat = self._flat() | {f"model.{self.model}.{k}": v for k, v in self.options.items()}
        return shlex.join(["pocketline", *(f"{k}={_spell(v, True)}" for k, v in flat.items())])

    def _flat(self) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for key, value in self.settings.items():
            if key == "model":
                flat[key] = self.model
            elif isinstance(value, dict):
                flat[key] = value["name"]
                flat |= {f"{key}.{option}": v for option, v in options_of(value).items()}
            else:
                flat[key] = value
        return flat


def covers(have: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Whether a result made with the extras `have` holds all that is `wanted`."""
    return wanted.items() <= have.items()


def common(settings: list[dict[str, str]]) -> dict[str, str]:
    """The settings on which all agree."""
    first, *others = settings
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def slug(text: str) -> str:
    """A part of a file name that is safe on every system, whatever `text` holds."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "run"


def _spell(value: object, for_hydra: bool = False) -> str:
    if isinstance(value, list):
        return f"[{','.join(_spell(item, for_hydra) for item in value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = str(value)
    if (
        for_hydra
        and isinstance(value, str)
        and not re.fullmatch(r"(\d+v|[a-z/])[\w./-]*", text, re.A)
    ):
        return '"' + text.replace('"', '\\"').replace("${", "\\${") + '"'
    return text
