"""`pocketline compare`: a leaderboard against a baseline, with paired tests."""

import sys

from pipeline.analysis.leaderboard import leaderboards
from pipeline.commands import terminal
from pipeline.report import formats
from pipeline.report.tables import Table, leaderboard_table
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading

_MARKUP_WRITERS = {"markdown": formats.as_markdown, "latex": formats.as_latex}


def main(
    experiment: str | None, condition: str, last: bool, baseline: str | None, form: str
) -> None:
    """Print the leaderboards of the runs that match, as `text`, `csv`, `markdown` or `latex`."""
    with reading(Workspace.here()) as reader:
        boards = leaderboards(reader.current(experiment, condition, last), baseline)
    if form == "text":
        for board in boards:
            _print_table(leaderboard_table(board))
    elif form == "csv":
        sys.stdout.buffer.write(formats.leaderboards_as_csv(boards))
    else:
        as_markup = _MARKUP_WRITERS[form]
        tables = [as_markup(leaderboard_table(board)) for board in boards]
        sys.stdout.buffer.write("\n".join(tables).encode())


def _print_table(table: Table) -> None:
    terminal.say(table.title)
    terminal.table(table.header, table.rows, droppable=("wins–losses", "pairs"))
    for remark in table.remarks:
        terminal.say(remark)
    terminal.say()
