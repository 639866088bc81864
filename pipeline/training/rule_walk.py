"""Running a rule on a problem. The result is a `Walk`; the compiled loops are in `loops/`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Ge

from pipeline.system.progress import ErrorSoFar, reporting
from pipeline.training import counting, faithfulness
from pipeline.training.compiling import compiled
from pipeline.training.least_squares import least_squares
from pipeline.training.loops import any_width, two_features
from pipeline.training.loops.record import CONVERGED, RUNNING, STATE, Record
from pipeline.training.loops.vectors import Rows
from pipeline.training.points import Points
from pipeline.training.problem import Problem
from pipeline.training.rules import OptionValues, Rule
from pipeline.training.walk import Walk

Pick = Literal["mistake", "any", "cyclic", "shuffle"]
"""A mistake is a point at which the rule would change the weights, by its step or its keep."""
Init = Literal["zeros", "regression"]
Tolerance = Annotated[float, Ge(0)] | None

WORK_BETWEEN_REPORTS = 2**28
"""A walk reports its progress after at most about so many multiplications."""
SHORTEST_CHUNK = 512
"""But it does at least so many iterations between reports, so that they cost next to nothing."""

_PICK_CODES = {
    "mistake": any_width.MISTAKE,
    "any": any_width.ANY,
    "cyclic": any_width.CYCLIC,
    "shuffle": any_width.SHUFFLE,
}
_NO_SIEVE = np.empty((0, 0), np.float32)


class _Settings(NamedTuple):
    """All that a walk depends on, besides its problem."""

    rule: Rule
    pick: Pick
    init: Init
    tolerance: float
    options: OptionValues

    @property
    def picks_wrong_points(self) -> bool:
        """Whether the points to pick from are just those with y·(w·x) ≤ 0, as they are for PLA."""
        return self.pick == "mistake" and self.rule.steps_only_at_wrong_points(self.options)


def walk(
    problem: Problem,
    rule: Rule,
    /,
    *,
    pick: Pick,
    init: Init,
    tolerance: Tolerance = None,
    **options: object,
) -> Walk:
    """Apply `rule` until the budget is spent, or no point would move the weights.

    With a `tolerance`, also stop once an epoch moves them by less than that.
    """
    values = tuple(
        _hashable(options.get(name, parameter.default)) for name, parameter in rule.options.items()
    )
    settings = _Settings(rule, pick, init, float(tolerance) if tolerance else 0.0, values)
    if settings not in problem.walks:
        problem.walks[settings] = _new_walk(problem, settings)
    return problem.walks[settings]


def _hashable(option: object) -> object:
    return tuple(map(float, option)) if isinstance(option, list) else option


def _new_walk(problem: Problem, settings: _Settings) -> Walk:
    points = problem.points
    start = np.zeros(points.width) if settings.init == "zeros" else least_squares(points, ridge=0)
    if (
        points.width == two_features.WIDTH
        and settings.picks_wrong_points
        and not settings.tolerance
    ):
        return _walk_on_two_features(problem, settings, start)
    return _walk_on_any_width(problem, settings, start)


def _walk_on_two_features(problem: Problem, settings: _Settings, start: np.ndarray) -> Walk:
    """Return the walk, with the training mistakes that its loop counts on the way."""
    points = problem.points
    record = _empty_record(problem, start)
    mistakes = np.empty(problem.iterations + 1, np.int32)
    tile_mistakes = np.empty(len(points.tiles), np.int64)
    loop = compiled(settings.rule).two_features
    advance = partial(loop, points.tiles, settings.options, record, mistakes, tile_mistakes)

    def e_in() -> ErrorSoFar:
        done = int(record.state["iterations"][0])
        errors = mistakes[: done + 1] / len(points)
        return ErrorSoFar(done, len(points), {"last": errors[-1], "pocket": errors.min()})

    _run_in_chunks(advance, record, e_in, work_per_iteration=len(points) * points.width)
    path = _as_walk(record, points, start)
    path.require_finite(path.end)  # the counts mean nothing once the weights have diverged
    path.known_mistakes[points] = mistakes[: path.iterations + 1]
    return path


def _walk_on_any_width(problem: Problem, settings: _Settings, start: np.ndarray) -> Walk:
    """Return the walk. A user's rule is checked against its Python function."""
    points = problem.points
    rule = settings.rule
    n = len(points)
    record = _empty_record(problem, start)
    scratch = any_width.Scratch(
        found=np.empty(n, np.int64),
        order=np.arange(n if settings.pick == "shuffle" else 0),
        w_before_epoch=start.copy(),
        unit_w=np.empty(points.width, np.float32),
    )
    calls = None if rule.is_built_in else np.empty(any_width.CALLS_ON_THE_WAY + n, any_width.CALL)
    advance = partial(compiled(rule).any_width, _setup(problem, settings), record, scratch, calls)

    def e_in() -> ErrorSoFar:
        # A walk that turns out to have converged ends at its last update, so the point goes there.
        last_update = int(record.state["last_update"][0])
        (mistakes,) = counting.mistakes(points, record.w[None])
        return ErrorSoFar(last_update, n, {"last": mistakes / n})

    points_per_iteration = n if settings.pick == "mistake" else 1
    with nullcontext() if calls is None else faithfulness.refusing_random_numbers(rule):
        _run_in_chunks(advance, record, e_in, points_per_iteration * points.width)
    path = _as_walk(record, points, start)
    if calls is not None:
        sampled = calls[: record.state["sampled_calls"][0]]
        faithfulness.check_calls(
            rule, settings.options, sampled, points=n, converged=path.converged
        )
    return path


def _setup(problem: Problem, settings: _Settings) -> any_width.Setup:
    points = problem.points
    rule = settings.rule
    has_sieve = _sieve_pays(problem) and settings.picks_wrong_points
    return any_width.Setup(
        rows=Rows(points.pool, points.members, points.y),
        # Any numbers will do for a rule that does not read them.
        squared_lengths=points.squared_lengths if rule.reads_xx else points.y,
        options=settings.options,
        pick=_PICK_CODES[settings.pick],
        reads_t=rule.reads_t,
        tolerance=settings.tolerance,
        sieve=points.directions if has_sieve else _NO_SIEVE,
    )


def _sieve_pays(problem: Problem) -> bool:
    """Return whether the rows are wide, and a copy of them is small beside the walk's work."""
    points = problem.points
    return points.width > 64 and len(points) * points.width < min(2**25, 2**12 * problem.iterations)


def _empty_record(problem: Problem, start: np.ndarray) -> Record:
    budget = problem.iterations
    state = np.zeros(1, STATE)
    state["random"] = problem.seed % 2**64
    # Memory that is never written to costs nothing, and only updates are written.
    return Record(
        w=start.copy(),
        used=np.empty(budget, np.int32),
        steps=np.empty(budget),
        keeps=np.empty(budget),
        state=state,
    )


def _run_in_chunks(
    advance: Callable[[int], None],
    record: Record,
    e_in: Callable[[], ErrorSoFar],
    work_per_iteration: int,
) -> None:
    """Call `advance(until)` until the walk has ended, and report its progress between the calls."""
    budget = len(record.used)
    chunk = max(SHORTEST_CHUNK, WORK_BETWEEN_REPORTS // work_per_iteration)
    with reporting(budget, "iterations") as report:
        for until in range(chunk, budget, chunk):
            advance(until)
            if record.state["status"][0] != RUNNING:
                return
            report(until, e_in)
        advance(budget)


def _as_walk(record: Record, points: Points, start: np.ndarray) -> Walk:
    state = record.state[0]
    updates = state["updates"]
    used = record.used
    if state["iterations"] < len(used):
        used = used[: state["iterations"]].copy()  # so that the rest is freed
    steps = _compact(record.steps[:updates])
    keeps = _compact(record.keeps[:updates]) if state["has_keeps"] else np.array([1.0])
    converged = int(state["status"]) == CONVERGED
    return Walk(points, start, used, steps, keeps, end=record.w, converged=converged)


def _compact(values: np.ndarray) -> np.ndarray:
    """Return a copy of the values, or just one of them if all are equal."""
    if not len(values):
        return np.array([1.0])
    if np.count_nonzero(values != values[0]) == 0:
        return values[:1].copy()
    return values.copy()
