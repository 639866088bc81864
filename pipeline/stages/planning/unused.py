"""Notes on settings that were asked for and change nothing. The command says so, and goes on."""

from collections.abc import Iterator

from pipeline.config.job import RULE_DEFAULTS, Job
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.stages.select import competes

_REASONS = {
    "pair": "task=ovo and task=ovr use all the classes",
    "iterations": "epochs sets the budget, or the model has none",
    "epochs": "the model has no budget",
    "seed": "nothing in it is random",
    "repeats": "nothing in it is random",
    "validation": "select chooses by E_cv, and then trains on all the rows",
    "separability": "it applies to two classes only",
    "plots.replay": "the model has no iterations",
    **dict.fromkeys(RULE_DEFAULTS, "the model has no such option, or sets its own"),
}


def notes_on_unused(jobs: list[Job], runs: list[PlannedRun]) -> Iterator[str]:
    """Yield a note for each setting that no run uses, and each list that a model ignores."""
    typed = sorted({key for job in jobs for key in job.typed})
    unused = [key for key in typed if not _is_used(key, jobs, runs)]
    for key in unused:
        yield f"{key} has no effect here: {_reason(key, jobs)}."

    for key in ("seed", "repeats", "iterations", "epochs"):
        if key not in unused and _asks_for_several(key, jobs):
            models = ", ".join(_models_that_run_once(key, runs))
            if models:
                yield f"{key} has no effect on {models}, which runs once: {_REASONS[key]}."

    competing = {key for run in runs for key, values in run.values.items() if len(values) > 1}
    for key in dict.fromkeys(key for job in jobs for key in job.config.select):
        if not any(competes(each, [key]) for each in competing):
            yield f"select has nothing to choose for {key}. Give it a list, as in {key}=[…]."


def _is_used(key: str, jobs: list[Job], runs: list[PlannedRun]) -> bool:
    config = jobs[0].config
    specs = (spec for run in runs for spec in run.specs)
    if key in (*RULE_DEFAULTS, "repeats", "validation"):
        used = _values_used(key, runs)
        return any(value in used for value in _values_asked(key, jobs))
    if key in ("iterations", "epochs", "seed"):
        return bool(_values_used(key, runs)) or _values_asked(key, jobs) == [None]
    if key in ("pair", "separability"):
        return not getattr(config, key) or any(spec.pair for spec in specs)
    if key == "plots.replay":
        return not config.plots.replay or any(spec.learner.iterative for spec in specs)
    if key.startswith("model.") and key.count(".") == 2 and not key.endswith("._target_"):
        return any(competes(known, [key]) for run in runs for known in run.values)
    return True


def _reason(key: str, jobs: list[Job]) -> str:
    if key.startswith("model.") and all(key.split(".")[1] not in job.config.model for job in jobs):
        return "its model is not chosen. Add it to model=[…]"
    return _REASONS.get(key, "the other options leave it none")


def _asks_for_several(key: str, jobs: list[Job]) -> bool:
    asked = _values_asked(key, jobs)
    return asked != [1] if key == "repeats" else len(asked) > 1


def _models_that_run_once(key: str, runs: list[PlannedRun]) -> list[str]:
    names = dict.fromkeys(spec.model.name for run in runs for spec in run.specs)
    models = []
    for name in names:
        own_runs = [run for run in runs if name in run.values["model"]]
        if all(value == 1 for value in _values_used(key, own_runs)):
            models.append(name)
    return models


def _values_asked(key: str, jobs: list[Job]) -> list[object]:
    lists = (job.grid[key] if key in job.grid else getattr(job.config, key) for job in jobs)
    return list(dict.fromkeys(value for values in lists for value in values))


def _values_used(key: str, runs: list[PlannedRun]) -> list[object]:
    lists = (values for run in runs for own, values in run.values.items() if competes(own, [key]))
    return [value for values in lists for value in values if value is not None]
