"""A rule's walk over a problem's points."""

from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Ge

from pipeline.learners import faithfulness, kernels, scoring
from pipeline.learners.compiling import compiled
from pipeline.learners.history import Walk
from pipeline.learners.loops import CALLS_ON_THE_WAY
from pipeline.learners.problem import Problem
from pipeline.learners.regression import least_squares
from pipeline.learners.rules import Rule
from pipeline.storage.progress import Errors, Meter, metered

Pick = Literal["mistake", "any", "cyclic", "shuffle"]
"""A mistake is a point at which the rule would change the weights, by its step or its keep."""
Init = Literal["zeros", "regression"]
Tolerance = Annotated[float, Ge(0)] | None


def walk(
    problem: Problem, rule: Rule, /, *, pick: Pick, init: Init, tolerance: Tolerance = None,
    **options: object,
) -> Walk:  # fmt: skip
    """Apply `rule` until the budget is spent, or no point would move the weights.

    With a `tolerance`, also until an epoch moves them by less than that.
    """
    values = tuple(_frozen(options.get(name, p.default)) for name, p in rule.options.items())
    key = (rule, pick, init, tolerance or 0.0, values)
    if key not in problem.walks:
        problem.walks[key] = _walk(problem, *key)
    return problem.walks[key]


def _frozen(option: object) -> object:
    return tuple(map(float, option)) if isinstance(option, list) else option


def _walk(
    problem: Problem, rule: Rule, pick: Pick, init: Init, tolerance: float, options: tuple
) -> Walk:
    p, seed, budget = problem.points, problem.seed, problem.iterations
    start = np.zeros(p.width) if init == "zeros" else least_squares(p, ridge=0)
    w, loops, scratch = start.copy(), compiled(rule), np.empty(len(p), np.int64)
    # Memory that is never written to costs nothing, and only updates are written.
    used, steps, keeps = np.empty(budget, np.int32), np.empty(budget), np.empty(budget)
    place, mistakes = np.zeros(3, np.int64), np.empty(budget + 1, np.int32)
    record = used, steps, keeps, place
    like_pla = pick == "mistake" and rule.steps_only_at_wrong_points(options)
    in_plane = like_pla and p.width == kernels.PLANE and not tolerance

    def until(t: int, converged: bool) -> Walk:
        updates = np.count_nonzero(used[:t] >= 0)
        moves = _short(steps[:updates]), _short(keeps[: updates * place[1]])
        return Walk(start, used[:t].copy(), *moves, w, converged)

    def errors() -> Errors | None:
        if (t := int(place[0]) - 1) < 0:
            return None
        if in_plane:
            return Errors(t, mistakes[t] / len(p), mistakes[: t + 1].min() / len(p), True)
        w = until(t + 1, False).weights_at(p, [t])
        return Errors(t, scoring.mistakes(p, w)[0] / len(p), None, True)

    with metered(Meter("iterations", budget, lambda: int(place[0]), errors)):
        if in_plane:
            done, converged = loops.in_plane(w, p.plane, options, seed, record, mistakes, scratch)
        else:
            reads_xx, reads_t = rule.reads
            rows = p.pool, p.members, p.y, p.squared_lengths if reads_xx else p.y
            how = get_args(Pick).index(pick), not reads_t, float(tolerance), seed
            order = np.arange(len(p) * (pick == "shuffle"))
            # Most draws are right, and single precision shows that in a third of the time.
            sifts = like_pla and p.width > 64 and len(p) * p.width < min(2**25, 2**12 * budget)
            sieve = p.directions if sifts else np.empty((0, 0), np.float32), w.astype(np.float32)
            calls = np.empty((0 if rule.is_built_in else CALLS_ON_THE_WAY + len(p), 5))
            with faithfulness.refusing_random_numbers(rule):
                done, converged = loops.anywhere(
                    w, rows, options, *how, record, scratch, order, w.copy(), sieve, calls
                )
            if place[2]:
                noted = calls[: place[2]]
                faithfulness.check_calls(rule, options, noted, points=len(p), converged=converged)
    path = until(done, converged)
    if in_plane:
        path.weights_at(p, [done])  # counts mean nothing once the weights have diverged
        problem.counted[path] = mistakes[: done + 1]
    return path


def _short(values: np.ndarray) -> np.ndarray:
    """One value stands for all, where all are equal."""
    if not len(values):
        return np.ones(1)
    return (values[:1] if (values == values[0]).all() else values).copy()
