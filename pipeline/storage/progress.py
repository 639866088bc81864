"""How long work tells of its progress, without knowing who watches."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

Advance = Callable[[float], None]
Bars = Callable[[str, int | None], AbstractContextManager[Advance]]

bars: ContextVar[Bars] = ContextVar("bars", default=lambda *_: nullcontext(lambda amount: None))
"""A command sets this to the terminal's."""


def progress(title: str, total: int | None) -> AbstractContextManager[Advance]:
    return bars.get()(title, total)


@dataclass(frozen=True)
class Errors:
    """E_in at one iteration of a history that is still being made or counted."""

    iteration: int
    latest: float
    least: float | None
    """Up to that iteration, if it is known."""
    of_walk: bool
    """Whether they are a walk's own weights, and not some reading of them."""


@dataclass
class Meter:
    """Another thread may read it at any time. Work that nobody reads pays nothing for it."""

    title: str
    total: int
    done: Callable[[], int]
    errors: Callable[[], Errors | None] = lambda: None


meters: ContextVar[list[Meter] | None] = ContextVar("meters", default=None)
"""This thread's running meters, the outermost first, if anyone is watching it."""


@contextmanager
def metered(meter: Meter) -> Iterator[None]:
    running = meters.get()
    if running is None or meter.total <= 1:
        yield
        return
    running.append(meter)
    try:
        yield
    finally:
        running.pop()


def counting(steps: range, title: str) -> Iterator[int]:
    done = 0
    with metered(Meter(title, len(steps), lambda: done)):
        for done in steps:
            yield done
