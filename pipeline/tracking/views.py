"""Saved views of MLflow's UI: one command's runs, with columns and charts to suit them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from pipeline.results.names import shared_params
from pipeline.tracking.entries import Entry

PREFIX = "mlflow.sharedViewState.pocketline-"
KEPT = 20
"""An experiment keeps the views of this many commands."""
PAGES = {"workflowType": "machine_learning"}
"""MLflow otherwise opens on its pages for language models."""


@dataclass(frozen=True)
class View:
    experiment: str
    sweep: str
    asked: int
    params: list[str]
    """Those that vary."""
    errors: list[str]
    """The first is the one to sort by."""
    last_frame: int | None
    """The step at which the replay's slider stands at first, if there is a replay."""

    @property
    def tag(self) -> tuple[str, str]:
        def chart(kind: str, number: int, **options: object) -> dict[str, object]:
            section = "curves" if kind == "LINE" else "boundaries"
            common = {
                "uuid": f"chart{number}",
                "metricSectionId": section,
                "runsCountToCompare": 10,
            }
            return {"type": kind, **common, **options}

        def section(name: str, columns: int, height: int) -> dict[str, object]:
            layout = {"columns": columns, "cardHeight": height}
            return {
                "uuid": name,
                "name": name.capitalize(),
                "display": True,
                "isReordered": True,
                **layout,
            }

        line = {
            "scaleType": "log",
            "xAxisKey": "step",
            "xAxisScaleType": "linear",
            "lineSmoothness": 0,
        }
        curves = [
            chart("LINE", k, metricKey=key, **line) for k, key in enumerate(("E_in", "E_out"))
        ]
        images = {"boundary": 0} | ({} if self.last_frame is None else {"replay": self.last_frame})
        pictures = [
            chart("IMAGE", 2 + k, imageKeys=[key], step=step, showRunParams=False)
            for k, (key, step) in enumerate(images.items())
        ]
        name, columns = "attributes.`Run Name`", [f"metrics.`{key}`" for key in self.errors]
        columns += [f"params.`{key}`" for key in self.params[:20]]
        columns += ["tags.`progress`", "attributes.`Duration`"]
        state = {
            "searchFilter": f"tags.sweeps LIKE '%{self.sweep}%'",
            "orderByKey": f"metrics.`{self.errors[0]}`",
            "orderByAsc": True,
            "selectedColumns": columns,
            "columnOrder": [name, *columns],
            "columnWidths": {name: 260},
            "runListHidden": True,  # beside the charts, whose legends have the names
            "isAccordionReordered": True,
            "runsHiddenMode": "SHOW_ALL",
            "compareRunSections": [section("curves", 2, 360), section("boundaries", 1, 640)],
            "compareRunCharts": [*curves, *pictures],
            "asked": self.asked,
        }
        return PREFIX + self.sweep, json.dumps(state, separators=(",", ":"))


def of(runs: list[tuple[Entry, dict[str, str]]], replay: bool) -> Iterator[View]:
    """A view for each experiment, from its runs' entries and params."""
    for experiment in dict.fromkeys(entry.experiment for entry, _ in runs):
        entries, params = zip(
            *(run for run in runs if run[0].experiment == experiment), strict=True
        )
        alike = shared_params(list(params))
        chosen = [
            key
            for some in params
            for key, value in some.items()
            if value.startswith("[") and value != "[]"
        ]
        varying = [key for some in params for key in some if key not in alike]
        held_out = {"E_cv": "folds", "E_val": "validation"}.items()
        errors = [error for error, key in held_out if any(some[key] != "0" for some in params)]
        budgets = {some.get("iterations", "") for some in params}
        last = int(budget) if (budget := budgets.pop()).isdecimal() and not budgets else 0
        yield View(
            experiment, entries[0].sweep, entries[0].asked, [*dict.fromkeys(varying + chosen)],
            [*errors, "E_out", "E_in"], last if replay else None,
        )  # fmt: skip


def newest_first(tags: dict[str, str]) -> list[tuple[int, str]]:
    """When each of an experiment's views was asked for, and its tag."""
    ours = [
        (json.loads(value).get("asked", 0), key)
        for key, value in tags.items()
        if key.startswith(PREFIX) and value
    ]
    return sorted(ours, reverse=True)


def route(experiment_id: str, tag: str | None) -> str:
    view = {"viewStateShareKey": tag.rpartition(".")[2]} if tag else {}
    return f"/#/experiments/{experiment_id}/runs?{urlencode(PAGES | view)}"
