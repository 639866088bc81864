"""`Client`: how a command uses MLflow. The work goes on in the logging process, meanwhile."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path

from pipeline.storage.workspace import Workspace
from pipeline.system.bars import progress_bar
from pipeline.tracking import calls, process
from pipeline.tracking.address import Address
from pipeline.tracking.entries import Entry, LiveStatus
from pipeline.tracking.views import View

PATIENCE = 8
"""Seconds without an answer from the store, after which a command stops waiting in silence."""


@dataclass(frozen=True)
class Logged:
    """What came of logging a command's runs."""

    new: int
    old: int
    """How many the store had already."""
    failures: list[str]
    links: list[str]
    """A link to each experiment's view of the runs, if a server has a UI."""


class Client:
    """One command's requests to the logging process, which does them in order."""

    def __init__(self, workspace: Workspace, read_only: bool = False) -> None:
        self.address = Address.of(workspace)
        self._store_was_absent = self.address.is_absent
        self._process = process.start()
        self._logs: list[Future[bool]] = []
        self._view_routes: list[Future[str]] = []
        self._restoring: dict[Path, Future[None]] = {}
        self._showing: Future[None] | None = None
        if not (read_only and self._store_was_absent):
            self._process.submit(calls.open_store, self.address, read_only)

    def has(self, experiment: str, fingerprint: str) -> bool:
        """Return whether the experiment has a finished run with this fingerprint."""
        if self._store_was_absent:
            return False
        return self._process.submit(calls.has, experiment, fingerprint).result()

    def restore(self, experiment: str, fingerprint: str, folder: Path) -> None:
        """Ask for the folder of a run that the store may have and the disk does not."""
        if not self._store_was_absent:
            request = self._process.submit(calls.restore, experiment, fingerprint, folder)
            self._restoring[folder] = request

    def await_restored(self, folder: Path) -> None:
        """Wait for the answer to `restore`. A silent server is given up on, for all the runs."""
        if folder not in self._restoring:
            return
        timeout = PATIENCE if self.address.is_server else None
        if wait([self._restoring[folder]], timeout).not_done:
            self._restoring.clear()

    def save_view(self, view: View) -> None:
        """Save a view of the command's runs for MLflow's UI."""
        self._view_routes.append(self._process.submit(calls.save_view, view))

    def show(self, running: list[tuple[Entry, LiveStatus]]) -> None:
        """Show these runs as RUNNING, unless the store is still busy with the last such update."""
        if self._showing is None or self._showing.done():
            self._showing = self._process.submit(calls.show, running)

    def abandon(self, status: str | None, only: Entry | None = None) -> Future[None]:
        """End the runs that have been shown. With no status, they are left to a later stage."""
        return self._process.submit(calls.abandon, status, only)

    def log(self, entry: Entry) -> None:
        """Have a finished run logged, without waiting for it."""
        self._logs.append(self._process.submit(calls.log, entry))

    def wait(self, note: Callable[[str], None]) -> Logged:
        """Wait until every run is logged or has failed. `note` is told if the store is silent."""
        waiting = {log for log in self._logs if not log.done()}
        with progress_bar("Logging", len(waiting)) as advance:
            while waiting:
                done, waiting = wait(waiting, PATIENCE, FIRST_COMPLETED)
                advance(len(done))
                if not done:
                    note(
                        f"Waiting for {self.address} to take the runs. They are safe on disk, so "
                        "you may press Ctrl-C, and the same command logs them later."
                    )
        failures = [str(log.exception()) for log in self._logs if log.exception()]
        are_new = [log.result() for log in self._logs if not log.exception()]
        return Logged(
            new=are_new.count(True),
            old=are_new.count(False),
            failures=failures,
            links=[] if failures else self._links(),
        )

    def _links(self) -> list[str]:
        routes = [route.result() for route in self._view_routes if not route.exception()]
        site = self.address.site
        return [site + route for route in routes] if site else []
