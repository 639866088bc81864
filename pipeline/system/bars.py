"""Progress bars, for code that does not know whether there is a terminal to show them in."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
"""Moves a bar on by this amount."""
BarMaker = Callable[[str, int | None], AbstractContextManager[Advance]]


def _invisible_bar(title: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


bar_maker: ContextVar[BarMaker] = ContextVar("bar_maker", default=_invisible_bar)
"""A command sets this to the terminal's."""


def progress_bar(title: str, total: int | None) -> AbstractContextManager[Advance]:
    """Show a bar for as long as the block lasts. The total is None if it is not known."""
    return bar_maker.get()(title, total)
