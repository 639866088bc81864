"""Printing. Everything is plain text: a label such as `[red]` is never taken for markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from pipeline.system.bars import Advance, bar_maker

_out = Console(markup=False, highlight=False, emoji=False)
_err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "") -> None:
    _out.print(text, soft_wrap=True)


def aside(text: str) -> None:
    """A remark that must stay out of piped output."""
    _err.print(text, soft_wrap=True)


def complain(text: str) -> None:
    _err.print(text, style="red", soft_wrap=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], spare: Sequence[str] = ()) -> None:
    """No cell is ever wrapped. A narrow terminal loses the `spare` columns, in that order."""
    columns = {title: [row[k] for row in rows] for k, title in enumerate(header)}
    for title in spare if _out.is_terminal else ():
        if sum(2 + max(map(cell_len, [t, *cells])) for t, cells in columns.items()) > _out.width:
            columns.pop(title, None)
    grid = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in zip(*columns.values(), strict=True):
        grid.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(grid)


def counted(runs: int) -> str:
    return f"{runs:,} run{'s' * (runs != 1)}"


class Notes:
    """Says each note once."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Bars, when there is a terminal to show them in."""
    if not _err.is_terminal:
        yield
        return
    from rich.progress import Progress

    display = Progress(console=_err, transient=True, refresh_per_second=4)

    @contextmanager
    def bar(title: str, total: int | None) -> Iterator[Advance]:
        task = display.add_task(title, total=total)
        display.start()
        try:
            yield lambda amount: display.advance(task, amount)
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()

    token = bar_maker.set(bar)
    try:
        yield
    finally:
        bar_maker.reset(token)
