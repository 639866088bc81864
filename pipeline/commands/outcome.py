"""What a command says at its end: results, where things are, and what went wrong."""

import os
import shlex
import shutil
import sysconfig
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np

from pipeline.analysis.chance import duplicates, gaps_within_chance, no_better_than_commonest
from pipeline.analysis.published import Published, against_published
from pipeline.commands import terminal
from pipeline.commands.terminal import counted, say
from pipeline.config.job import Job
from pipeline.errors import PocketlineError, brief
from pipeline.results.names import shared_params
from pipeline.results.run_result import RECENT, RunResult
from pipeline.stages.context import Context
from pipeline.stages.execute import Outcome, State
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.storage.workspace import Workspace
from pipeline.tracking.client import Client

MOST_ROWS = 20
MOST_LISTED = 500
_SWING = f"E_out, last {RECENT}"


def conclude(sweep: Outcome, jobs: list[Job], context: Context) -> None:
    workspace, results = context.workspace, sweep.results
    if sweep.ready:
        return say(f"{context.until}: ready in {', '.join(map(workspace.show, sweep.ready))}")
    if sweep.states:
        return _list_work(sweep.states)
    # Under DVC the track stage follows, and has the last word.
    if sweep.summary and (sweep.client or not workspace.under_dvc):
        _results(results)
        _published(results, jobs[0].config.published)
        say(f"Comparison and table: {workspace.show(sweep.summary)}")
        where = results[0].folder if len(results) == 1 else results[0].folder.parent
        say(f"Each run's plots:     {workspace.show(where)}")
    problems = []
    for reason, count in Counter(sweep.failures.values()).items():
        name = next(run.name for run, why in sweep.failures.items() if why == reason)
        problems.append(f"{name}{f' and {count - 1} more' if count > 1 else ''} failed. {reason}")
    if sweep.client:
        problems += say_logged(sweep.client, workspace)
        if len(results) > 2 and not problems:
            say(f"Their filter:         tags.sweeps LIKE '%{sweep.entries[0].sweep}%'")
    else:
        ready = counted(sweep.run_count - len(sweep.failures))
        say(f"{context.until}: {ready} ready, not yet logged.")
    if problems:
        raise PocketlineError("\n".join(problems))


def conclude_job(sweep: Outcome, jobs: list[Job], context: Context, searching: bool) -> None:
    """While a sweeper searches, its trials are shown by the error that it goes by, and no other."""
    if searching:
        for result in sweep.results:
            key = result.held_out_metric or ""
            say(f"{result.label}: {key} {result.metrics[key]:.6g}")
    conclude(replace(sweep, summary=None) if searching else sweep, jobs, context)


def say_logged(client: Client, workspace: Workspace) -> list[str]:
    """Waits for the store, and returns what went wrong."""
    with terminal.showing_progress():
        logged = client.wait(terminal.Notes())
    if logged.failures:
        return [
            f"{counted(len(logged.failures))} could not be logged to {client.address}: "
            f"{logged.failures[0]}\nThe results are safe in {workspace.show(workspace.outputs)}. "
            "The same command logs them once the store works."
        ]
    if logged.new or logged.old:
        old = f"; {logged.old} already finished and not repeated (--force repeats them)"
        say(f"Logged {counted(logged.new)}{old if logged.old else ''}.")
        for link in logged.links:
            say(f"See them in MLflow:   {link}")
        if not client.address.is_server:
            say(f"See them in MLflow:   {_command()} ui")
    return []


def _command() -> str:
    """As it must be typed. `make run` has .venv on its own path, but not on the user's."""
    on_path = shutil.which("pocketline", path=os.environ.get("POCKETLINE_USER_PATH"))
    installed = shutil.which("pocketline", path=sysconfig.get_path("scripts"))
    if on_path or not installed:
        return "pocketline"
    # Windows' shells quote in different ways, and no relative path leads to another drive.
    return installed if os.name == "nt" else shlex.quote(os.path.relpath(installed))


def _list_work(states: dict[PlannedRun, State]) -> None:
    setups = {run: run.params for run in islice(states, MOST_LISTED)}
    alike = shared_params(list(setups.values()))
    shown = {"pair", "model", "iterations", "epochs", "seed", *alike}
    rows = []
    for run, setup in setups.items():
        budget = f"{setup['epochs']} epochs" if "epochs" in setup else setup["iterations"]
        telling = [
            f"{k}={v}"
            for k, v in setup.items()
            if k not in shown or (v[:1] == "[" and run.select and k in alike)
        ]
        rows.append([run.name, budget, setup["seed"], " ".join(telling), states[run]])
    header = ["run", "budget", "seed", "settings", "state"]
    kept = [k for k in range(len(header)) if any(row[k] for row in rows)]
    terminal.table([header[k] for k in kept], [[row[k] for k in kept] for row in rows])
    if len(states) > MOST_LISTED:
        say(f"… and {len(states) - MOST_LISTED:,} more.")
    counts = Counter(states.values())
    say(f"Dry run: {', '.join(f'{n} {state}' for state, n in sorted(counts.items()))}.")


def _results(results: list[RunResult]) -> None:
    shown = results[:MOST_ROWS]
    rows = [_cells(result) for result in shown]
    titles = dict.fromkeys(title for row in rows for title in row)
    first = ("run", "E_cv", "E_val", "E_in", "E_out")
    header = [t for start in first for t in titles if t.startswith(start)]
    header += [title for title in titles if title not in header]
    spare = ("VC bound", "95% interval", "iterations")
    terminal.table(header, [[row.get(title, "") for title in header] for row in rows], spare)
    if hidden := len(results) - len(shown):
        say(f"… and {hidden} more: see results.csv, or `pocketline compare --last`.")
    for remark in [*no_better_than_commonest(results), *gaps_within_chance(results)]:
        say(remark)
    if any("E_out_mean" in result.metrics for result in results):
        say("Figures are medians over the seeds; seeds.csv has each seed's.")
    for result in shown:
        _remarks(result, few=len(results) <= 4)
    _choices([result for result in results if "selected" in result.tags])
    # A walk that converged gives the same at every larger budget, and the table shows that.
    same = [
        runs
        for runs in duplicates(results)
        if len({run.params["seed"] for run in runs}) > 1 or not runs[0].metrics["iterations_done"]
    ]
    if same:
        names = " and ".join(result.label for result in same[0][:3])
        more = f", as did {len(same) - 1} more sets of runs" if len(same) > 1 else ""
        say(f"{names} gave the very same result{more}. Count them as one.")


def _choices(results: list[RunResult]) -> None:
    """A line for each choice, with the runs that made it."""
    labels: dict[str, list[str]] = {}
    for r in results:
        labels.setdefault(f"{r.held_out_metric} chose {r.tags['selected']}", []).append(r.label)
    for choice, some in labels.items():
        say(f"{brief(some, 3)}: {choice}")


def _remarks(result: RunResult, few: bool) -> None:
    m, tags = result.metrics, result.tags
    if "E_out_mean" in m:
        means = [f"{key} {m[f'{key}_mean']:.4g}" for key in _MEANS if m.get(f"{key}_mean")]
        say(f"{result.label}, means: {', '.join(means)}")
    if "repeats" in tags:
        say(f"{result.label}: {tags['repeats']}.")
    if "most_confused" in tags:
        whose = " (first seed)" if "E_out_mean" in m else ""
        say(f"{result.label} confuses most{whose}: {tags['most_confused']}")
    if few and result.weights:
        say(_weights(result))


def _weights(result: RunResult) -> str:
    """Return the line of weights. Large inputs cancel against the bias, so it has six digits."""
    title = "mean weights" if "E_out_mean" in result.metrics else "weights"
    if result.weights_are_standardized:
        title += " for standardised inputs (standardize=false gives them in the data's units)"
    weights = ", ".join(f"{name} {value:.6g}" for name, value in result.weights.items())
    return f"{result.label}, {title}: {weights}"


_MEANS = ("E_in", "E_out", "cross_entropy_out", "updates", "iterations")


def _cells(result: RunResult) -> dict[str, str]:
    m, cells = result.metrics, {"run": result.label}
    for suffix in [suffix for suffix in ("cv", "val", "in", "out") if f"E_{suffix}" in m]:
        error, count = m[f"E_{suffix}"], m.get(f"errors_{suffix}")
        if result.tags["error_measure"] == "squared":
            cells[f"E_{suffix} (squared)"] = f"{error:.6g}"
        else:
            of = "" if count is None else f" ({count:.0f}/{m[f'rows_{suffix}']:.0f})"
            cells[f"E_{suffix}"] = f"{error:.2%}{of}"
    if (low := m.get("E_out_recent_low")) is not None and not m["converged"]:
        high = m["E_out_recent_high"]
        cells[_SWING] = f"{100 * low:.1f}–{high:.1%}" if low < high else "steady"
    if "E_out_low" in m:
        cells["95% interval"] = f"{100 * m['E_out_low']:.1f}–{m['E_out_high']:.1%}"
    for name in (
        key.removeprefix("metrics.") for key in result.params if key.startswith("metrics.")
    ):
        cells[f"{name}_out"] = f"{m[f'{name}_out']:.4g}"
    if "vc_bound" in m:
        cells["VC bound"] = f"{m['vc_bound']:.0%}" if m["vc_bound"] <= 1 else "> 1: empty"
    if "above_optimum" in m:
        cells["over optimum"] = f"{100 * m['above_optimum']:+.2f}"
    if "support_vectors" in m:
        cells["support vectors"] = f"{m['support_vectors']:,.0f}"
    if "separable" in m:
        share = m["separable"]
        cells["separable"] = {0.0: "no: PLA never stops", 1.0: "yes"}.get(share, f"{share:.0%}")
    if done := m["iterations_done"]:
        cells["iterations"] = f"{done:,.0f}" + (", converged" if m["converged"] > 0.5 else "")
    return cells


def _published(results: list[RunResult], published: Published) -> None:
    rows = []
    for name, (errors, figure) in against_published(results, published).items():
        low, middle, high = np.quantile(errors, [0.025, 0.5, 0.975])
        inside = round(low, 4) <= figure <= round(high, 4)
        ours = [f"{middle:.2%}", f"{100 * low:.2f}–{high:.2%}", "yes" if inside else "no"]
        rows.append([name, f"{figure:.2%}", *ours])
    if rows:
        terminal.table(["figure", "published", "our median", "our middle 95%", "inside"], rows)
