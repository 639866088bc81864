"""A rule's walk over a problem's points."""

from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Ge

from pipeline.system.progress import reporting
from pipeline.training import counting_loops as kernels
from pipeline.training import faithfulness
from pipeline.training.compiling import compiled
from pipeline.training.least_squares import least_squares
from pipeline.training.problem import Problem
from pipeline.training.rule_loops import CALLS_ON_THE_WAY
from pipeline.training.rules import Rule
from pipeline.training.walk import Walk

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
        return Walk(p, start, used[:t].copy(), *moves, w, converged)

    with reporting(budget, "iterations"):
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
        path.weights_at([done])  # counts mean nothing once the weights have diverged
        path.known_mistakes[p] = mistakes[: done + 1]
    return path


def _short(values: np.ndarray) -> np.ndarray:
    """One value stands for all, where all are equal."""
    if not len(values):
        return np.ones(1)
    return (values[:1] if (values == values[0]).all() else values).copy()
