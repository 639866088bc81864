"""One callback, through which training says how far it has come."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class ErrorSoFar:
    """E_in at one iteration of a training that is still under way."""

    iteration: int
    epoch_length: int
    by_readout: Mapping[str, float]
    """For each of `last`, `pocket` and `average` whose E_in is known by now."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    unit: str
    """What is counted, such as "iterations" or "folds"."""
    e_in: Callable[[], ErrorSoFar] | None
    """It may cost a pass over the rows. Call it from within the callback, or not at all."""


class Report(Protocol):
    def __call__(self, done: int, e_in: Callable[[], ErrorSoFar] | None = None) -> None:
        """Say that `done` units are finished."""


Callback = Callable[[Progress], None]
_callback: ContextVar[Callback | None] = ContextVar("callback", default=None)


@contextmanager
def listening(callback: Callback | None) -> Iterator[None]:
    """Send the progress of the work that this thread does within the block to `callback`."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


@contextmanager
def reporting(total: int, unit: str) -> Iterator[Report]:
    """Give a loop of `total` steps a function with which to report its progress.

    Only the outermost loop that has several steps is heard: "3 of 10 folds" says more than the
    iterations of one fold do.
    """
    callback = _callback.get()
    if callback is None or total <= 1:
        yield _unheard
        return

    def report(done: int, e_in: Callable[[], ErrorSoFar] | None = None) -> None:
        callback(Progress(done, total, unit, e_in))

    report(0)
    with listening(None):
        yield report


def _unheard(done: int, e_in: Callable[[], ErrorSoFar] | None = None) -> None:
    """Drop a report that nobody is listening to."""
