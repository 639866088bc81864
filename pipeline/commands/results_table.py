"""The table of results that a command prints, and the remarks below it."""

import numpy as np

from pipeline.analysis.published import Published, against_published
from pipeline.analysis.remarks import duplicates, mcnemar_remark, no_better_than_commonest
from pipeline.commands import terminal
from pipeline.commands.terminal import say
from pipeline.errors import first_few
from pipeline.results.run_result import HEADLINES, RECENT, RunResult

MAX_ROWS = 20
MAX_RUNS_WITH_WEIGHTS = 4
_DROPPED_IF_NARROW = ("VC bound", "95% interval", "iterations")
_SHOWN_AS_MEANS = ("E_in", "E_out", "cross_entropy_out", "updates", "iterations")

Cells = dict[str, str]
"""A run's cells, by the title of their column."""


def print_results(results: list[RunResult]) -> None:
    """Print a row for each of the first runs, and then what the table cannot show."""
    shown = results[:MAX_ROWS]
    _print_table(shown)
    if len(results) > MAX_ROWS:
        hidden = len(results) - MAX_ROWS
        say(f"… and {hidden} more: see results.csv, or `pocketline compare --last`.")

    remarks = no_better_than_commonest(results) + mcnemar_remark(results)
    if any(_has_several_seeds(result) for result in results):
        remarks.append("Figures are medians over the seeds; seeds.csv has each seed's.")
    for result in shown:
        remarks += _remarks_on_run(result)
        if len(results) <= MAX_RUNS_WITH_WEIGHTS and result.weights:
            remarks.append(_weights_line(result))
    remarks += _remarks_on_choices(results)
    remarks += _remarks_on_duplicates(results)
    for remark in remarks:
        say(remark)


def print_published(results: list[RunResult], published: Published) -> None:
    """Print whether each published error lies within the middle 95% of our seeds' errors."""
    rows = []
    for label, (errors, published_error) in against_published(results, published).items():
        low, median, high = np.quantile(errors, [0.025, 0.5, 0.975])
        is_inside = round(low, 4) <= published_error <= round(high, 4)
        rows.append(
            [
                label,
                f"{published_error:.2%}",
                f"{median:.2%}",
                f"{100 * low:.2f}–{high:.2%}",
                "yes" if is_inside else "no",
            ]
        )
    if rows:
        terminal.table(["figure", "published", "our median", "our middle 95%", "inside"], rows)


def _print_table(results: list[RunResult]) -> None:
    """Print every column that any run has. The errors come first, with E_out last among them."""
    all_cells = [_cells(result) for result in results]
    titles = dict.fromkeys(title for cells in all_cells for title in cells)
    header = ["run"]
    for metric in HEADLINES:
        header += [title for title in titles if title.startswith(metric)]
    header += [title for title in titles if title not in header]
    rows = [[cells.get(title, "") for title in header] for cells in all_cells]
    terminal.table(header, rows, droppable=_DROPPED_IF_NARROW)


def _cells(result: RunResult) -> Cells:
    return {
        "run": result.label,
        **_error_cells(result),
        **_uncertainty_cells(result.metrics),
        **_users_metric_cells(result),
        **_training_cells(result.metrics),
    }


def _error_cells(result: RunResult) -> Cells:
    metrics = result.metrics
    cells = {}
    for metric in HEADLINES:
        if metric not in metrics:
            continue
        if not result.is_classification:
            cells[f"{metric} (squared)"] = f"{metrics[metric]:.6g}"
            continue
        cells[metric] = f"{metrics[metric]:.2%}"
        split = metric.removeprefix("E_")
        if f"errors_{split}" in metrics:
            cells[metric] += f" ({metrics[f'errors_{split}']:.0f}/{metrics[f'rows_{split}']:.0f})"
    return cells


def _uncertainty_cells(metrics: dict[str, float]) -> Cells:
    """Return how far E_out moved in the last iterations, and its confidence interval."""
    cells = {}
    if "E_out_recent_low" in metrics and not metrics["converged"]:
        low = metrics["E_out_recent_low"]
        high = metrics["E_out_recent_high"]
        cells[f"E_out, last {RECENT}"] = _percent_range(low, high) if low < high else "steady"
    if "E_out_low" in metrics:
        cells["95% interval"] = _percent_range(metrics["E_out_low"], metrics["E_out_high"])
    return cells


def _users_metric_cells(result: RunResult) -> Cells:
    cells = {}
    for key in result.params:
        if key.startswith("metrics."):
            metric = f"{key.removeprefix('metrics.')}_out"
            cells[metric] = f"{result.metrics[metric]:.4g}"
    return cells


def _training_cells(metrics: dict[str, float]) -> Cells:
    """Return the figures that only some learners have, and the number of iterations."""
    cells = {}
    if "vc_bound" in metrics:
        bound = metrics["vc_bound"]
        cells["VC bound"] = f"{bound:.0%}" if bound <= 1 else "> 1: vacuous"
    if "above_optimum" in metrics:
        cells["over optimum"] = f"{100 * metrics['above_optimum']:+.2f}"
    if "support_vectors" in metrics:
        cells["support vectors"] = f"{metrics['support_vectors']:,.0f}"
    if "separable" in metrics:
        fraction = metrics["separable"]
        words = {0.0: "no: PLA never stops", 1.0: "yes"}
        cells["separable"] = words.get(fraction, f"{fraction:.0%}")
    if metrics["iterations_done"]:
        cells["iterations"] = f"{metrics['iterations_done']:,.0f}"
        if metrics["converged"] > 0.5:
            cells["iterations"] += ", converged"
    return cells


def _percent_range(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{high:.1%}"


def _has_several_seeds(result: RunResult) -> bool:
    """Return whether a run's figures are medians over seeds, with their means beside them."""
    return "E_out_mean" in result.metrics


def _remarks_on_run(result: RunResult) -> list[str]:
    remarks = []
    if _has_several_seeds(result):
        means = []
        for metric in _SHOWN_AS_MEANS:
            mean = result.metrics.get(f"{metric}_mean")
            if mean:
                means.append(f"{metric} {mean:.4g}")
        remarks.append(f"{result.label}, means: {', '.join(means)}")
    if "repeats" in result.tags:
        remarks.append(f"{result.label}: {result.tags['repeats']}.")
    if "most_confused" in result.tags:
        which_seed = " (first seed)" if _has_several_seeds(result) else ""
        remarks.append(f"{result.label} confuses most{which_seed}: {result.tags['most_confused']}")
    return remarks


def _weights_line(result: RunResult) -> str:
    """Return the line of weights. Large inputs cancel against the bias, so it has six digits."""
    title = "mean weights" if _has_several_seeds(result) else "weights"
    if result.weights_are_standardized:
        title += " for standardised inputs (standardize=false gives them in the data's units)"
    weights = ", ".join(f"{name} {value:.6g}" for name, value in result.weights.items())
    return f"{result.label}, {title}: {weights}"


def _remarks_on_choices(results: list[RunResult]) -> list[str]:
    """Return a line for each choice that `select` made, with the runs in which it made it."""
    labels_by_choice: dict[str, list[str]] = {}
    for result in results:
        if "selected" in result.tags:
            choice = f"{result.held_out_metric} chose {result.tags['selected']}"
            labels_by_choice.setdefault(choice, []).append(result.label)
    return [f"{first_few(labels, 3)}: {choice}" for choice, labels in labels_by_choice.items()]


def _remarks_on_duplicates(results: list[RunResult]) -> list[str]:
    """Return a warning if runs that look like separate evidence gave the very same result."""
    surprising = []
    for runs in duplicates(results):
        # A learner that converged gives the same at every larger budget, and the table shows that.
        differ_in_seed = len({run.params["seed"] for run in runs}) > 1
        if differ_in_seed or not runs[0].metrics["iterations_done"]:
            surprising.append(runs)
    if not surprising:
        return []
    labels = " and ".join(result.label for result in surprising[0][:3])
    others = f", as did {len(surprising) - 1} more sets of runs" if len(surprising) > 1 else ""
    return [f"{labels} gave the very same result{others}. Count them as one."]
