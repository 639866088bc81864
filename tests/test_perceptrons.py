"""The compiled learners against plain Python loops and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Perceptron, SGDClassifier

from pipeline.learners.problem import Problem
from pipeline.training.points import Points, with_bias
from tests.parts import learn

PLAIN = {"init": "zeros", "margin": 0}


@st.composite
def problems(draw):
    """Few distinct values, so ties and duplicates abound; tenths, so rounding decides some."""
    n, d = draw(st.integers(1, 14)), draw(st.sampled_from([1, 2, 2, 2, 5, 20]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.integers(-2, 3, (n, d)) * draw(st.sampled_from([1.0, 0.1]))
    X[rng.integers(n)] = X[0]
    points = Points.of(with_bias(X), rng.choice([-1, 1], n))
    return Problem(points, draw(st.integers(0, 60)), draw(st.integers(0, 1000)))


def wrong_points(w, points, margin=0):
    wrong = []
    for i, (x, y) in enumerate(zip(points.X.tolist(), points.y.tolist(), strict=True)):
        signal = 0.0
        for w_j, x_j in zip(w, x, strict=True):
            signal += w_j * x_j
        if y * signal <= margin:
            wrong.append(i)
    return wrong


def every_weight(history, problem):
    return history.weights_at(problem.points, np.arange(history.iterations + 1)).tolist()


def running_means(path, budget):
    """Return the mean after each iteration of the budget. The last weights go on counting."""
    whole = path + [path[-1]] * (budget + 1 - len(path))
    return [whole[0]] + [np.mean(whole[1 : t + 1], axis=0) for t in range(1, budget + 1)]


def random_problem(seed=0, n=200, d=2, iterations=1000):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(n, d))
    y = np.where(X.sum(axis=1) + rng.normal(size=n) * d**0.5 > 0, 1, -1)
    return Problem(Points.of(with_bias(X), y), iterations, seed)


@settings(max_examples=300)
@given(
    problems(),
    st.sampled_from(["mistake", "any", "cyclic", "shuffle"]),
    st.sampled_from([0, 0, 1.0]),
)
def test_whole_trace_equals_a_plain_loop(problem, pick, margin):
    points, options = problem.points, {"pick": pick, "init": "zeros", "margin": margin}
    walk = learn("pla", problem, **options)
    path = [[0.0] * points.width]
    for t, i in enumerate(walk.used):
        w = path[-1]
        wrong = wrong_points(w, points, margin)
        assert wrong, "it went on after convergence"
        if pick == "cyclic":
            assert i == (t % len(points) if t % len(points) in wrong else -1)
        assert i in wrong or (i == -1 and pick != "mistake")
        path.append(w if i == -1 else (w + points.y[i] * points.X[i]).tolist())
    e_in = [len(wrong_points(w, points)) for w in path]

    assert every_weight(walk, problem) == path
    assert problem.mistakes(walk).tolist() == e_in
    assert walk.converged == (not wrong_points(path[-1], points, margin))
    assert walk.converged or walk.iterations == problem.iterations

    kept = learn("pocket", problem, **options)
    best = [min(range(t + 1), key=e_in.__getitem__) for t in range(len(path))]
    assert every_weight(kept, problem) == [path[t] for t in best]
    assert (np.diff(problem.mistakes(kept)) <= 0).all()

    means = running_means(path, problem.iterations)
    assert np.allclose(every_weight(learn("averaged", problem, **options), problem), means)


@given(problems())
def test_ratchet_equals_gallants_loop(problem):
    walk = learn("pla", problem, pick="any", **PLAIN)
    path, e_in = every_weight(walk, problem), problem.mistakes(walk)
    held, streak, record = [0], 0, 0
    for t, i in enumerate(walk.used, start=1):
        streak = streak + 1 if i == -1 else 0
        better = streak > record and e_in[t] < e_in[held[-1]]
        record = streak if better else record
        held.append(t if better or e_in[t] == 0 else held[-1])
    assert every_weight(learn("ratchet", problem, **PLAIN), problem) == [path[t] for t in held]


@pytest.mark.parametrize("d", [2, 40])
def test_cyclic_gives_scikit_learns_weights(d):
    problem = random_problem(d=d, iterations=7 * 200)
    X, y = problem.points.X[:, 1:], problem.points.y
    steps = {"shuffle": False, "tol": None, "max_iter": 7}
    mean = SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, **steps
    )
    for learner, theirs in (("pla", Perceptron(**steps)), ("averaged", mean)):
        ours = every_weight(learn(learner, problem, pick="cyclic", **PLAIN), problem)[-1]
        theirs.fit(X, y)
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
