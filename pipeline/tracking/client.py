"""One command's dealings with the store. They go on in the logging process, in the background."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import PocketlineError, explain
from pipeline.storage.workspace import Workspace
from pipeline.system.bars import progress_bar
from pipeline.tracking import process
from pipeline.tracking.address import Address
from pipeline.tracking.entries import Entry, LiveStatus
from pipeline.tracking.views import View

if TYPE_CHECKING:
    from pipeline.tracking.logger import Logger

PATIENCE = 8
"""Seconds without an answer from the store, after which a command stops waiting in silence."""


@dataclass(frozen=True)
class Logged:
    new: int
    old: int
    failures: list[str]
    links: list[str]
    """To each experiment's view of the runs, if a server has a UI."""


class Client:
    def __init__(self, workspace: Workspace, read_only: bool = False) -> None:
        self.address = Address.of(workspace)
        self._was_absent = self.address.is_absent
        self._process = process.start()
        self._logs: list[Future[bool]] = []
        self._views: list[Future[str]] = []
        self._restoring: dict[Path, Future[None]] = {}
        self._showing: Future[None] | None = None
        if not (read_only and self._was_absent):
            self._process.submit(_open, self.address, read_only)

    def has(self, experiment: str, fingerprint: str) -> bool:
        return not self._was_absent and self._process.submit(_has, experiment, fingerprint).result()

    def restore(self, experiment: str, fingerprint: str, folder: Path) -> None:
        """Ask for the folder of a run that the store may have and the disk does not."""
        if not self._was_absent:
            self._restoring[folder] = self._process.submit(
                _restore, experiment, fingerprint, folder
            )

    def await_restored(self, folder: Path) -> None:
        """A server that is silent is given up on, and the runs are computed."""
        patience = PATIENCE if self.address.is_server else None
        if (asked := self._restoring.get(folder)) and wait([asked], patience).not_done:
            self._restoring.clear()

    def save_view(self, view: View) -> None:
        self._views.append(self._process.submit(_save_view, view))

    def show(self, running: list[tuple[Entry, LiveStatus]]) -> None:
        """News that the store is too slow for is dropped."""
        if not self._showing or self._showing.done():
            self._showing = self._process.submit(_show, running)

    def abandon(self, status: str | None, only: Entry | None = None) -> Future[None]:
        return self._process.submit(_abandon, status, only)

    def log(self, entry: Entry) -> None:
        self._logs.append(self._process.submit(_log, entry))

    def wait(self, note: Callable[[str], None]) -> Logged:
        waiting: set[Future] = {log for log in self._logs if not log.done()}
        with progress_bar("Logging", len(waiting)) as advance:
            while waiting:
                done, waiting = wait(waiting, PATIENCE, FIRST_COMPLETED)
                advance(len(done))
                if not done:
                    note(
                        f"Waiting for {self.address} to take the runs. They are safe on disk, so "
                        "you may press Ctrl-C, and the same command logs them later."
                    )
        failures = [str(error) for log in self._logs if (error := log.exception())]
        new = sum(log.result() for log in self._logs if not log.exception())
        routes = [view.result() for view in self._views if not (failures or view.exception())]
        links = [self.address.site + route for route in routes if self.address.site]
        return Logged(new, len(self._logs) - len(failures) - new, failures, links)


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
        with logger.store.explaining():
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


def _save_view(view: View) -> str:
    with _logger() as logger:
        return logger.store.save_view(view)


def _show(running: list[tuple[Entry, LiveStatus]]) -> None:
    with _logger() as logger:
        for entry, news in running:
            logger.show(entry, news)


def _abandon(status: str | None, only: Entry | None = None) -> None:
    with _logger() as logger:
        logger.abandon(status, only)


def _log(entry: Entry) -> bool:
    with _logger() as logger:
        return logger.log(entry)


def orphaned() -> None:
    """The command has gone, so nothing will finish the runs that it showed as RUNNING."""
    _abandon("KILLED")
