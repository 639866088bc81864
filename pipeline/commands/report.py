"""`pocketline report`: the runs in the store as one HTML page and one CSV file."""

from pathlib import Path

from pipeline.analysis.leaderboard import leaderboards
from pipeline.commands.terminal import count_of_runs, say
from pipeline.report.page import render
from pipeline.results.run_result import RunResult
from pipeline.storage import folders
from pipeline.storage.tables import records_as_csv
from pipeline.storage.workspace import Workspace
from pipeline.tracking.reading import reading


def main(
    experiment: str | None, condition: str, last: bool, baseline: str | None, output: Path | None
) -> None:
    """Write the report on the runs that match. `output` is a folder, or the page's own path."""
    workspace = Workspace.here()
    if output is None:
        output = workspace.outputs / "report"
    output = output.absolute()
    is_folder = output.suffix.lower() not in (".html", ".htm")
    page_path = output / "report.html" if is_folder else output
    csv_path = output / "runs.csv" if is_folder else output.with_suffix(".csv")

    with reading(workspace) as reader:
        runs = reader.current(experiment, condition, last)
        boards = leaderboards(runs, baseline)
        page = render(boards, scope=_scope(runs, condition, last), has_runs_csv=is_folder)
    with folders.replacing(page_path) as file:
        file.write(page.encode())
    with folders.replacing(csv_path) as file:
        file.write(records_as_csv([run.row for run in runs]))

    where = f"{workspace.show(page_path)} and {workspace.show(csv_path)}"
    verb = "are" if len(runs) > 1 else "is"
    say(f"{count_of_runs(len(runs))} {verb} in {where}.")


def _scope(runs: list[RunResult], condition: str, last: bool) -> str:
    """Return the sentence that says which runs the page covers."""
    names = sorted({run.experiment for run in runs})
    noun = "experiments" if len(names) > 1 else "experiment"
    sentence = f"This covers {count_of_runs(len(runs))} of the {noun} {', '.join(names)}"
    if last:
        sentence += ", from the last command"
    if condition:
        sentence += f", where {condition}"
    return f"{sentence}."
