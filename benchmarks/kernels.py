"""Training and features in one process, on one thread."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn import kernel_approximation, linear_model, preprocessing
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.careful import numpy_loop
from benchmarks.timing import Row, Scratch, best_of
from pipeline import Perceptron, rule
from pipeline.components import groups
from pipeline.components.component import one
from pipeline.components.learners import Linear
from pipeline.datasets import mnist, usps
from pipeline.datasets.dataset import Dataset, Schema
from pipeline.features.extraction import as_images
from pipeline.learners import svm
from pipeline.learners.history import History
from pipeline.learners.problem import Problem
from pipeline.system import parallel
from pipeline.training.budget import Budget
from pipeline.training.classes import Classes
from pipeline.training.points import Points, with_bias
from pipeline.transforms.preparation import Preparation

WALK = {"pick": "mistake", "init": "zeros", "margin": 0}
RULE = {"pick": "mistake", "init": "zeros", "readout": "last"}


@rule
def my_pla(s: float, xx: float, t: int) -> float:
    return 1.0 if s <= 0 else 0.0


@rule
def relax(s: float, xx: float, t: int, *, rate: float) -> float:
    return rate * (1 - s) / xx if s < 1 else 0.0


def _relax_in_numpy(train: np.ndarray, test: np.ndarray, iterations: int) -> np.ndarray:
    rng, w, curves = np.random.default_rng(0), np.zeros(train.shape[1]), np.zeros((iterations, 2))
    lengths = (train**2).sum(axis=1)
    for t in range(iterations):
        s = train @ w
        curves[t] = np.count_nonzero(s <= 0), np.count_nonzero(test @ w <= 0)
        if not len(short := np.flatnonzero(s < 1)):
            break
        i = short[rng.integers(len(short))]
        w += 0.5 * (1 - s[i]) / lengths[i] * train[i]
    return curves


def _learner(model: object, options: dict[str, Any]) -> Callable[[Problem], History]:
    learner = one(
        groups.MODEL, groups.MODEL.built_in(model) if isinstance(model, str) else model, options
    )
    assert isinstance(learner, Linear)
    return learner.learn


def features_of(X: np.ndarray, schema: Schema, entry: dict[str, Any], deskew: bool) -> np.ndarray:
    options = {key: value for key, value in entry.items() if key != "name"}
    return one(groups.FEATURES, groups.FEATURES.built_in(entry["name"]), options).of(
        X, schema, deskew
    )


def rows(scratch: Scratch) -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the budgets are fixed
    downloads = scratch.root / "data/downloads"
    small, large = usps.load(downloads), mnist.load(downloads)

    def measure(_: object) -> list[Row]:
        with threadpool_limits(1):
            found = [
                *_learners("USPS 1v5, 2 features", small, (1, 5), "textbook"),
                *_learners("USPS 4v9, 2 features", small, (4, 9), "textbook"),
                *_learners("USPS 3v5, pixels", small, (3, 5), "raw"),
                *_learners("MNIST 5v8, pixels", large, (5, 8), "raw"),
                *_features("USPS", small, 2000),
                *_features("MNIST", large, 10_000),
            ]
        return found

    # A pool as wide as the machine leaves each of its threads one core.
    idle = [None] * (parallel.cores() - 1)
    for found in parallel.stream(lambda job: job and measure(job), [True, *idle], parallel.cores()):
        yield from found or []


def _learners(name: str, data: Dataset, pair: tuple[int, int], features: str) -> Iterator[Row]:
    chosen = [split[np.isin(split.y, pair)] for split in (data.train, data.test)]
    X, X_test = (
        with_bias(features_of(r.X, data.schema, {"name": features}, False)).astype(float)
        for r in chosen
    )
    y, y_test = (np.where(r.y == pair[0], 1.0, -1.0) for r in chosen)
    Z, Z_test, bare = X * y[:, None], X_test * y_test[:, None], X[:, 1:].copy()
    iterations = 800 if features == "raw" else 10_000

    def both_curves(model: object, **options: Any) -> float:
        learn = _learner(model, options)

        def work() -> None:
            train, test = Points.of(X, y), Points.of(X_test, y_test)
            problem = Problem(train, iterations, 0)
            history = learn(problem)
            problem.mistakes(history)
            history.curve(train, test)

        return best_of(work)

    def fit(model: object, **options: Any) -> float:
        learn = _learner(model, options)

        def work() -> None:
            points = Points.of(X, y)
            history = learn(Problem(points, 10 * len(y), 0))
            history.weights_at(points, [history.iterations])

        return best_of(work)

    built_in = both_curves("pla", **RULE, margin=0)
    for model, ours in (("pla", built_in), ("pocket", both_curves("pocket", **WALK))):
        loop = best_of(partial(numpy_loop, Z, Z_test, iterations, 0, model == "pocket"))
        yield Row(f"{model}, both curves; {name}", ours, "NumPy loop", loop)
    yield Row(
        f"PLA as a user's rule; {name}", both_curves(my_pla, **RULE), "the built-in", built_in
    )
    in_numpy = best_of(partial(_relax_in_numpy, Z, Z_test, iterations))
    yield Row(
        f"a user's rule, both curves; {name}",
        both_curves(relax, **RULE, rate=0.5),
        "NumPy loop",
        in_numpy,
    )
    epochs: dict[str, Any] = {"shuffle": False, "tol": None, "max_iter": 10}
    for count in (10, 100) if features == "textbook" else (10,):
        ours = best_of(partial(Perceptron(pick="cyclic", epochs=count).fit, bare, y))
        theirs = best_of(
            partial(linear_model.Perceptron(**epochs | {"max_iter": count}).fit, bare, y)
        )
        yield Row(f"cyclic fit, {count} epochs; {name}", ours, "`Perceptron`", theirs)
    sgd = linear_model.SGDClassifier(
        "log_loss", penalty=None, learning_rate="constant", eta0=0.01, **epochs
    )
    ours = fit("sgd", **RULE | {"pick": "cyclic"}, rate=0.01)
    yield Row(
        f"sgd, 10 cyclic epochs; {name}",
        ours,
        "`SGDClassifier`",
        best_of(partial(sgd.fit, bare, y)),
    )
    if pair == (4, 9) or pair == (3, 5):
        return
    ours = both_curves("ratchet", init="zeros", margin=0)
    yield Row(f"ratchet, both curves; {name}", ours, "Pocket's NumPy loop", loop)
    rivals: dict[str, tuple[dict[str, Any], Any]] = {
        "averaged": (
            WALK | {"pick": "cyclic"},
            linear_model.SGDClassifier("perceptron", penalty=None, average=True, **epochs),
        ),
        "regression": ({"ridge": 1}, linear_model.Ridge(1)),
        "logistic": (
            {"ridge": 1},
            linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-8),
        ),
    }
    for model, (options, rival) in rivals.items():
        ours, theirs = fit(model, **options), best_of(partial(rival.fit, bare, y))
        yield Row(f"{model}; {name}", ours, f"`{type(rival).__name__}`", theirs)
    if features == "textbook":
        yield Row(
            f"exact; {name}",
            fit("exact"),
            "a line through every two points",
            best_of(lambda: _every_line(X, Z)),
        )
    few = Classes(X[:3000], (y[:3000] < 0).astype(int), 2, "ovo", Budget(0, False), 0)
    ours = best_of(lambda: svm.restore(svm.fit(few, C=10, kernel="gaussian"))(X_test))
    theirs = best_of(lambda: SVC(C=10).fit(bare[:3000], y[:3000]).predict(X_test[:, 1:]))
    yield Row(f"svm, fit and predict; {name}", ours, "`SVC`", theirs)


def _every_line(X: np.ndarray, Z: np.ndarray) -> int:
    return min(
        int((np.cross(x, X[i + 1 :]) @ Z.T < 0).sum(axis=1).min()) for i, x in enumerate(X[:-1])
    )


def _features(name: str, data: Dataset, count: int) -> Iterator[Row]:
    X, schema, name = data.train.X[:count], data.schema, f"{count:,} {name} images"
    images = as_images(X, schema)
    gradients = {"name": "gradients", "directions": 12, "grid": 5}

    def one_by_one(each: Any) -> list[Any]:
        return [each(image) for image in images]

    def prepare(inputs: np.ndarray, transform: dict[str, Any]) -> np.ndarray:
        options = {key: value for key, value in transform.items() if key != "name"}
        part = one(groups.TRANSFORM, groups.TRANSFORM.built_in(transform["name"]), options)
        return Preparation.fit(inputs, data.train.y[:count], False, False, part, 0)(inputs)

    loops: list[tuple[str, dict[str, Any], bool, str, Any]] = [
        (
            "textbook",
            {"name": "textbook"},
            False,
            "NumPy, image by image",
            lambda p: (p.mean(), abs(p - p[::-1]).mean() + abs(p - p[:, ::-1]).mean()),
        ),
        (
            "raw with deskew",
            {"name": "raw"},
            True,
            "SciPy's warp alone",
            lambda p: ndimage.affine_transform(p, [[1, 0], [0.2, 1]], order=1),
        ),
        (
            "gradients",
            gradients,
            False,
            "SciPy's Sobel and angles alone",
            lambda p: np.arctan2(ndimage.sobel(p, 0), ndimage.sobel(p, 1)),
        ),
    ]
    for label, features, deskew, baseline, each in loops:
        ours = best_of(partial(features_of, X, schema, features, deskew))
        yield Row(f"{label}; {name}", ours, baseline, best_of(partial(one_by_one, each)))

    F = features_of(X, schema, gradients, False)
    for transform, inputs, rival in (
        (
            {"name": "poly", "degree": 3},
            F[:, :10].astype(float),
            preprocessing.PolynomialFeatures(3),
        ),
        (
            {"name": "fourier", "components": 2000, "gamma": 1},
            F,
            kernel_approximation.RBFSampler(n_components=2000),
        ),
    ):
        ours = best_of(partial(prepare, inputs, transform))
        yield Row(
            f"{transform['name']}; {name}",
            ours,
            f"`{type(rival).__name__}`",
            best_of(partial(rival.fit_transform, inputs)),
        )
