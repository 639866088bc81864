"""`pocketline compare`: a leaderboard against a baseline, with paired tests."""

import sys

from pipeline.analysis.leaderboard import leaderboards
from pipeline.analysis.setups import groups_of
from pipeline.commands import terminal
from pipeline.report import tables
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading


def main(
    experiment: str | None, condition: str, last: bool, baseline: str | None, form: str
) -> None:
    with reading(Workspace.here()) as reader:
        boards = leaderboards(groups_of(reader.current(experiment, condition, last)), baseline)
    if form == "csv":
        sys.stdout.buffer.write(tables.as_csv(boards))
    elif form == "text":
        for table in map(tables.table, boards):
            terminal.say(table.title)
            terminal.table(table.header, table.rows, spare=("wins–losses", "pairs"))
            terminal.say("".join(f"{remark}\n" for remark in table.remarks))
    else:
        write = tables.as_markdown if form == "markdown" else tables.as_latex
        sys.stdout.buffer.write("\n".join(write(tables.table(b)) for b in boards).encode())
