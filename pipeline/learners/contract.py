"""What a `model` is to the rest of Pocketline, and the four ways to write one.

- A rule; see `rules.py`.
- A function `(problem, *, options) -> History`, called `learn` in a module of this folder.
- A module with `fit(classes, *, options) -> Arrays` and `restore(arrays)`, as `svm.py` is.
- A scikit-learn classifier or regressor.

The first two are `Linear`, and the others `Nonlinear`.
A function's module makes its declarations: each field of `Learner`, in capitals if it is a flag.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Literal, TypeVar

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners import scikit
from pipeline.learners.averaged import average
from pipeline.learners.classes import Classes
from pipeline.learners.history import History, Walk
from pipeline.learners.pocket import pocket
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.learners.rules import Probability, Rule
from pipeline.learners.walking import Init, Pick, Tolerance, walk
from pipeline.storage.fitted import Fitted, open_seeds
from pipeline.storage.folders import Arrays
from pipeline.storage.options import Options, Parameters, as_declared, keywords

T = TypeVar("T")
Readout = Literal["last", "pocket", "average"]
_READOUTS: dict[Readout, Callable[[Problem, Walk], History]] = {
    "last": lambda problem, path: path,
    "pocket": pocket,
    "average": average,
}


@dataclass(frozen=True, kw_only=True)
class Learner:
    """A learner with its options set. What it does not declare is not relied on."""

    full_batch: bool = False
    """It uses no seed, and each iteration is an epoch."""
    seeded: bool = True
    iterative: bool = True
    """It has a use for a budget."""
    anytime: bool = False
    """A short run is the start of a long one, so one training serves every budget."""
    fits_classes: bool = True
    fits_real_targets: bool = False
    needs_pixels: bool = False
    check: Callable[..., None] = lambda features, rows: None
    """Raises `PocketlineError` for a run that cannot work."""
    working_memory: Callable[..., int] = lambda features, rows: 0
    """The bytes that it takes for one problem, beside the rows."""
    device: Callable[[], str] = lambda: ""
    """What it computes on, if that can change the result."""

    @property
    def uses_seed(self) -> bool:
        return self.seeded and not self.full_batch


@dataclass(frozen=True, kw_only=True)
class Linear(Learner):
    learn: Callable[[Problem], History]
    probability: Probability | None = None
    leave_one_out: Callable[[Problem], np.ndarray] | None = None
    """Each point's signal, had it been left out; NaN where only training again can tell."""


@dataclass(frozen=True, kw_only=True)
class Nonlinear(Learner):
    fit: Callable[[Classes], Fitted]
    restore: Callable[[Arrays], Callable[[np.ndarray], np.ndarray]]
    """The function from rows, with x₀ = 1, to their signals."""
    one_signal_a_class: bool = False
    """Otherwise it has one for each pair of classes."""
    figures: Callable[[Arrays], Mapping[str, float]] = lambda arrays: {}
    """What else to log of a fitted model."""


def ignored(written: object, options: Options) -> list[str]:
    """The options that the others leave without effect, if its module has `ignores(options)`."""
    tells = isinstance(written, ModuleType) and vars(written).get("ignores")
    return tells(options) if tells else []


def parameters(written: object) -> Parameters:
    """The options that a learner takes."""
    if isinstance(written, Rule):
        walking = {k: p for k, p in keywords(_follow).items() if k != "options"}
        if taken := written.options.keys() & walking.keys():
            raise PocketlineError(f"A rule's own option cannot be called {taken.pop()}. Rename it.")
        return walking | written.options
    return keywords(_entry(written))


def learner(written: object, options: Options) -> Linear | Nonlinear:
    seeded = options.get("pick") != "cyclic" or parameters(written)["pick"].annotation is not Pick
    if isinstance(written, Rule):
        learn = partial(_follow, written, **options)
        return Linear(learn=learn, probability=written.probability, anytime=True, seeded=seeded)
    if isinstance(written, type):
        estimator = scikit.checked(written(**options))
        return Nonlinear(
            fit=partial(scikit.fit, estimator),
            restore=partial(scikit.restore, estimator),
            seeded=bool(open_seeds(estimator)),
            iterative=False,
            fits_classes=scikit.classifies(estimator),
            fits_real_targets=not scikit.classifies(estimator),
            one_signal_a_class=True,
            working_memory=scikit.working_memory,
        )
    function = _entry(written)
    module = written if isinstance(written, ModuleType) else sys.modules[function.__module__]
    if function is not vars(module).get("fit") or "restore" not in vars(module):
        linear = Linear(learn=partial(_learn, function, options), seeded=seeded)
        if function is vars(module).get("learn") and _takes(module, "leave_one_out", "problem"):
            linear = replace(linear, leave_one_out=partial(_call, module.leave_one_out, options))
        own = [] if _takes(module, "check", "rows") else ["check"]
        return as_declared(linear, module, "learn", "leave_one_out", "device", *own)

    def fit(classes: Classes) -> Fitted:
        arrays = function(classes, **options)
        return Fitted(module.restore(arrays), lambda: arrays)

    return as_declared(Nonlinear(fit=fit, restore=module.restore), module, "fit")


def _takes(module: ModuleType, function: str, parameter: str) -> bool:
    """A user's module may well have a function of that name for a purpose of its own."""
    found = vars(module).get(function)
    return callable(found) and parameter in inspect.signature(found).parameters


def _entry(written: object) -> Callable:
    if isinstance(written, ModuleType):
        written = vars(written).get("learn") or vars(written).get("fit")
    if not callable(written):
        raise PocketlineError(
            "It is not a learner. Name a rule, a function of a problem, or a scikit-learn class."
        )
    if inspect.isfunction(written) and written.__code__.co_argcount == 3:
        raise PocketlineError(f"{written.__name__} looks like a rule. Put @pipeline.rule above it.")
    return written


def _follow(
    rule: Rule, problem: Problem, /, *, pick: Pick, init: Init, readout: Readout,
    tolerance: Tolerance = None, **options: object,
) -> History:  # fmt: skip
    path = walk(problem, rule, pick=pick, init=init, tolerance=tolerance, **options)
    return _READOUTS[readout](problem, path)


def _call(function: Callable[..., T], options: Options, problem: Problem) -> T:
    """A user's function gets a copy of the labels, which the batch's other learners share."""
    if not function.__module__.startswith("pipeline."):
        points = problem.points
        problem = Problem(
            Points(points.pool, points.members, points.y.copy()), problem.iterations, problem.seed
        )
    return function(problem, **options)


def _learn(function: Callable[..., object], options: Options, problem: Problem) -> History:
    history = _call(function, options, problem)
    if not isinstance(history, History):
        raise PocketlineError(
            f"It returned {type(history).__name__}, and a learner returns Steps. "
            "For one weight vector w, return Steps.solved(w)."
        )
    return history
