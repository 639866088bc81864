"""`pocketline verify`: compute runs again from nothing, and say whether they are the same."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from pipeline.commands.recompute import Verdict, verify
from pipeline.commands.terminal import counted, say
from pipeline.errors import PocketlineError
from pipeline.results.run_result import RECORD, RunResult, read_results
from pipeline.storage.workspace import Workspace


def main(runs: list[str]) -> None:
    workspace, differing, untried = Workspace.here(), 0, 0
    with ExitStack() as stack:
        records = list(_records(runs, workspace, stack))
        for verdict in verify(records, workspace):
            say(_sentence(verdict))
            differing += verdict.computed and bool(verdict.numbers)
            untried += not verdict.computed
    failures = {"did not give the same numbers": differing, "could not be computed": untried}
    if said := [f"{n} of {counted(len(records))} {how}." for how, n in failures.items() if n]:
        raise PocketlineError(" ".join(said))
    say(f"{counted(len(records))} gave the same numbers.")


def _sentence(verdict: Verdict) -> str:
    record, causes = verdict.record, "; ".join(verdict.causes)
    name = f"{record.name} ({record.run_id[:8] if record.experiment else record.run_id})"
    if not verdict.computed:
        return f"{name}: cannot be computed now. {verdict.numbers}"
    if not verdict.numbers:
        return f"{name}: the same" + (f", although this has changed: {causes}" if causes else "")
    why = f"What has changed: {causes}" if causes else "Look for randomness that ignores the seed"
    return f"{name}: DIFFERENT: {verdict.numbers}. {why}."


def _records(runs: list[str], workspace: Workspace, stack: ExitStack) -> Iterator[RunResult]:
    named = [run for run in runs if not Path(run, RECORD).is_file()]
    yield from read_results([Path(run) for run in runs if run not in named])
    if named or not runs:
        from pipeline.tracking.reading import reading

        reader = stack.enter_context(reading(workspace))
        yield from (reader.named(run)[0] for run in named) if runs else reader.current(None, "")
