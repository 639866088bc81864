"""Printing. Everything is plain text: a label such as `[red]` is never taken for markup."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from pipeline.system.bars import Advance, bar_maker

_COLUMN_SPACING = 2
_WIDER_THAN_ANY_TABLE = 10_000

_plain_console = partial(Console, markup=False, highlight=False, emoji=False)
_stdout = _plain_console()
_stderr = _plain_console(stderr=True)


def say(text: str = "") -> None:
    """Print a line."""
    _stdout.print(text, soft_wrap=True)


def aside(text: str) -> None:
    """Print a remark to stderr, so that it stays out of piped output."""
    _stderr.print(text, soft_wrap=True)


def complain(text: str) -> None:
    """Print an error to stderr, in red."""
    _stderr.print(text, style="red", soft_wrap=True)


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], droppable: Sequence[str] = ()
) -> None:
    """Print a table, and never wrap a cell.

    While it is too wide for the terminal, it loses the `droppable` columns, in that order.
    """
    columns = {title: [row[index] for row in rows] for index, title in enumerate(header)}
    if _stdout.is_terminal:
        for title in droppable:
            if _width(columns) > _stdout.width:
                columns.pop(title, None)
    grid = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in zip(*columns.values(), strict=True):
        grid.add_row(*row)
    _plain_console(width=_WIDER_THAN_ANY_TABLE).print(grid)


def count_of_runs(runs: int) -> str:
    """Return a number of runs in words, such as `1 run` or `1,200 runs`."""
    return "1 run" if runs == 1 else f"{runs:,} runs"


class Notes:
    """A function that prints each note the first time that it is given."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress bars that are opened within it, if stderr is a terminal."""
    if not _stderr.is_terminal:
        yield
        return
    from rich.progress import Progress

    display = Progress(console=_stderr, transient=True, refresh_per_second=4)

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


def _width(columns: Mapping[str, list[str]]) -> int:
    width = 0
    for title, cells in columns.items():
        width += max(cell_len(text) for text in [title, *cells]) + _COLUMN_SPACING
    return width
