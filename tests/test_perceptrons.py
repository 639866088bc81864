"""The compiled learners against plain Python loops and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Perceptron, SGDClassifier

from pipeline.learners.problem import Problem
from pipeline.system.progress import listening
from pipeline.training import rule_walk
from pipeline.training.points import Points, with_bias
from tests.parts import learn

PLAIN = {"init": "zeros", "margin": 0}


@st.composite
def problems(draw):
    """Few distinct values, so ties and duplicates abound; tenths, so rounding decides some."""
    n = draw(st.integers(1, 14))
    d = draw(st.sampled_from([1, 2, 2, 2, 5, 20]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.integers(-2, 3, (n, d)) * draw(st.sampled_from([1.0, 0.1]))
    X[rng.integers(n)] = X[0]
    points = Points.of(with_bias(X), rng.choice([-1, 1], n))
    return Problem(points, draw(st.integers(0, 60)), draw(st.integers(0, 1000)))


def wrong_points(w, points, margin=0):
    """Return the points with y·(w·x) ≤ margin, by a sum from left to right."""
    wrong = []
    for i, (x, y) in enumerate(zip(points.X.tolist(), points.y.tolist(), strict=True)):
        signal = 0.0
        for w_j, x_j in zip(w, x, strict=True):
            signal += w_j * x_j
        if y * signal <= margin:
            wrong.append(i)
    return wrong


def every_weight(trajectory):
    """Return the weights at every iteration, as lists."""
    return trajectory.weights_at(np.arange(trajectory.iterations + 1)).tolist()


def best_so_far(path, points):
    """Return the weights with the fewest mistakes up to each iteration; the earliest of a tie."""
    mistakes = [len(wrong_points(w, points)) for w in path]
    return [path[min(range(t + 1), key=mistakes.__getitem__)] for t in range(len(path))]


def running_means(path, budget):
    """Return the mean after each iteration of the budget. The last weights go on counting."""
    whole = path + [path[-1]] * (budget + 1 - len(path))
    return [whole[0]] + [np.mean(whole[1 : t + 1], axis=0) for t in range(1, budget + 1)]


def random_problem(seed=0, n=200, d=2, iterations=1000):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(n, d))
    y = np.where(X.sum(axis=1) + rng.normal(size=n) * d**0.5 > 0, 1, -1)
    return Problem(Points.of(with_bias(X), y), iterations, seed)


PICKS = st.sampled_from(["mistake", "any", "cyclic", "shuffle"])
MARGINS = st.sampled_from([0, 0, 1.0])


def plain_path(walk):
    """Return the weights that a plain loop gets by adding the points that the walk used."""
    points = walk.points
    path = [[0.0] * points.width]
    for i in walk.used:
        w = path[-1]
        path.append(w if i == -1 else (w + points.y[i] * points.X[i]).tolist())
    return path


@settings(max_examples=300)
@given(problems(), PICKS, MARGINS)
def test_plas_whole_trace_equals_a_plain_loop(problem, pick, margin):
    points = problem.points
    walk = learn("pla", problem, pick=pick, margin=margin)
    path = plain_path(walk)

    for t, i in enumerate(walk.used):
        wrong = wrong_points(path[t], points, margin)
        assert wrong, "it went on after convergence"
        if pick == "cyclic":
            assert i == (t % len(points) if t % len(points) in wrong else -1)
        assert i in wrong or (i == -1 and pick != "mistake")
    assert every_weight(walk) == path
    assert walk.mistakes(points).tolist() == [len(wrong_points(w, points)) for w in path]
    assert walk.converged == (not wrong_points(path[-1], points, margin))
    assert walk.converged or walk.iterations == problem.iterations


@given(problems(), PICKS, MARGINS)
def test_pocket_holds_plas_best_weights_so_far(problem, pick, margin):
    path = plain_path(learn("pla", problem, pick=pick, margin=margin))
    pocket = learn("pocket", problem, pick=pick, margin=margin)
    assert every_weight(pocket) == best_so_far(path, problem.points)
    assert (np.diff(pocket.mistakes(problem.points)) <= 0).all()


@given(problems(), PICKS, MARGINS)
def test_the_averaged_perceptron_holds_the_mean_of_plas_weights(problem, pick, margin):
    path = plain_path(learn("pla", problem, pick=pick, margin=margin))
    averaged = learn("averaged", problem, pick=pick, margin=margin)
    assert np.allclose(every_weight(averaged), running_means(path, problem.iterations))


@given(problems())
def test_ratchet_equals_gallants_loop(problem):
    walk = learn("pla", problem, pick="any", **PLAIN)
    path = every_weight(walk)
    e_in = walk.mistakes(problem.points)
    held = [0]
    streak = 0
    record = 0
    for t, i in enumerate(walk.used, start=1):
        streak = streak + 1 if i == -1 else 0
        better = streak > record and e_in[t] < e_in[held[-1]]
        record = streak if better else record
        held.append(t if better or e_in[t] == 0 else held[-1])
    assert every_weight(learn("ratchet", problem, **PLAIN)) == [path[t] for t in held]


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize("model", ["pla", "averaged"])
def test_cyclic_gives_scikit_learns_weights(model, d):
    problem = random_problem(d=d, iterations=7 * 200)
    epochs = {"shuffle": False, "tol": None, "max_iter": 7}
    theirs = Perceptron(**epochs)
    if model == "averaged":
        theirs = SGDClassifier(
            "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, **epochs
        )
    theirs.fit(problem.points.X[:, 1:], problem.points.y)

    ours = every_weight(learn(model, problem, pick="cyclic"))[-1]

    assert np.allclose(ours, np.r_[theirs.intercept_, theirs.coef_[0]], rtol=1e-9)


@pytest.mark.parametrize("pick", ["mistake", "any", "cyclic", "shuffle"])
def test_a_short_run_is_the_start_of_a_long_one(pick):
    short, long = (
        learn("pla", random_problem(iterations=n), pick=pick, **PLAIN) for n in (100, 1000)
    )
    assert short.used.tolist() == long.used[:100].tolist()


@pytest.mark.parametrize("d", [2, 3])
def test_mistakes_are_drawn_uniformly_even_when_rare(d):
    X = np.ones((300, d))
    y = np.where(np.isin(np.arange(300), [0, 7, 8, 150, 299]), -1, 1)
    points = Points.of(with_bias(X), y)
    walks = [
        learn("pla", Problem(points, 2, seed), pick="mistake", **PLAIN).used for seed in range(3000)
    ]
    rows, counts = np.unique(
        [second for first, second in walks if y[first] > 0], return_counts=True
    )
    assert rows.tolist() == [0, 7, 8, 150, 299]
    assert np.abs(counts / counts.mean() - 1).max() < 0.15


def test_init_regression_starts_from_least_squares():
    problem = random_problem()
    walk = learn("pla", problem, pick="mistake", init="regression", margin=0)
    assert np.allclose(walk.start, np.linalg.pinv(problem.points.X) @ problem.points.y)


def report_every_seventh_iteration(monkeypatch):
    monkeypatch.setattr(rule_walk, "WORK_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(rule_walk, "SHORTEST_CHUNK", 7)


@pytest.mark.parametrize("d", [2, 70])
@pytest.mark.parametrize("pick", ["mistake", "any", "cyclic", "shuffle"])
def test_stopping_to_report_changes_no_walk(pick, d, monkeypatch):
    at_once = learn("pla", random_problem(d=d), pick=pick).as_arrays()
    report_every_seventh_iteration(monkeypatch)
    in_chunks = learn("pla", random_problem(d=d), pick=pick).as_arrays()
    np.testing.assert_equal(in_chunks, at_once)


def reports_of_a_walk(problem, pick):
    """Return PLA's walk, and each E_in that it reported on the way."""
    reports = []

    def hear(progress):
        if progress.e_in:
            reports.append(progress.e_in())

    with listening(hear):
        return learn("pla", problem, pick=pick), reports


@pytest.mark.parametrize(("d", "pick"), [(2, "mistake"), (5, "mistake"), (5, "any")])
def test_the_e_in_that_a_walk_reports_is_on_its_curve(d, pick, monkeypatch):
    report_every_seventh_iteration(monkeypatch)
    walk, reports = reports_of_a_walk(random_problem(d=d, iterations=100), pick)
    assert len(reports) == 14
    for report in reports:
        assert report.by_readout["last"] == walk.training_errors()[report.iteration]


def test_a_walk_on_two_features_reports_the_pockets_e_in_too(monkeypatch):
    report_every_seventh_iteration(monkeypatch)
    problem = random_problem(iterations=100)
    _, reports = reports_of_a_walk(problem, "mistake")
    curve = learn("pocket", problem, pick="mistake").training_errors()
    assert [report.by_readout["pocket"] for report in reports] == curve[7::7].tolist()
