"""How a command's runs are to appear in MLflow."""

import time
from collections.abc import Iterator

from pipeline.analysis.records import NOTE
from pipeline.analysis.results import undisputed
from pipeline.engine.provenance import Provenance, files_of
from pipeline.engine.runs import Run
from pipeline.storage import digests
from pipeline.storage.package import PACKAGE
from pipeline.storage.workspace import Workspace
from pipeline.tracking.entries import Entry


def entries_of(runs: list[Run], workspace: Workspace, sweep: str | None) -> dict[Run, list[Entry]]:
    """One for each experiment that a run is wanted in. A sweep is named by its runs, by default."""
    sweep = sweep or digests.of(sorted(run.fingerprint for run in runs))[:8]
    provenance, now = Provenance(workspace.root, runs), time.time_ns()
    source = {"mlflow.source.name": "dvc repro" if workspace.under_dvc else "pocketline"}
    namesakes: dict[str, list[dict[str, str]]] = {}
    for run in runs:
        namesakes.setdefault(run.name, []).append(run.setup)
    alike = {name: undisputed(setups) for name, setups in namesakes.items()}

    def each(run: Run, number: int) -> Iterator[Entry]:
        for to in run.tracking:
            files = files_of(run) if to.log_model else []
            own = [file for file in files if not file.path.is_relative_to(PACKAGE)]
            yield Entry(
                folder=str(workspace.run(run.folder_name)),
                fingerprint=run.fingerprint,
                experiment=to.experiment,
                sweep=sweep,
                asked=now + number,
                place=int(run.fingerprint[:4], 16) if len(runs) == 1 else number,
                telling=[key for key in run.setup if key not in alike[run.name]],
                origin=source | provenance.tags(run),
                tags=to.tags | ({NOTE: to.note} if to.note else {}),
                sources=provenance.sources(run),
                force=run.force,
                log_model=to.log_model,
                own_code={file.name: file.text.decode(errors="replace") for file in own},
            )

    return {run: list(each(run, number)) for number, run in enumerate(runs)}
