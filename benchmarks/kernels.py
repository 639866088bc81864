"""Training and features in one process, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pipeline.components import find
from scipy import ndimage
from sklearn import kernel_approximation, linear_model, preprocessing
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.careful import numpy_loop
from benchmarks.timing import Row, Scratch, best_of
from pipeline import Perceptron
from pipeline.datasets import mnist, usps
from pipeline.datasets.dataset import Dataset
from pipeline.datasets.table import read_inputs
from pipeline.features.extraction import as_images, features_of
from pipeline.learners import svm
from pipeline.learners.budget import Budget
from pipeline.learners.classes import Classes
from pipeline.learners.points import Points, with_bias
from pipeline.learners.problem import Problem
from pipeline.storage import parallel
from pipeline.transforms.preparation import Preparation

WALK = {"pick": "mistake", "init": "zeros", "margin": 0}


def rows(scratch: Scratch) -> Iterator[Row]:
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
        file = downloads / "usps/zip.train.gz"
        ours = best_of(lambda: read_inputs(file, small.schema))
        theirs = best_of(
            lambda: pd.read_csv(file, sep=" ", header=None, float_precision="round_trip")
        )
        return [*found, Row("read USPS as a table", ours, "`read_csv`, exact floats", theirs)]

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

    def with_curves(model: str, **options: Any) -> None:
        train, test = Points.of(X, y), Points.of(X_test, y_test)
        problem = Problem(train, iterations, 0)
        history = find("model", model).learn(problem, **options)
        problem.mistakes(history)
        history.curve(train, test.mistakes, len(test))

    def fit(model: str, **options: Any) -> None:
        points = Points.of(X, y)
        history = find("model", model).learn(Problem(points, 10 * len(y), 0), **options)
        history.weights_at(points, [history.iterations])

    for model in ("pla", "pocket"):
        loop = best_of(partial(numpy_loop, Z, Z_test, iterations, 0, model == "pocket"))
        yield Row(
            f"{model}, both curves; {name}",
            best_of(partial(with_curves, model, **WALK)),
            "NumPy loop",
            loop,
        )
    epochs: dict[str, Any] = {"shuffle": False, "tol": None, "max_iter": 10}
    for count in (10, 100) if features == "textbook" else (10,):
        ours = best_of(partial(Perceptron(pick="cyclic", epochs=count).fit, bare, y))
        theirs = best_of(
            partial(linear_model.Perceptron(**epochs | {"max_iter": count}).fit, bare, y)
        )
        yield Row(f"cyclic fit, {count} epochs; {name}", ours, "`Perceptron`", theirs)
    if pair == (4, 9) or pair == (3, 5):
        return
    ours = best_of(partial(with_curves, "ratchet", init="zeros", margin=0))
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
        ours, theirs = best_of(partial(fit, model, **options)), best_of(partial(rival.fit, bare, y))
        yield Row(f"{model}; {name}", ours, f"`{type(rival).__name__}`", theirs)
    if features == "textbook":
        yield Row(
            f"exact; {name}",
            best_of(partial(fit, "exact")),
            "a line through every two points",
            best_of(lambda: _every_line(X, Z)),
        )
    few = Classes(X[:3000], (y[:3000] < 0).astype(int), 2, "ovo", Budget(0, False), 0)
    ours = best_of(lambda: svm.signals(svm.fit(few, C=10, gamma=1), X_test))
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
        return Preparation.fit(inputs, False, transform, 0)(inputs)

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
