"""The command: read the store, and write `outputs/report/`."""

import argparse

from pipeline import folders, terminal
from pipeline.errors import PocketlineError
from pipeline.tables import records_as_csv
from pipeline.workspace import Workspace


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("pocketline report", description="Writes outputs/report/.")
    parser.add_argument("--experiment", help="only this MLflow experiment")
    parser.add_argument("--filter", default="", help="an MLflow filter: params.model = 'pocket'")
    given = parser.parse_args(arguments)

    from pipeline.report.page import render
    from pipeline.tracking.reading import reading

    workspace = Workspace.here()
    with reading(workspace) as reader:
        runs = list(reader.runs(given.experiment, given.filter))
        if not runs:
            raise PocketlineError("No finished run matches. Widen --filter or --experiment.")
        page = render(runs, reader.artifact)
    params = sorted({key for run in runs for key in run.params})
    rows = [
        {"run_id": run.run_id, "run": run.name, "experiment": run.experiment}
        | {key: run.params.get(key, "") for key in params}
        | dict(sorted(run.metrics.items()))
        | {key: run.tags[key] for key in ("data_digest", "code_digest", "command")}
        for run in runs
    ]
    folder = workspace.outputs / "report"
    folders.write(folder, {"runs.csv": records_as_csv(rows), "report.html": page.encode()})
    page_path, table_path = (workspace.show(folder / n) for n in ("report.html", "runs.csv"))
    terminal.say(f"{len(runs):,} runs are in {page_path} and {table_path}.")
