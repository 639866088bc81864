"""Each learner on one thread, beside a NumPy loop or scikit-learn."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from benchmarks.careful import numpy_loop
from benchmarks.features import features_of, on_one_core
from benchmarks.timing import Row, Scratch, best_of
from pipeline import Perceptron, rule
from pipeline.components import groups
from pipeline.components.resolving import build_one
from pipeline.datasets import mnist, usps
from pipeline.datasets.dataset import Dataset
from pipeline.learners import svm
from pipeline.training.budget import Budget
from pipeline.training.classes import MulticlassProblem
from pipeline.training.learner import LinearLearner
from pipeline.training.linear import LinearTrajectory
from pipeline.training.points import Points, with_bias
from pipeline.training.problem import Problem

DEFAULTS = {"pick": "mistake", "init": "zeros", "margin": 0, "readout": "last"}
EPOCHS = 10
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": EPOCHS}
"""The options under which scikit-learn does what pick=cyclic does."""
SVM_ROWS = 3000


@rule
def my_pla(s: float, xx: float, t: int) -> float:
    return 1.0 if s <= 0 else 0.0


@rule
def relax(s: float, xx: float, t: int, *, rate: float) -> float:
    return rate * (1 - s) / xx if s < 1 else 0.0


@dataclass(frozen=True)
class Case:
    """One pair of digits. X has the bias column, and y is ±1."""

    name: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @classmethod
    def of(cls, name: str, data: Dataset, pair: tuple[int, int], features: str) -> "Case":
        """Return the case of this pair, of which the first digit has y = +1."""
        arrays = []
        for split in (data.train, data.test):
            rows = split[np.isin(split.y, pair)]
            X = with_bias(features_of(rows.X, data.schema, features)).astype(float)
            arrays += [X, np.where(rows.y == pair[0], 1.0, -1.0)]
        return cls(name, *arrays)

    @property
    def has_two_features(self) -> bool:
        return self.X.shape[1] == 3

    @property
    def iterations(self) -> int:
        return 10_000 if self.has_two_features else 800

    def time_both_curves(self, model: object, **options: object) -> float:
        """Return our time to train, and to count E_in and E_out at every iteration."""
        learn = _learner(model, options)

        def work() -> None:
            train = Points.of(self.X, self.y)
            trajectory = learn(Problem(train, self.iterations, 0))
            trajectory.mistakes(train)
            trajectory.mistakes(Points.of(self.X_test, self.y_test))

        return best_of(work)

    def time_fit(self, model: object, **options: object) -> float:
        """Return our time to get the last weights."""
        learn = _learner(model, options)

        def work() -> None:
            trajectory = learn(Problem(Points.of(self.X, self.y), EPOCHS * len(self.y), 0))
            trajectory.weights_at([trajectory.iterations])

        return best_of(work)

    def time_estimator(self, estimator: BaseEstimator) -> float:
        """Return the time of an estimator's `fit`."""
        return best_of(partial(estimator.fit, self.X[:, 1:].copy(), self.y))

    def time_in_numpy(self, loop: Callable[[np.ndarray, np.ndarray, int], object]) -> float:
        """Return the time of a loop that takes the training and the test rows as y·x."""
        train = self.X * self.y[:, None]
        test = self.X_test * self.y_test[:, None]
        return best_of(partial(loop, train, test, self.iterations))

    def row(self, work: str, ours: float, baseline: str, theirs: float) -> Row:
        """Return a row of the table, with this case's name."""
        return Row(f"{work}; {self.name}", ours, baseline, theirs)


def rows(scratch: Scratch) -> Iterator[Row]:
    """Yield the rows of the table."""
    warnings.simplefilter("ignore", ConvergenceWarning)  # the budgets are fixed
    small = usps.load(scratch.root / "data/downloads")
    large = mnist.load(scratch.root / "data/downloads")
    smallest = Case.of("USPS 1v5, 2 features", small, (1, 5), "textbook")
    largest = Case.of("MNIST 5v8, pixels", large, (5, 8), "raw")
    between = [
        Case.of("USPS 4v9, 2 features", small, (4, 9), "textbook"),
        Case.of("USPS 3v5, pixels", small, (3, 5), "raw"),
    ]
    for case in (smallest, *between, largest):
        yield from on_one_core(_with_both_curves(case))
        yield from on_one_core(_cyclic_fits(case))
        if case is smallest or case is largest:
            yield from on_one_core(_other_learners(case))


def _learner(model: object, options: dict[str, object]) -> Callable[[Problem], LinearTrajectory]:
    written = groups.MODEL.built_in(model) if isinstance(model, str) else model
    parameters = groups.MODEL.parameters(written)
    defaults = {name: value for name, value in DEFAULTS.items() if name in parameters}
    learner = build_one(groups.MODEL, written, defaults | options)
    assert isinstance(learner, LinearLearner)
    return learner.learn


def _with_both_curves(case: Case) -> Iterator[Row]:
    pla = case.time_both_curves("pla")
    loop = case.time_in_numpy(partial(numpy_loop, seed=0, pocket=False))
    yield case.row("pla, both curves", pla, "NumPy loop", loop)

    loop = case.time_in_numpy(partial(numpy_loop, seed=0, pocket=True))
    yield case.row("pocket, both curves", case.time_both_curves("pocket"), "NumPy loop", loop)

    yield case.row("PLA as a user's rule", case.time_both_curves(my_pla), "the built-in", pla)

    ours = case.time_both_curves(relax, rate=0.5)
    loop = case.time_in_numpy(_relax_in_numpy)
    yield case.row("a user's rule, both curves", ours, "NumPy loop", loop)


def _cyclic_fits(case: Case) -> Iterator[Row]:
    for epochs in (10, 100) if case.has_two_features else (10,):
        ours = case.time_estimator(Perceptron(pick="cyclic", epochs=epochs))
        theirs = case.time_estimator(linear_model.Perceptron(**IN_ORDER | {"max_iter": epochs}))
        yield case.row(f"cyclic fit, {epochs} epochs", ours, "`Perceptron`", theirs)

    sgd = linear_model.SGDClassifier(
        "log_loss", penalty=None, learning_rate="constant", eta0=0.01, **IN_ORDER
    )
    ours = case.time_fit("sgd", pick="cyclic", rate=0.01)
    yield case.row(
        f"sgd, {EPOCHS} cyclic epochs", ours, "`SGDClassifier`", case.time_estimator(sgd)
    )


def _other_learners(case: Case) -> Iterator[Row]:
    ours = case.time_both_curves("ratchet")
    loop = case.time_in_numpy(partial(numpy_loop, seed=0, pocket=True))
    yield case.row("ratchet, both curves", ours, "Pocket's NumPy loop", loop)

    def beside(estimator: BaseEstimator, model: str, **options: object) -> Row:
        ours = case.time_fit(model, **options)
        return case.row(
            model, ours, f"`{type(estimator).__name__}`", case.time_estimator(estimator)
        )

    averaged = linear_model.SGDClassifier("perceptron", penalty=None, average=True, **IN_ORDER)
    logistic = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-8)
    yield beside(averaged, "averaged", pick="cyclic")
    yield beside(linear_model.Ridge(1), "regression", ridge=1)
    yield beside(logistic, "logistic", ridge=1)

    if case.has_two_features:
        theirs = best_of(partial(_fewest_errors_by_brute_force, case.X, case.y))
        yield case.row("exact", case.time_fit("exact"), "a line through every two points", theirs)
    yield _svm_row(case)


def _svm_row(case: Case) -> Row:
    X = case.X[:SVM_ROWS]
    y = case.y[:SVM_ROWS]
    features = X[:, 1:].copy()
    classes = MulticlassProblem(
        X, np.where(y > 0, 0, 1), count=2, voting="ovo", budget=Budget(0, in_epochs=False), seed=0
    )
    ours = best_of(lambda: svm.restore(svm.fit(classes, C=10, kernel="gaussian"))(case.X_test))
    theirs = best_of(lambda: SVC(C=10).fit(features, y).predict(case.X_test[:, 1:]))
    return case.row("svm, fit and predict", ours, "`SVC`", theirs)


def _relax_in_numpy(train: np.ndarray, test: np.ndarray, iterations: int) -> np.ndarray:
    """Return both curves of `relax`, on rows that hold y·x."""
    rng = np.random.default_rng(0)
    w = np.zeros(train.shape[1])
    curves = np.zeros((iterations, 2))
    squared_lengths = (train**2).sum(axis=1)
    for t in range(iterations):
        s = train @ w
        curves[t] = np.count_nonzero(s <= 0), np.count_nonzero(test @ w <= 0)
        within_margin = np.flatnonzero(s < 1)
        if not len(within_margin):
            break
        i = within_margin[rng.integers(len(within_margin))]
        w += 0.5 * (1 - s[i]) / squared_lengths[i] * train[i]
    return curves


def _fewest_errors_by_brute_force(X: np.ndarray, y: np.ndarray) -> int:
    signed = X * y[:, None]
    fewest = len(y)
    for i in range(len(X) - 1):
        lines = np.cross(X[i], X[i + 1 :])
        fewest = min(fewest, int((lines @ signed.T < 0).sum(axis=1).min()))
    return fewest
