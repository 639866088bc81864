"""One command's dealings with the store. They go on in the logging process, in the background."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import PocketlineError, explain
from pipeline.storage.workspace import Workspace
from pipeline.tracking import process
from pipeline.tracking.address import Address

if TYPE_CHECKING:
    from pipeline.tracking.logger import Logger


@dataclass(frozen=True)
class Entry:
    """A run's folder, and how it is to be logged."""

    folder: str
    experiment: str
    sweep: str
    asked: int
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


@dataclass(frozen=True)
class Logged:
    address: Address
    sweep: str
    new: int
    old: int
    failures: list[str]


class Client:
    def __init__(self, workspace: Workspace, sweep: str, read_only: bool = False) -> None:
        self.address, self.sweep = Address.of(workspace), sweep
        self._was_absent = self.address.is_absent
        self._process = process.start()
        if not (read_only and self._was_absent):
            self._process.submit(_open, self.address, read_only)

    def has(self, experiment: str, fingerprint: str) -> bool:
        return not self._was_absent and self._process.submit(_has, experiment, fingerprint).result()

    def restore(self, experiment: str, fingerprint: str, folder: Path) -> Future[None] | None:
        """Ask for the folder of a run that the store may have and the disk does not."""
        if self._was_absent:
            return None
        return self._process.submit(_restore, experiment, fingerprint, folder)

    def log(self, entry: Entry) -> Future[bool]:
        return self._process.submit(_log, entry)

    def wait(self, logs: list[Future[bool]]) -> Logged:
        failures = [str(error) for log in logs if (error := log.exception())]
        new = sum(log.result() for log in logs if not log.exception())
        return Logged(self.address, self.sweep, new, len(logs) - len(failures) - new, failures)


# What follows runs in the logging process.

_opened: list["Logger | Exception | None"] = [None]
"""The store; or why it cannot be used; or None if it is only to be read, and holds nothing."""


def _open(address: Address, read_only: bool) -> None:
    from pipeline.tracking.logger import Logger
    from pipeline.tracking.store import NoRuns, Store

    try:
        _opened[0] = Logger(Store(address, create=not read_only))
    except NoRuns:
        _opened[0] = None
    except Exception as error:
        _opened[0] = PocketlineError(explain(error))


@contextmanager
def _logger() -> Iterator["Logger"]:
    """A store that cannot even be asked is not tried again for each run that is left."""
    logger = _opened[0]
    if logger is None or isinstance(logger, Exception):
        raise logger or PocketlineError("no store is open")
    try:
        yield logger
    except Exception as error:
        if not logger.store.answers():
            _opened[0] = PocketlineError(explain(error))
        raise


def _has(experiment: str, fingerprint: str) -> bool:
    if _opened[0] is None:
        return False
    with _logger() as logger:
        return logger.find(experiment, fingerprint) is not None


def _restore(experiment: str, fingerprint: str, folder: Path) -> None:
    with _logger() as logger:
        logger.restore(experiment, fingerprint, folder)


def _log(entry: Entry) -> bool:
    with _logger() as logger:
        return logger.log(entry)
