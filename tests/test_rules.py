"""Rules against a plain Python loop and scikit-learn, and what is said of bad ones."""

import inspect
import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import KNeighborsClassifier

from pipeline import PocketlineError, check_learner, rule
from pipeline.learners import logistic, pla, pocket, svm
from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.learners.sgd import sgd
from pipeline.training.points import Points, with_bias
from tests.parts import learn
from tests.project import Project
from tests.test_perceptrons import (
    PICKS,
    best_so_far,
    every_weight,
    problems,
    random_problem,
    running_means,
    wrong_points,
)


@rule
def relax(s, xx, t, *, rate):
    return rate * (1 - s) / xx if s < 1 else 0.0


def shrink(t):
    return 1 - 1 / (t + 2)


@rule
def pegasos(s, xx, t, *, rate):
    return (rate / (t + 2) if s < 1 else 0.0), shrink(t)


@rule
def my_pla(s, xx, t):
    return 0 if s > 0 else 1


RULES = st.sampled_from([relax, pegasos])


def plain_move(written, points, w, i, t):
    """Return the rule's step and keep at point i, by sums from left to right."""
    signal = 0.0
    xx = 0.0
    for w_j, x_j in zip(w, points.X[i].tolist(), strict=True):
        signal += w_j * x_j
        xx += x_j * x_j
    move = written(points.y[i] * signal, xx, t, rate=0.7)
    return move if isinstance(move, tuple) else (move, 1.0)


@settings(max_examples=200)
@given(problems(), RULES, PICKS)
def test_a_rules_whole_trace_equals_a_plain_loop(problem, written, pick):
    points = problem.points
    walk = learn(written, problem, pick=pick, rate=0.7)

    path = [[0.0] * points.width]
    for t, i in enumerate(walk.used):
        w = path[-1]
        if pick == "cyclic":
            turn = t % len(points)
            assert i == (turn if plain_move(written, points, w, turn, t) != (0, 1) else -1)
        step, keep = plain_move(written, points, w, i, t) if i >= 0 else (0, 1)
        assert (step, keep) != (0, 1) or pick != "mistake"
        path.append((keep * np.array(w) + step * points.y[i] * points.X[i]).tolist())

    ours = every_weight(walk)
    if points.width <= 16:
        assert ours == path
    else:  # longer sums are taken in another order
        assert np.allclose(ours, path, rtol=1e-9, atol=1e-12)
    assert walk.mistakes(points).tolist() == [len(wrong_points(w, points)) for w in ours]
    assert walk.converged or walk.iterations == problem.iterations


@given(problems(), RULES, PICKS)
def test_a_rules_pocket_holds_its_best_weights_so_far(problem, written, pick):
    path = every_weight(learn(written, problem, pick=pick, rate=0.7))
    pocketed = learn(written, problem, pick=pick, rate=0.7, readout="pocket")
    assert every_weight(pocketed) == best_so_far(path, problem.points)


@given(problems(), RULES, PICKS)
def test_a_rules_average_is_the_mean_of_its_weights(problem, written, pick):
    path = every_weight(learn(written, problem, pick=pick, rate=0.7))
    averaged = learn(written, problem, pick=pick, rate=0.7, readout="average")
    assert np.allclose(every_weight(averaged), running_means(path, problem.iterations))


def test_a_copy_of_a_built_in_rule_is_not_trusted_even_beside_it():
    copy = {"__name__": "pipeline.learners.my_pla"}
    exec(inspect.getsource(pla), copy)
    assert pla.pla.is_built_in
    assert not copy["pla"].is_built_in


@pytest.mark.full
def test_a_rule_that_has_moved_to_another_module_is_not_loaded_from_the_old_ones_cache(tmp_path):
    project = Project(tmp_path)
    use = "import {0}, pipeline; pipeline.check_learner({0}.moved)"
    project.write("first.py", "import pipeline\n@pipeline.rule\ndef moved(s, xx, t): return s <= 0")
    project.sh(sys.executable, "-c", use.format("first"))
    (tmp_path / "first.py").rename(tmp_path / "second.py")
    project.sh(sys.executable, "-c", use.format("second"))


@pytest.mark.parametrize(("d", "pick"), [(2, "any"), (30, "mistake")])
def test_pla_as_a_users_rule_takes_the_built_in_walk(d, pick):
    problem = random_problem(d=d)
    assert (learn(my_pla, problem, pick=pick).used == learn("pla", problem, pick=pick).used).all()


def test_shuffle_visits_every_point_once_an_epoch_in_a_new_order():
    epochs = learn("sgd", random_problem(), pick="shuffle", rate=0.1).used.reshape(5, 200)
    assert (np.sort(epochs) == np.arange(200)).all()
    assert len(np.unique(epochs, axis=0)) == 5


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize(
    ("model", "options", "their_options"),
    [
        ("sgd", {"rate": 0.05}, {"loss": "log_loss", "learning_rate": "constant", "eta0": 0.05}),
        ("passive_aggressive", {"C": 0.1}, {"loss": "hinge", "learning_rate": "pa1", "eta0": 0.1}),
    ],
)
def test_the_built_in_rules_give_scikit_learns_weights(model, options, their_options, d):
    problem = random_problem(d=d, iterations=5 * 200)
    theirs = SGDClassifier(
        shuffle=False, tol=None, max_iter=5, penalty=None, fit_intercept=False, **their_options
    ).fit(problem.points.X, problem.points.y)
    ours = learn(model, problem, pick="cyclic", **options)
    assert np.allclose(ours.end, theirs.coef_[0], rtol=1e-7)


def test_a_tolerance_stops_after_the_first_epoch_that_moves_less():
    problem = random_problem(iterations=10**6)
    walk = learn("sgd", problem, pick="shuffle", rate=0.01, tolerance=0.01)
    ends = walk.weights_at(np.arange(0, walk.iterations + 1, 200))
    moves = np.linalg.norm(np.diff(ends, axis=0), axis=1)
    assert walk.converged
    assert moves[-1] < 0.01 <= moves[:-1].min()


def test_a_million_iterations_take_a_few_megabytes():
    walk = learn(relax, random_problem(d=100, iterations=10**6), pick="any", rate=0.5)
    assert walk.iterations == 10**6
    held = (walk.start, walk.used, walk.steps, walk.keeps, walk.end)
    assert sum(array.nbytes for array in held) < 12.1e6


@rule
def explodes(s, xx, t):
    return math.nan if t == 17 else 1.0


@pytest.mark.parametrize("readout", ["last", "pocket", "average"])
def test_divergence_is_named_with_its_iteration(readout):
    problem = random_problem()
    with pytest.raises(PocketlineError, match="diverged at iteration 18:"):
        learn(explodes, problem, pick="any", readout=readout).training_errors()


def test_what_numba_cannot_compile_gets_a_short_message_with_its_line():
    @rule
    def opens(s, xx, t):
        step = 1.0
        return step * len(open("x").read())  # noqa: PTH123

    line = opens.function.__code__.co_firstlineno + 3
    with pytest.raises(PocketlineError, match=rf"test_rules.py, line {line}\).*open") as caught:
        learn(opens, random_problem(), pick="any")
    assert len(str(caught.value)) < 500


@rule
def sometimes_none(s, xx, t):
    if s < 0:
        return 1.0


@rule
def three_numbers(s, xx, t):
    return 1.0, 1.0, 1.0


@pytest.mark.parametrize("written", [sometimes_none, three_numbers])
def test_a_rule_that_does_not_return_a_move_is_told_what_to_return(written):
    with pytest.raises(PocketlineError, match="a number on every path"):
        learn(written, random_problem(), pick="any")


@rule
def misspelt_attribute(s, xx, t):
    step = 1.0
    return step * np.epx(-s)


@rule
def misspelt_name(s, xx, t):
    step = 1.0
    return stpe * step  # noqa: F821


@pytest.mark.parametrize(
    ("written", "word"), [(misspelt_attribute, "epx"), (misspelt_name, "stpe")]
)
def test_a_misspelt_name_in_a_rule_is_reported_at_its_line(written, word):
    line = written.function.__code__.co_firstlineno + 3
    with pytest.raises(PocketlineError, match=rf"test_rules.py, line {line}\).*{word}"):
        learn(written, random_problem(), pick="any")


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (relax, {"rate": 1.0}),
        (sgd, {"rate": 0.1}),
        (pocket.learn, {"pick": "any", "init": "zeros", "margin": 0}),
        (logistic.learn, {"ridge": 1}),
        (svm, {"C": 1, "kernel": "linear"}),
        (KNeighborsClassifier, {"n_neighbors": 3}),
    ],
)
def test_check_learner_passes_a_sound_learner(learner, options):
    check_learner(learner, **options)


def unseeded(problem):
    return Steps.solved(np.random.default_rng().normal(size=problem.points.width))


def seeded(problem):
    return Steps.solved(np.random.default_rng(problem.seed).normal(size=problem.points.width))


def scheduled(problem):
    return Steps.solved(np.full(problem.points.width, problem.iterations))


@pytest.mark.parametrize(
    ("learner", "declared", "message"),
    [
        (explodes, {}, "diverged"),
        (unseeded, {}, "same seed"),
        (seeded, {"FULL_BATCH": True}, "depends on the seed"),
        (scheduled, {"ANYTIME": True}, "not the start of a long one"),
        (scheduled, {"ITERATIVE": False}, "depends on the budget"),
        (lambda problem: np.zeros(3), {}, "Steps.solved"),
        (lambda problem: Steps.solved(np.zeros(2)), {}, "2 weights for 3 columns"),
    ],
)
def test_check_learner_finds_each_fault(learner, declared, message, monkeypatch):
    for name, value in declared.items():
        monkeypatch.setitem(globals(), name, value)
    with pytest.raises(PocketlineError, match=message):
        check_learner(learner)


def test_a_rule_that_is_warming_up_has_not_converged():
    @rule
    def warm(s, xx, t):
        return min(1.0, t / 10) if s <= 0 else 0.0

    walk = learn(warm, random_problem(iterations=50), pick="mistake")
    assert walk.updates.tolist() == list(range(2, 51))
    assert not walk.converged


def test_a_point_that_only_shrinks_the_weights_counts_as_a_mistake():
    """Pegasos shrinks w at every point, so it must reach the optimum under any pick."""
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1.0], 100)
    X = with_bias(rng.normal(size=(100, 3)) + 4 * y[:, None])
    problem = Problem(Points.of(X, y), 5000, 0)

    def objective(pick):
        walk = learn(pegasos, problem, pick=pick, rate=100)
        assert not walk.converged
        return 0.01 / 2 * walk.end @ walk.end + np.maximum(0, 1 - y * (X @ walk.end)).mean()

    assert objective("mistake") == pytest.approx(objective("any"), rel=0.1)


def test_a_rule_that_also_steps_at_some_right_points_is_not_taken_for_pla():
    @rule
    def banded(s, xx, t):
        return 1.0 if s <= 0 or 0.2 < s < 0.9 else 0.0

    # One update makes both points right, with a signal of 0.5 at the second.
    points = Points.of(with_bias(np.array([[1.0, 0.0], [-0.5, 0.0]])), [1, 1])

    walk = learn(banded, Problem(points, 100, 0), pick="mistake")

    signals = points.X @ walk.end
    assert walk.converged
    assert not any(banded(s, 1.0, 0) for s in signals)
