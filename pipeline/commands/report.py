"""`pocketline report`: the runs in the store as one HTML page and one CSV file."""

from pathlib import Path

from pipeline.analysis.leaderboard import leaderboards
from pipeline.analysis.setups import groups_of
from pipeline.commands.terminal import counted, say
from pipeline.report.page import render
from pipeline.results.run_result import RunResult
from pipeline.storage import folders
from pipeline.storage.tables import records_as_csv
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading


def main(
    experiment: str | None, condition: str, last: bool, baseline: str | None, output: Path | None
) -> None:
    workspace = Workspace.here()
    with reading(workspace) as reader:
        runs = reader.current(experiment, condition, last)
        page = render(leaderboards(groups_of(runs), baseline), _scope(runs, condition, last))
    output = (output or workspace.outputs / "report").absolute()
    is_file = output.suffix.lower() in (".html", ".htm")
    paths = (
        (output, output.with_suffix(".csv"))
        if is_file
        else (output / "report.html", output / "runs.csv")
    )
    page = (
        page.replace("<code>runs.csv</code>", "The CSV file beside this page") if is_file else page
    )
    for path, content in zip(
        paths, (page.encode(), records_as_csv([r.row for r in runs])), strict=True
    ):
        with folders.replacing(path) as file:
            file.write(content)
    where = " and ".join(map(workspace.show, paths))
    say(f"{counted(len(runs))} {'are' if runs[1:] else 'is'} in {where}.")


def _scope(runs: list[RunResult], condition: str, last: bool) -> str:
    names = sorted({run.experiment for run in runs})
    where = f"experiment{'s' * (len(names) > 1)} {', '.join(names)}"
    if last:
        where += ", from the last command"
    matching = f", where {condition}" if condition else ""
    return f"This covers {counted(len(runs))} of the {where}{matching}."
