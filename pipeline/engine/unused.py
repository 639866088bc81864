"""Settings that were asked for and change nothing. The command says so, and goes on."""

from collections.abc import Iterator

from pipeline.config.job import WALK, Job
from pipeline.engine.plan import competes
from pipeline.engine.runs import Run

_WHY = {
    "pair": "task=ovo and task=ovr use all the classes",
    "iterations": "epochs sets the budget, or the model has none",
    "epochs": "the model has no budget",
    "seed": "nothing in it is random",
    "repeats": "nothing in it is random",
    "validation": "select chooses by E_cv, and then trains on all the rows",
    "separability": "it applies to two classes only",
    "plots.replay": "the model has no iterations",
    **dict.fromkeys(WALK, "the model has no such option, or sets its own"),
}


def unused(jobs: list[Job], runs: list[Run]) -> Iterator[str]:
    """What was typed and no run uses; and each list that gives some model one run, not several."""
    grids, config = [run.grid for run in runs], jobs[0].config
    finalists = [candidate for run in runs for candidate in run.finalists]

    def values(key: str, model: str | None = None) -> list[object]:
        own = (g for g in grids if model is None or model in g["model"])
        matching = (v for g in own for k, v in g.items() if competes(k, [key]))
        return [value for some in matching for value in some if value is not None]

    def asked(key: str) -> list[object]:
        return list(dict.fromkeys(value for job in jobs for value in getattr(job.config, key)))

    def is_used(key: str) -> bool:
        if key in (*WALK, "repeats", "validation"):
            return any(value in values(key) for value in asked(key))
        if key in ("iterations", "epochs", "seed"):
            return bool(values(key)) or asked(key) == [None]
        if key in ("pair", "separability"):
            return any(c.pair for c in finalists) or not getattr(config, key)
        if key == "plots.replay":
            return any(c.learner.iterative for c in finalists) or not config.plots.replay
        _, _, option = key.rpartition(".")
        is_option = key.startswith("model.") and key.count(".") == 2 and option != "_target_"
        return not is_option or any(k == key or k.startswith(f"{key}.") for g in grids for k in g)

    idle = [key for key in sorted({key for job in jobs for key in job.typed}) if not is_used(key)]
    for key in idle:
        why = _WHY.get(key, "the other options leave it none")
        if key.startswith("model.") and not any(key.split(".")[1] in j.config.model for j in jobs):
            why = "its model is not chosen. Add it to model=[…]"
        yield f"{key} has no effect here: {why}."
    for key in ("seed", "repeats", "iterations", "epochs"):
        many = max(asked(key)) > 1 if key == "repeats" else len(asked(key)) > 1  # type: ignore[type-var,operator]
        names = dict.fromkeys(c.settings.model.name for c in finalists if many and key not in idle)
        if models := [
            name for name in names if values(key, name) in ([], [1] * len(values(key, name)))
        ]:
            yield f"{key} has no effect on {', '.join(models)}, which runs once: {_WHY[key]}."
    for key in dict.fromkeys(key for job in jobs for key in job.config.select):
        if not any(competes(k, [key]) for run in runs for k in run.competing):
            yield f"select has nothing to choose for {key}. Give it a list, as in {key}=[…]."
