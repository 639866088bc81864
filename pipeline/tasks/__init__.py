"""The kinds of run. Each is a module with the same two functions.

`train(sample, learner, options, budgets, seed)` sees training rows only and returns plain arrays.
`evaluate(trained, sample, splits, learner, budgets)` returns an `Outcome` for each budget.
"""

from types import ModuleType

from pipeline.tasks import binary, multiclass, real, reference


def task_for(learner: ModuleType, task: str, has_classes: bool) -> ModuleType:
    if not has_classes:
        return real
    if hasattr(learner, "fit"):
        return reference
    return binary if task == "pairs" else multiclass
