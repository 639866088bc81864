"""What a command says at its end: results, where things are, and what went wrong."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline import terminal
from pipeline.errors import PocketlineError
from pipeline.stages.summary import Result, against_published

if TYPE_CHECKING:
    from pipeline.sweep import Sweep

MOST_ROWS = 20


def list_work(sweep: "Sweep") -> None:
    rows = []
    for unit in sweep.units:
        for run in unit.runs:
            logged = sweep.tracking and sweep.tracking.is_logged(unit.job, run)
            state = "done" if logged else "to log" if sweep.is_on_disk(run) else "to run"
            budget = f"{run.budget.amount:,}{' epochs' * ('epochs' in run.settings)}"
            rows.append([run.name, budget, str(unit.seed), "to run" if unit.job.force else state])
    terminal.table(["run", "budget", "seed", "state"], rows)
    counts = Counter(row[-1] for row in rows)
    terminal.say(f"Dry run: {', '.join(f'{n} {state}' for state, n in sorted(counts.items()))}.")


def conclude(sweep: "Sweep", results: list[Result], summary: Path | None) -> None:
    show = sweep.workspace.show
    unlogged = {run: str(e) for run, log in sweep.logs.items() if (e := log.exception())}
    # Under DVC the track stage follows, and has the last word.
    if summary and (sweep.tracking or not sweep.workspace.under_dvc):
        _results(results)
        _published(results, sweep.units[0].job.published)
        terminal.say(f"Comparison and table: {show(summary)}")
        where = results[0].folder if len(results) == 1 else results[0].folder.parent
        terminal.say(f"Each run's plots:     {show(where)}")
    if sweep.tracking and not unlogged and sweep.logs:
        new = sum(log.result() for log in sweep.logs.values())
        old = len(sweep.logs) - new
        again = f"; {old} already finished and not repeated (--force repeats them)" if old else ""
        terminal.say(f"Logged {_runs(new)}{again}.")
        terminal.say("Open MLflow with:     pocketline ui")
        if len(results) > 2:
            terminal.say(f"To select these runs: tags.sweeps LIKE '%{sweep.tracking.sweep}%'")
    elif not sweep.tracking:
        done = len(sweep.runs) - len(sweep.failures)
        terminal.say(f"{sweep.until}: {_runs(done)} ready, not yet logged.")

    problems = []
    for reason, count in Counter(sweep.failures.values()).items():
        name = next(run.name for run, why in sweep.failures.items() if why == reason)
        problems.append(f"{name}{f' and {count - 1} more' if count > 1 else ''} failed. {reason}")
    if sweep.tracking and unlogged:
        problems.append(
            f"{_runs(len(unlogged))} could not be logged to {sweep.tracking.address}: "
            f"{next(iter(unlogged.values()))[:600]}\nThe results are safe in "
            f"{show(sweep.workspace.outputs)}. The same command logs them once the store works."
        )
    if problems:
        raise PocketlineError("\n".join(problems))


def _runs(count: int) -> str:
    return f"{count} run{'s' * (count != 1)}"


def _results(results: list[Result]) -> None:
    rows = [_cells(result) for result in results[:MOST_ROWS]]
    header = list(dict.fromkeys(title for row in rows for title in row))
    terminal.table(
        header,
        [[row.get(title, "") for title in header] for row in rows],
        ("VC bound", "95% interval"),
    )
    if len(results) > MOST_ROWS:
        terminal.say(
            f"… and {len(results) - MOST_ROWS} more: see results.csv, or `pocketline report`."
        )
    if any(result.params["repeats"] != "1" for result in results):
        terminal.say("Figures are medians over the seeds; seeds.csv has each seed's.")
    for result in results[:MOST_ROWS]:
        if "most_confused" in result.tags:
            terminal.say(f"{result.label} confuses most: {result.tags['most_confused']}")


def _cells(result: Result) -> dict[str, str]:
    m, cells = result.metrics, {"run": result.label}
    for suffix in [suffix for suffix in ("in", "val", "out") if f"E_{suffix}" in m]:
        error, count = m[f"E_{suffix}"], m.get(f"errors_{suffix}")
        if count is None:
            cells[f"E_{suffix} (squared)"] = f"{error:.6g}"
        else:
            cells[f"E_{suffix}"] = f"{error:.2%} ({count:.0f}/{m[f'rows_{suffix}']:.0f})"
    if "E_out_low" in m:
        cells["95% interval"] = f"{100 * m['E_out_low']:.1f}–{m['E_out_high']:.1%}"
    if "vc_bound" in m:
        cells["VC bound"] = f"{m['vc_bound']:.0%}" if m["vc_bound"] <= 1 else "> 1: empty"
    if "above_optimum" in m:
        cells["over optimum"] = f"{100 * m['above_optimum']:+.2f}"
    if "separable" in m:
        share = m["separable"]
        cells["separable"] = {0.0: "no: PLA never stops", 1.0: "yes"}.get(share, f"{share:.0%}")
    if done := m["iterations_done"]:
        cells["iterations"] = f"{done:,.0f}" + (", converged" if m["converged"] > 0.5 else "")
    return cells


def _published(results: list[Result], published: dict) -> None:
    rows = []
    for name, (errors, figure) in against_published(results, published).items():
        low, middle, high = np.quantile(errors, [0.025, 0.5, 0.975])
        inside = round(low, 4) <= figure <= round(high, 4)
        ours = [f"{middle:.2%}", f"{100 * low:.2f}–{high:.2%}", "yes" if inside else "no"]
        rows.append([name, f"{figure:.2%}", *ours])
    if rows:
        terminal.table(["figure", "published", "our median", "our middle 95%", "inside"], rows)
