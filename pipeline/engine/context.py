"""What every step of one command shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pipeline.code.codebase import Codebase, current_codebase
from pipeline.code.files import Code
from pipeline.storage.claims import Claim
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

    @property
    def codebase(self) -> Codebase:
        return current_codebase()

    @property
    def core(self) -> Code:
        """The code of Pocketline's that every run uses."""
        return self.codebase.builtin.core

    def code_digest(self, *modules: str) -> str:
        """Return a digest of some of Pocketline's own modules, and all that they import."""
        return self.codebase.builtin.everything_in(*(f"pipeline.{m}" for m in modules)).digest
