"""What every step of one command shares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pipeline.config import importing
from pipeline.storage.claims import Claim
from pipeline.storage.code import Code, Codebase
from pipeline.storage.package import PACKAGE
from pipeline.storage.workspace import Workspace

Stage = Literal["download", "features", "train", "evaluate", "track"]


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    until: Stage = "track"
    note: Callable[[str], None] = lambda text: None
    """Takes what the user should know before the work is over."""
    numbers_only: bool = False
    claim: Claim = lambda paths: None
    """Keeps `pocketline clean` from these paths. DVC's folders and scratch ones need none."""

    @property
    def draws(self) -> bool:
        return self.until in ("evaluate", "track") and not self.numbers_only

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self.workspace.root)

    @cached_property
    def core(self) -> Code:
        """The code that every run uses: the tasks, and what reads each component for them."""
        tasks = [f"pipeline.tasks.{file.stem}" for file in sorted(PACKAGE.glob("tasks/[a-z]*.py"))]
        readers = [
            "learners.contract",
            "transforms.contract",
            "features.extraction",
            "learners.budget",
        ]
        return importing.load(self.codebase, *tasks, *(f"pipeline.{name}" for name in readers))

    def code_digest(self, *modules: str) -> str:
        """Of some of Pocketline's own modules, and what they use."""
        return self.codebase.code(*(f"pipeline.{module}" for module in modules)).digest
