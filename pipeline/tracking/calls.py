"""The functions that a `Client` calls in the logging process, and the store that they share.

The command imports this module too, to name them. So MLflow is imported only within functions.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import PocketlineError, explain
from pipeline.tracking.address import Address
from pipeline.tracking.entries import Entry, LiveStatus
from pipeline.tracking.views import View

if TYPE_CHECKING:
    from pipeline.tracking.logger import Logger

_logger: "Logger | None" = None
"""None if the store cannot be used, or is only to be read and has not been made."""
_failure: str | None = None
"""Why the store cannot be used."""


def open_store(address: Address, read_only: bool) -> None:
    """Open the store for the calls that follow. If that fails, each of them says why."""
    from pipeline.tracking.logger import Logger
    from pipeline.tracking.store import NoRuns, Store

    global _logger, _failure
    _logger = None
    _failure = None
    try:
        _logger = Logger(Store(address, create=not read_only))
    except NoRuns:
        pass
    except Exception as error:
        _failure = explain(error)


def has(experiment: str, fingerprint: str) -> bool:
    """Return whether the experiment has a finished run with this fingerprint."""
    if _logger is None and _failure is None:
        return False
    with _using_logger() as logger:
        return logger.store.finished_run(experiment, fingerprint) is not None


def restore(experiment: str, fingerprint: str, folder: Path) -> None:
    """Fetch a run's folder back from the store, if it is there."""
    from pipeline.tracking.artifacts import restore_folder

    with _using_logger() as logger:
        run = logger.store.finished_run(experiment, fingerprint)
        if run:
            restore_folder(logger.store, run, folder)


def save_view(view: View) -> str:
    """Save a view, and return its route in the UI."""
    from pipeline.tracking import saved_views

    with _using_logger() as logger:
        return saved_views.save(logger.store, view)


def show(running: list[tuple[Entry, LiveStatus]]) -> None:
    """Call `Logger.show` for each run."""
    with _using_logger() as logger:
        for entry, status in running:
            logger.show(entry, status)


def abandon(status: str | None, only: Entry | None = None) -> None:
    """Call `Logger.abandon`."""
    with _using_logger() as logger:
        logger.abandon(status, only)


def log(entry: Entry) -> bool:
    """Call `Logger.log`."""
    with _using_logger() as logger:
        return logger.log(entry)


@contextmanager
def _using_logger() -> Iterator["Logger"]:
    """Yield the logger. A store that has stopped answering is not tried again for each run."""
    global _logger, _failure
    logger = _logger
    if logger is None:
        raise PocketlineError(_failure or "no store is open")
    try:
        with logger.store.explaining_refusals():
            yield logger
    except Exception as error:
        if not logger.store.answers():
            _logger = None
            _failure = explain(error)
        raise
