"""How long work tells of its progress, without knowing who shows it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Bars = Callable[[str, int | None], AbstractContextManager[Advance]]

bars: ContextVar[Bars] = ContextVar("bars", default=lambda *_: nullcontext(lambda amount: None))
"""A command sets this to the terminal's."""


def progress(title: str, total: int | None) -> AbstractContextManager[Advance]:
    return bars.get()(title, total)
