"""The ways in which a `model` can be written, and how each becomes a `Learner`.

| Written as | Example |
|---|---|
| a rule, a function `(s, xx, t, *, options)` under `@pipeline.rule` | `learners/pla.py` |
| a function `(problem, *, options)` that returns `Steps` | `learners/logistic.py` |
| a module with `fit(classes, *, options)` and `restore(arrays)` | `learners/svm.py` |
| a scikit-learn classifier or regressor | `estimators.py`, beside this file |
| a module whose `learner(*, options)` returns a `Learner` | `tests/test_new_kind.py` |

A function's or a module's declarations, such as `ANYTIME = True`, are the fields of `Learner`.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import TypeVar

import numpy as np

from pipeline.code.options import Options, Parameters, option_parameters, with_declarations
from pipeline.components.estimators import EstimatorLearner
from pipeline.errors import PocketlineError
from pipeline.learners.averaged import average
from pipeline.learners.history import Steps
from pipeline.learners.pocket import pocket
from pipeline.storage.arrays import Arrays
from pipeline.training.budget import Budget
from pipeline.training.classes import MulticlassProblem
from pipeline.training.learner import Learner, LinearLearner, Readout, TrainingSet
from pipeline.training.linear import LinearTrajectory
from pipeline.training.predictors import ModulePredictor, Predictor
from pipeline.training.problem import Problem
from pipeline.training.rule_walk import Init, Pick, Tolerance, walk
from pipeline.training.rules import Rule
from pipeline.training.split import Task, Voting
from pipeline.training.trajectory import ModelList, Trajectory

T = TypeVar("T")
_ENTRY_POINTS = ("learn", "fit", "learner")
"""The function of a module that takes the options. The first that it has is used."""


def parameters(written: object) -> Parameters:
    """Return the options that a learner takes."""
    if not isinstance(written, Rule):
        return option_parameters(_function_of(written))
    of_every_rule = option_parameters(_follow_rule)
    del of_every_rule["options"]
    for name in written.options:
        if name in of_every_rule:
            raise PocketlineError(f"A rule's own option cannot be called {name}. Rename it.")
    return of_every_rule | written.options


def unused_options(written: object, options: Options) -> list[str]:
    """Return the options that the others leave without effect, if its module says which."""
    if isinstance(written, ModuleType) and "ignores" in vars(written):
        return written.ignores(options)
    return []


def build(written: object, options: Options) -> Learner:
    """Return the learner that `written` is with these options."""
    if isinstance(written, Rule):
        return LinearLearner(
            learn=partial(_follow_rule, written, **options),
            probability=written.probability,
            readout=options["readout"],
            anytime=True,
            seeded=options["pick"] != "cyclic",
        )
    if isinstance(written, type):
        return EstimatorLearner.of(written(**options))
    function = _function_of(written)
    if isinstance(written, ModuleType) and function is vars(written).get("learner"):
        return written.learner(**options)
    module = written if isinstance(written, ModuleType) else sys.modules[function.__module__]
    if function is vars(module).get("fit") and "restore" in vars(module):
        learner = ModuleLearner(fit=partial(function, **options), restore=module.restore)
        return with_declarations(learner, module, "fit", "probability", "readout")
    return _of_function(function, module, options)


@dataclass(frozen=True, kw_only=True)
class ModuleLearner(Learner):
    """A module with `fit` and `restore`. It deals with many classes itself."""

    fit: Callable[[MulticlassProblem], Arrays]
    restore: Callable[[Arrays], Callable[[np.ndarray], np.ndarray]]
    """Returns the function from rows, with x₀ = 1, to their signals."""
    one_signal_a_class: bool = False
    """Otherwise it has a signal for each of the task's binary problems."""
    figures: Callable[[Arrays], Mapping[str, float]] = lambda arrays: {}
    """Returns what else to log of a fitted model."""

    def serves_several_budgets(self, task: Task) -> bool:
        return False  # `fit` returns only its final model

    def train(self, training_set: TrainingSet, budgets: list[Budget]) -> Trajectory:
        (budget,) = budgets
        split = training_set.split
        arrays = self.fit(MulticlassProblem.of(split, budget, training_set.seed))
        return ModelList.solved(split, self.restore_model(arrays, split.task.voting))

    def restore_model(self, arrays: Arrays, voting: Voting) -> Predictor:
        own_voting = "ovr" if self.one_signal_a_class else voting
        return ModulePredictor(arrays, self.restore(arrays), own_voting, self.figures(arrays))


def _follow_rule(
    rule: Rule,
    problem: Problem,
    /,
    *,
    pick: Pick,
    init: Init,
    readout: Readout,
    tolerance: Tolerance = None,
    **options: object,
) -> LinearTrajectory:
    """Walk by the rule, and read its weights out. The keywords are the options of every rule."""
    path = walk(problem, rule, pick=pick, init=init, tolerance=tolerance, **options)
    if readout == "pocket":
        return _as_linear(pocket(path), problem)
    if readout == "average":
        return average(problem, path)
    return path


def _of_function(function: Callable[..., object], module: ModuleType, options: Options) -> Learner:
    """Return the learner of a function of a problem, with what its module declares."""

    def learn(problem: Problem) -> LinearTrajectory:
        return _as_linear(_call(function, options, problem), problem)

    is_cyclic = (
        options.get("pick") == "cyclic" and option_parameters(function)["pick"].annotation is Pick
    )
    learner = LinearLearner(learn=learn, seeded=not is_cyclic)
    if function is vars(module).get("learn") and _takes(module, "leave_one_out", "problem"):
        learner = replace(learner, leave_one_out=partial(_call, module.leave_one_out, options))
    not_declarations = ["learn", "leave_one_out", "device"]
    if not _takes(module, "check", "rows"):
        not_declarations.append("check")
    return with_declarations(learner, module, *not_declarations)


def _takes(module: ModuleType, function: str, parameter: str) -> bool:
    """Return whether the module has this function, and it has this parameter.

    A user's module may well have a function of the same name for a purpose of its own.
    """
    found = vars(module).get(function)
    return callable(found) and parameter in inspect.signature(found).parameters


def _function_of(written: object) -> Callable[..., object]:
    """Return the function or class whose parameters are the learner's options."""
    if isinstance(written, ModuleType):
        written = next(
            (vars(written)[name] for name in _ENTRY_POINTS if name in vars(written)), None
        )
    if not callable(written):
        raise PocketlineError(
            "It is not a learner. Name a rule, a function of a problem, or a scikit-learn class."
        )
    if inspect.isfunction(written) and written.__code__.co_argcount == 3:
        raise PocketlineError(f"{written.__name__} looks like a rule. Put @pipeline.rule above it.")
    return written


def _call(function: Callable[..., T], options: Options, problem: Problem) -> T:
    """Call a learner's function. A user's gets a copy of the labels, which other learners share."""
    if not function.__module__.startswith("pipeline."):
        points = replace(problem.points, y=problem.points.y.copy())
        problem = Problem(points, problem.iterations, problem.seed)
    return function(problem, **options)


def _as_linear(returned: object, problem: Problem) -> LinearTrajectory:
    """Return what a learner's function returned as a trajectory."""
    if isinstance(returned, Steps):
        return returned.as_trajectory(problem.points)
    if isinstance(returned, LinearTrajectory):
        return returned
    raise PocketlineError(
        f"It returned {type(returned).__name__}, and a learner returns Steps. "
        "For one weight vector w, return Steps.solved(w)."
    )
