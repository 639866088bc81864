"""The HTML page. Its pictures are inside it, so it needs no network and no other file."""

import base64
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from pipeline.plots import studies
from pipeline.plots.sheet import as_png
from pipeline.report import grouping
from pipeline.report.grouping import Setup
from pipeline.runs import common

if TYPE_CHECKING:
    from pipeline.tracking.reading import Logged

MOST_PICTURED = 200
MOST_RIVALS = 12
MOST_SETUPS = 300
Fetch = Callable[[str, str], Path | None]


def render(runs: list["Logged"], fetch: Fetch) -> str:
    everything = grouping.setups_of(runs)
    setups = everything[:MOST_SETUPS]
    groups = grouping.grouped(setups, "shared")
    usual = _undisputed([setup.settings for setup in setups])
    allowance = max(2, MOST_PICTURED // len(groups))
    rivals = sorted(grouping.rivals(setups), key=lambda rival: -rival[0].amount)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        count=len(runs),
        left_out=len(everything) - len(setups),
        sections=[_section(group, usual, allowance, fetch) for group in groups],
        duels=[_duel(*rival, usual) for rival in rivals[:MOST_RIVALS]],
        more_duels=max(0, len(rivals) - MOST_RIVALS),
    )


def _section(
    setups: list[Setup], usual: dict[str, str], allowance: int, fetch: Fetch
) -> dict[str, Any]:
    shared = setups[0].shared
    rates = next(iter(setups[0].by_pair.values()))[0].tags["error_measure"] == "classification"
    alike = _undisputed([setup.learner for setup in setups])
    alike.pop("model", None)
    # With train_size or a random transform the rows differ by seed, and so would the optimum.
    same_rows = shared["train_size"] == "none" and shared["transform"] != "fourier"
    optima = grouping.optima(setups) if same_rows else {}

    def name(setup: Setup) -> str:
        return " ".join(
            [
                setup.learner["model"],
                _spell(setup.learner, alike | {"model": setup.learner["model"]}),
            ]
        ).strip()

    def row(setup: Setup) -> dict[str, Any]:
        e_in, e_out = setup.errors("E_in"), setup.errors()
        gaps = setup.errors("above_optimum") | {
            p: e_in[p] - optima[p] for p in e_in.keys() & optima
        }
        return {
            "name": name(setup),
            "budget": _spell(setup.budget, {}),
            "pairs": len(e_out),
            "e_in": mean(e_in.values()),
            "e_out": mean(e_out.values()),
            "gap": mean(gaps.values()) if len(gaps) == len(e_in) else None,
            "hardest": sorted(e_out.items(), key=lambda item: -item[1])[:5],
            "heat": _heat_map(e_out),
        }

    learners = grouping.grouped(setups, "learner")
    curves = {name(group[0]): grouping.by_budget(group) for group in learners}
    series = {f"{key}, {n} pairs": (x, y) for key, (x, y, n) in curves.items() if n}
    axes = ("iteration budget", "mean E_out")
    budgets = series and studies.against(
        series, axes, "Error against budget", "Means over the same pairs at each budget", rates
    )

    longest = [max(group, key=lambda s: (len(s.by_pair), s.amount)) for group in learners]
    shown = sorted(
        ((pair, name(setup), runs[0]) for setup in longest for pair, runs in setup.by_pair.items()),
        key=lambda item: item[:2],
    )
    plots: dict[str, list[dict[str, str]]] = {}
    for pair, label, run in shown[:allowance]:
        for artifact in ("boundary.png", "errors.png") if rates else ("fit.png",):
            if file := fetch(run.run_id, artifact):
                picture = {
                    "alt": f"{pair} {label}: {artifact}",
                    "source": _inline(file.read_bytes()),
                }
                plots.setdefault(pair, []).append(picture)
    return {
        "title": f"{shared['data']} {_spell(shared, usual | {'data': shared['data']})}",
        "settings": _spell(shared | alike, {}),
        "rates": rates,
        "rows": [row(setup) for setup in setups],
        "budgets": _picture(budgets) if budgets else None,
        "plots": plots,
        "unpictured": max(0, len(shown) - allowance),
    }


def _duel(a: Setup, b: Setup, usual: dict[str, str]) -> dict[str, Any]:
    """The pairs that gain most from b's choice over a's."""
    both = common([a.settings, b.settings])
    before, after = a.errors(), b.errors()
    pairs = sorted(before.keys() & after.keys(), key=lambda p: (after[p] - before[p], p))
    first, second = (_spell(s.settings, usual | both) for s in (a, b))
    axes = (f"E_out, {first}", f"E_out, {second}")
    title = f"{second} against {first}"

    def apart(pair: str) -> bool:
        lows, highs = (
            [s.value(pair, end) or 0 for s in (a, b)] for end in ("E_out_low", "E_out_high")
        )
        return max(lows) > min(highs)

    return {
        "title": title,
        "context": f"{a.shared['data']} {_spell(both, usual | {'data': a.shared['data']})}",
        "names": (first, second),
        "better": sum(after[p] < before[p] for p in pairs),
        "worse": sum(after[p] > before[p] for p in pairs),
        "rows": [(pair, before[pair], after[pair], apart(pair)) for pair in pairs],
        "picture": _picture(
            studies.versus([before[p] for p in pairs], [after[p] for p in pairs], axes, title)
        ),
    }


def _heat_map(errors: dict[str, float]) -> dict[str, Any] | None:
    cells = {}
    for pair, error in errors.items():
        sides = pair.split(" v ", 1) if " v " in pair else pair.split("v", 1)
        if len(sides) == 2:
            cells[sides[0], sides[1]] = error
    if not 1 < len(cells) <= 1000:
        return None
    rows, columns = (
        sorted({key[side] for key in cells}, key=lambda c: (len(c), c)) for side in (0, 1)
    )
    return {"rows": rows, "columns": columns, "cells": cells, "top": max(*cells.values(), 1e-9)}


def _undisputed(settings: list[dict[str, str]]) -> dict[str, str]:
    """The settings that have one value wherever they apply, and so tell nothing apart."""
    merged = {key: value for some in settings for key, value in some.items()}
    return common([merged | some for some in settings])


def _spell(settings: dict[str, str], known: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items() if known.get(key) != value)


def _picture(image: Image.Image) -> str:
    return _inline(as_png(image))


def _inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
