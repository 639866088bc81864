"""What every step of one command shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pipeline.storage.claims import Claim
from pipeline.storage.workspace import Workspace

Stage = Literal["download", "features", "train", "evaluate", "track"]


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    until: Stage = "track"
    """The last stage to run."""
    note: Callable[[str], None] = lambda text: None
    """Takes what the user should know before the work is over."""
    claim: Claim = lambda paths: None
    """Keeps `pocketline clean` from these paths. DVC's folders and scratch ones need no claim."""
    numbers_only: bool = False
    """Leave the pictures out, as `verify` does."""

    @property
    def draws_pictures(self) -> bool:
        return self.until in ("evaluate", "track") and not self.numbers_only
