"""`pipeline.check_learner`: trying a learner for what Pocketline will rely on."""

from dataclasses import replace

import numpy as np

from pipeline.config.components import one
from pipeline.config.groups import MODEL
from pipeline.errors import PocketlineError, explain, whereabouts
from pipeline.learners.budget import Budget
from pipeline.learners.classes import Classes
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.learners.points import Points, with_bias
from pipeline.learners.problem import Problem
from pipeline.learners.rules import Rule

SHORT, LONG = 40, 300


def check_learner(learner: object, /, **options: object) -> None:
    """Raise `PocketlineError` unless the learner is finite, seeded and all that it declares.

    `learner` is what a `_target_` may name: a rule, a function, or a scikit-learn class.

    >>> from pipeline.learners.pla import pla
    >>> check_learner(pla, margin=0)
    """
    walks = [{"pick": pick, "init": "zeros", "readout": "last"} for pick in ("mistake", "shuffle")]
    for defaults in walks if isinstance(learner, Rule) else [{}]:
        built = one(MODEL, learner, defaults | options)
        for features in (2, 20):
            try:
                built.check(features=features, rows=LONG)
            except PocketlineError:
                continue
            if built.fits_classes:
                _check(built, features, real=False)
            if built.fits_real_targets:
                _check(built, features, real=True)


def _check(learner: Linear | Nonlinear, features: int, real: bool) -> None:
    rng = np.random.default_rng(0)
    X = with_bias(rng.normal(size=(60, features)))
    y = X[:, 1:].sum(axis=1) + rng.normal(size=len(X))
    y[1], X[1] = -y[0], X[0]  # so that no walk ends early
    y = y if real else np.sign(y)

    def trial(budget: int, seed: int) -> np.ndarray:
        mine, labels = X.copy(), y.copy()
        try:
            made = _learned(learner, mine, labels, real, budget, seed)
        except PocketlineError:
            raise
        except Exception as error:
            raise PocketlineError(f"It failed: {explain(error)}{whereabouts(error)}") from error
        _require(np.isfinite(made).all(), "Its signals are NaN or infinite. Take smaller steps.")
        unchanged = np.array_equal(mine, X) and np.array_equal(labels, y)
        _require(unchanged, "It changes the rows that it is given. Work on a copy.")
        return made

    long = trial(LONG, 0)
    _require(
        np.array_equal(long, trial(LONG, 0)),
        "It gives another result for the same seed. Draw from np.random.default_rng(problem.seed).",
    )
    _require(
        learner.uses_seed or np.array_equal(long, trial(LONG, 1)),
        "It declares FULL_BATCH or SEEDED = False, but depends on the seed. Remove that.",
    )
    short = trial(SHORT, 0)
    _require(
        learner.iterative or np.array_equal(short[-1], long[-1]),
        "It declares ITERATIVE = False, but its result depends on the budget. Remove that.",
    )
    _require(
        not learner.anytime or np.array_equal(short, long[: len(short)]),
        "It declares ANYTIME, but a short run is not the start of a long one. Remove that.",
    )
    if isinstance(learner, Linear) and learner.probability:
        p = learner.probability(np.linspace(-30, 30, 61))
        sound = (np.diff(p) >= 0).all() and p.min() >= 0 and np.allclose(p + p[::-1], 1)
        _require(sound, "Its probability must rise from 0 to 1, with P(−s) = 1 − P(s). Mend it.")


def _learned(
    learner: Linear | Nonlinear, X: np.ndarray, y: np.ndarray, real: bool, budget: int, seed: int
) -> np.ndarray:
    """A row for each iteration: the weights, or else the signals of the model as it is stored."""
    if isinstance(learner, Nonlinear):
        classes = Classes(X, y, 0, "ovo", Budget(budget, False), seed)
        classes = classes if real else replace(classes, labels=(y < 0).astype(int), count=2)
        return learner.restore(learner.fit(classes).arrays())(X)[None]
    points = Points.of(X, y)
    history = learner.learn(Problem(points, budget, seed))
    _require(
        history.iterations <= budget,
        f"It ran {history.iterations:,} iterations on a budget of {budget}. "
        "Stop at problem.iterations.",
    )
    return history.weights_at(points, np.arange(budget + 1))


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise PocketlineError(otherwise)
