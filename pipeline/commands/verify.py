"""`pocketline verify`: compute runs again from nothing, and say whether they are the same."""

from pathlib import Path

from pipeline.commands.recompute import Recomputation, recompute
from pipeline.commands.terminal import count_of_runs, say
from pipeline.errors import PocketlineError
from pipeline.results.run_result import RECORD, RunResult, read_results
from pipeline.storage.workspace import Workspace


def main(runs: list[str]) -> None:
    """Verify the runs with these folders, names or ids; or all current runs, if none is given."""
    workspace = Workspace.here()
    run_folders = [run for run in runs if Path(run, RECORD).is_file()]
    names = [run for run in runs if run not in run_folders]
    results = read_results(Path(folder) for folder in run_folders)
    if run_folders and not names:
        _verify(results, workspace)
        return

    from pipeline.tracking.reading import reading  # MLflow is slow to import

    with reading(workspace) as reader:
        if names:
            results += [reader.named(name)[0] for name in names]
        else:
            results = reader.current(None, "")
        _verify(results, workspace)


def _verify(results: list[RunResult], workspace: Workspace) -> None:
    """Print a line for each run as it is recomputed, and fail unless all of them are the same."""
    different = 0
    failed = 0
    for recomputation in recompute(results, workspace):
        say(_sentence(recomputation))
        if recomputation.failure is not None:
            failed += 1
        elif recomputation.difference:
            different += 1

    total = count_of_runs(len(results))
    problems = []
    if different:
        problems.append(f"{different} of {total} did not give the same numbers.")
    if failed:
        problems.append(f"{failed} of {total} could not be computed.")
    if problems:
        raise PocketlineError(" ".join(problems))
    say(f"{total} gave the same numbers.")


def _sentence(recomputation: Recomputation) -> str:
    run = recomputation.original
    id_or_folder = run.run_id[:8] if run.experiment else run.run_id
    name = f"{run.name} ({id_or_folder})"
    changes = "; ".join(recomputation.changes)
    if recomputation.failure is not None:
        return f"{name}: cannot be computed now. {recomputation.failure}"
    if recomputation.difference:
        cause = "Look for randomness that ignores the seed"
        if changes:
            cause = f"What has changed: {changes}"
        return f"{name}: DIFFERENT: {recomputation.difference}. {cause}."
    if changes:
        return f"{name}: the same, although this has changed: {changes}"
    return f"{name}: the same"
