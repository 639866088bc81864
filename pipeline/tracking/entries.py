"""What a command tells the logging process about a run."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A run, and how it is to be logged."""

    folder: str
    fingerprint: str
    experiment: str
    sweep: str
    """The id that all the runs of its command share."""
    asked: int
    """When the command asked for it, in nanoseconds."""
    place: int
    """Its position among the command's runs, which gives it its colour."""
    distinguishing: list[str]
    """The params that tell it from the command's other runs of the same name."""
    origin: dict[str, str]
    """Tags that say where its code came from. A finished run keeps those that it has."""
    tags: dict[str, str]
    """The user's own tags."""
    sources: dict[str, str]
    """The text of the uncommitted files that it used, by name."""
    force: bool
    log_model: bool
    own_code: dict[str, str]
    """The text of the user's files that its MLflow model needs, by name."""
    seconds: float = 0.0
    """The seconds that it took to compute."""


@dataclass(frozen=True)
class LiveStatus:
    """The state of a run that is still being computed."""

    name: str
    params: dict[str, str]
    """Empty while `select` has yet to choose them."""
    text: str
    """How far it is, in words."""
    e_in: tuple[int, float] | None
    """An iteration, and E_in there."""
