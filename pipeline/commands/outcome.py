"""What a command says at its end: its results, where things are, and what went wrong."""

import os
import shlex
import shutil
import sysconfig
from collections import Counter
from dataclasses import replace
from itertools import islice

from pipeline.commands import terminal
from pipeline.commands.results_table import print_published, print_results
from pipeline.commands.terminal import count_of_runs, say
from pipeline.config.job import Job
from pipeline.errors import PocketlineError
from pipeline.results.names import Params, shared_params
from pipeline.stages.context import Context
from pipeline.stages.execute import CommandOutcome, State
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.storage.workspace import Workspace
from pipeline.tracking.client import Client

MAX_DRY_RUN_ROWS = 500
_KEYS_IN_OTHER_COLUMNS = ("pair", "model", "iterations", "epochs", "seed")


def conclude(outcome: CommandOutcome, jobs: list[Job], context: Context) -> None:
    """Print what came of a command. Raise an error if any run failed, or could not be logged."""
    workspace = context.workspace
    if outcome.ready:
        places = ", ".join(workspace.show(folder) for folder in outcome.ready)
        say(f"{context.until}: ready in {places}")
        return
    if outcome.states:
        _print_dry_run(outcome.states)
        return

    # Under DVC the track stage follows, and has the last word.
    is_last_stage = outcome.client is not None or not workspace.under_dvc
    if outcome.summary and is_last_stage:
        results = outcome.results
        print_results(results)
        print_published(results, jobs[0].config.published)
        plots = results[0].folder if len(results) == 1 else results[0].folder.parent
        say(f"Comparison and table: {workspace.show(outcome.summary)}")
        say(f"Each run's plots:     {workspace.show(plots)}")

    problems = _failure_messages(outcome.failures)
    if outcome.client:
        problems += wait_for_logging(outcome.client, workspace)
        if len(outcome.results) > 2 and not problems:
            say(f"Their filter:         tags.sweeps LIKE '%{outcome.entries[0].sweep}%'")
    else:
        ready = count_of_runs(outcome.run_count - len(outcome.failures))
        say(f"{context.until}: {ready} ready, not yet logged.")
    if problems:
        raise PocketlineError("\n".join(problems))


def conclude_job(
    outcome: CommandOutcome, jobs: list[Job], context: Context, searching: bool
) -> None:
    """Print what came of one job of a multirun.

    While a sweeper is `searching`, a trial shows only the held-out error that the sweeper goes by.
    """
    if searching:
        for result in outcome.results:
            metric = str(result.held_out_metric)
            say(f"{result.label}: {metric} {result.metrics[metric]:.6g}")
        outcome = replace(outcome, summary=None)
    conclude(outcome, jobs, context)


def wait_for_logging(client: Client, workspace: Workspace) -> list[str]:
    """Wait for the store, print what it has taken, and return a message for what it has not."""
    with terminal.showing_progress():
        logged = client.wait(terminal.Notes())
    if logged.failures:
        return [
            f"{count_of_runs(len(logged.failures))} could not be logged to {client.address}: "
            f"{logged.failures[0]}\nThe results are safe in {workspace.show(workspace.outputs)}. "
            "The same command logs them once the store works."
        ]
    if logged.new or logged.old:
        sentence = f"Logged {count_of_runs(logged.new)}"
        if logged.old:
            sentence += f"; {logged.old} already finished and not repeated (--force repeats them)"
        say(f"{sentence}.")
        for link in logged.links:
            say(f"See them in MLflow:   {link}")
        if not client.address.is_server:
            say(f"See them in MLflow:   {_pocketline_command()} ui")
    return []


def _failure_messages(failures: dict[PlannedRun, str]) -> list[str]:
    """Return one message for each reason why runs failed."""
    runs_by_reason: dict[str, list[PlannedRun]] = {}
    for run, reason in failures.items():
        runs_by_reason.setdefault(reason, []).append(run)
    messages = []
    for reason, runs in runs_by_reason.items():
        others = f" and {len(runs) - 1} more" if len(runs) > 1 else ""
        messages.append(f"{runs[0].name}{others} failed. {reason}")
    return messages


def _pocketline_command() -> str:
    """Return the command as the user must type it.

    `make run` has .venv on its own path, but the user's shell may not.
    """
    on_path = shutil.which("pocketline", path=os.environ.get("POCKETLINE_USER_PATH"))
    installed = shutil.which("pocketline", path=sysconfig.get_path("scripts"))
    if on_path or not installed:
        return "pocketline"
    # Windows' shells quote in different ways, and no relative path leads to another drive.
    if os.name == "nt":
        return installed
    return shlex.quote(os.path.relpath(installed))


def _print_dry_run(states: dict[PlannedRun, State]) -> None:
    """Print a table of the runs that a command would make, and what is left to do for each."""
    params_by_run = {run: run.params for run in islice(states, MAX_DRY_RUN_ROWS)}
    shared = shared_params(list(params_by_run.values()))
    rows = [
        {
            "run": run.name,
            "budget": f"{params['epochs']} epochs" if "epochs" in params else params["iterations"],
            "seed": params["seed"],
            "settings": _settings_cell(run, params, shared),
            "state": states[run],
        }
        for run, params in params_by_run.items()
    ]
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    terminal.table(header, [[row[column] for column in header] for row in rows])
    if len(states) > MAX_DRY_RUN_ROWS:
        say(f"… and {len(states) - MAX_DRY_RUN_ROWS:,} more.")
    counts = sorted(Counter(states.values()).items())
    say(f"Dry run: {', '.join(f'{count} {state}' for state, count in counts)}.")


def _settings_cell(run: PlannedRun, params: Params, shared: Params) -> str:
    """Return the params in which a dry run's rows differ, and the lists that `select` tries."""
    words = []
    for key, value in params.items():
        if key in shared:
            is_shown = bool(run.select) and value.startswith("[")
        else:
            is_shown = key not in _KEYS_IN_OTHER_COLUMNS
        if is_shown:
            words.append(f"{key}={value}")
    return " ".join(words)
