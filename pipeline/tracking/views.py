"""`View`: how MLflow's UI shows one command's runs, with columns and charts to suit them."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.results.names import Params, shared_params
from pipeline.tracking.entries import Entry

_MOST_PARAM_COLUMNS = 20
_RUNS_IN_A_CHART = 10

Json = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class View:
    """A table and charts of the runs that one command has in one experiment."""

    experiment: str
    sweep: str
    asked: int
    """When the command asked for its runs, in nanoseconds."""
    params: list[str]
    """The params that get a column."""
    errors: list[str]
    """The metrics that get a column. The table is sorted by the first."""
    last_frame: int | None
    """The step at which the replay's slider stands at first, if there is a replay."""

    def ui_state(self) -> Json:
        """Return the view as MLflow's UI stores one."""
        name_column = "attributes.`Run Name`"
        columns = [f"metrics.`{key}`" for key in self.errors]
        columns += [f"params.`{key}`" for key in self.params[:_MOST_PARAM_COLUMNS]]
        columns += ["tags.`progress`", "attributes.`Duration`"]
        charts = [_curve_chart("E_in"), _curve_chart("E_out"), _image_chart("boundary", step=0)]
        if self.last_frame is not None:
            charts.append(_image_chart("replay", step=self.last_frame))
        return {
            "searchFilter": f"tags.sweeps LIKE '%{self.sweep}%'",
            "orderByKey": f"metrics.`{self.errors[0]}`",
            "orderByAsc": True,
            "selectedColumns": columns,
            "columnOrder": [name_column, *columns],
            "columnWidths": {name_column: 260},
            "runListHidden": True,  # beside the charts, whose legends have the names
            "isAccordionReordered": True,
            "runsHiddenMode": "SHOW_ALL",
            "compareRunSections": [
                _section("curves", columns=2, height=360),
                _section("boundaries", columns=1, height=640),
            ],
            "compareRunCharts": [
                chart | {"uuid": f"chart{number}"} for number, chart in enumerate(charts)
            ],
            "asked": self.asked,
        }


def views_of(runs: list[tuple[Entry, Params]], replay: bool) -> Iterator[View]:
    """Yield a view for each experiment, from the entry and the params of each run."""
    for experiment in dict.fromkeys(entry.experiment for entry, _ in runs):
        first = next(entry for entry, _ in runs if entry.experiment == experiment)
        all_params = [params for entry, params in runs if entry.experiment == experiment]
        yield View(
            experiment=experiment,
            sweep=first.sweep,
            asked=first.asked,
            params=_varying_params(all_params),
            errors=_errors(all_params),
            last_frame=_shared_last_iteration(all_params) if replay else None,
        )


def _varying_params(all_params: list[Params]) -> list[str]:
    """Return the params that differ between the runs, and then those that `select` chooses."""
    shared = shared_params(all_params)
    differing = []
    selected = []
    for params in all_params:
        for key, value in params.items():
            if key not in shared:
                differing.append(key)
            if value.startswith("[") and value != "[]":
                selected.append(key)
    return list(dict.fromkeys(differing + selected))


def _errors(all_params: list[Params]) -> list[str]:
    """Return the errors that the runs have. Those by which one may choose come first."""
    errors = []
    if any(params["folds"] != "0" for params in all_params):
        errors.append("E_cv")
    if any(params["validation"] != "0" for params in all_params):
        errors.append("E_val")
    return [*errors, "E_out", "E_in"]


def _shared_last_iteration(all_params: list[Params]) -> int:
    """Return the number of iterations if every run has the same, and otherwise 0."""
    budget, *other_budgets = {params.get("iterations", "") for params in all_params}
    return int(budget) if budget.isdecimal() and not other_budgets else 0


def _section(name: str, *, columns: int, height: int) -> Json:
    return {
        "uuid": name,
        "name": name.capitalize(),
        "display": True,
        "isReordered": True,
        "columns": columns,
        "cardHeight": height,
    }


def _curve_chart(metric: str) -> Json:
    return {
        "type": "LINE",
        "metricSectionId": "curves",
        "runsCountToCompare": _RUNS_IN_A_CHART,
        "metricKey": metric,
        "scaleType": "log",
        "xAxisKey": "step",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
    }


def _image_chart(key: str, *, step: int) -> Json:
    return {
        "type": "IMAGE",
        "metricSectionId": "boundaries",
        "runsCountToCompare": _RUNS_IN_A_CHART,
        "imageKeys": [key],
        "step": step,
        "showRunParams": False,
    }
