"""What a command tells the logging process."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A run, and how it is to be logged."""

    folder: str
    fingerprint: str
    experiment: str
    sweep: str
    asked: int
    """When the command asked for it, in nanoseconds."""
    place: int
    """Among the command's runs, which gives it its colour."""
    distinguishing: list[str]
    """The params that tell it from its namesakes in the command."""
    origin: dict[str, str]
    """Tags that say where its code came from. A finished run keeps those that it has."""
    tags: dict[str, str]
    """The user's own."""
    sources: dict[str, str]
    """The text of the uncommitted files that it used."""
    force: bool
    log_model: bool
    own_code: dict[str, str]
    """The text of the user's files that its MLflow model needs."""
    took: float = 0.0
    """Seconds of computing."""


@dataclass(frozen=True)
class LiveStatus:
    """How a run stands that is still being computed."""

    name: str
    params: dict[str, str]
    """Those that are settled."""
    text: str
    e_in: tuple[int, float] | None
    """An iteration, and E_in there."""
