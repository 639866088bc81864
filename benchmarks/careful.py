"""The baseline: what a careful person writes with NumPy, `log_batch` and `log_figure`.

python -m benchmarks.careful DOWNLOADS PAIR|all [REPEATS]

MLflow and Matplotlib are imported where they are used, as other benchmarks want only `numpy_loop`.
"""

import sys
import time
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

ITERATIONS = 1000
METRICS_IN_BATCH = 1000


class Digits(NamedTuple):
    X: np.ndarray
    """The columns are 1, intensity and symmetry."""
    y: np.ndarray

    def signed_rows(self, first: int, second: int) -> np.ndarray:
        """Return y·x for the rows of two digits, of which the first has y = +1."""
        return np.vstack([self.X[self.y == first], -self.X[self.y == second]])


class Learned(NamedTuple):
    weights: np.ndarray
    curves: np.ndarray
    """A row of E_in and E_out for each iteration."""


def numpy_loop(
    train: np.ndarray, test: np.ndarray, iterations: int, seed: int, pocket: bool
) -> Learned:
    """Run PLA, or the pocket algorithm, on rows that hold y·x."""
    rng = np.random.default_rng(seed)
    w = np.zeros(train.shape[1])
    mistakes = np.empty((iterations + 1, 2))
    kept_w = w
    kept_mistakes = (len(train) + 1, 0)  # on the training rows, and on the test rows
    for t in range(iterations + 1):
        wrong = np.flatnonzero(train @ w <= 0)
        if not pocket or len(wrong) < kept_mistakes[0]:
            kept_w = w
            kept_mistakes = (len(wrong), int(np.count_nonzero(test @ w <= 0)))
        mistakes[t] = kept_mistakes
        if not len(wrong):
            mistakes[t:] = kept_mistakes
            break
        w = w + train[wrong[rng.integers(len(wrong))]]
    return Learned(kept_w, mistakes / [len(train), len(test)])


def main(downloads: str, pair: str, repeats: str = "1") -> None:
    """Train PLA and the pocket on one pair of USPS digits or on all, and log them to MLflow."""
    import mlflow

    train = _read_digits(Path(downloads, "usps/zip.train.gz"))
    test = _read_digits(Path(downloads, "usps/zip.test.gz"))
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.set_experiment("careful")
    pairs = combinations(range(10), 2) if pair == "all" else [(int(pair[0]), int(pair[2]))]
    for first, second in pairs:
        train_rows = train.signed_rows(first, second)
        test_rows = test.signed_rows(first, second)
        for model in ("pla", "pocket"):
            of_seeds = [
                numpy_loop(train_rows, test_rows, ITERATIONS, seed, pocket=model == "pocket")
                for seed in range(int(repeats))
            ]
            curves = _curves_by_suffix(of_seeds)
            name = f"{first}v{second}"
            with mlflow.start_run(run_name=f"{name} {model}") as run:
                params = {"pair": name, "model": model, "iterations": ITERATIONS, "seed": 0}
                mlflow.log_params(params)
                _log_curves(run.info.run_id, curves)
                _log_errors_picture(curves[""], model)
                _log_boundary_picture(train, first, second, of_seeds[0].weights, model)


def _read_digits(path: Path) -> Digits:
    table = np.loadtxt(path)
    images = table[:, 1:].reshape(-1, 16, 16)
    intensity = (images.mean((1, 2)) + 1) / 2
    vertical_asymmetry = np.abs(images - images[:, ::-1]).mean((1, 2))
    horizontal_asymmetry = np.abs(images - images[:, :, ::-1]).mean((1, 2))
    symmetry = -4 * (vertical_asymmetry + horizontal_asymmetry)
    return Digits(np.column_stack([np.ones(len(images)), intensity, symmetry]), table[:, 0])


def _curves_by_suffix(of_seeds: list[Learned]) -> dict[str, np.ndarray]:
    """Return one seed's curves, or the median and the 5% and 95% quantiles of several."""
    if len(of_seeds) == 1:
        return {"": of_seeds[0].curves}
    quantiles = np.quantile([each.curves for each in of_seeds], [0.5, 0.05, 0.95], axis=0)
    return dict(zip(("", "_p05", "_p95"), quantiles, strict=True))


def _log_curves(run_id: str, curves: dict[str, np.ndarray]) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    now = int(time.time() * 1000)
    metrics = []
    for suffix, columns in curves.items():
        for key, values in zip(("E_in", "E_out"), columns.T.tolist(), strict=True):
            metrics += [Metric(key + suffix, value, now, step) for step, value in enumerate(values)]
    client = MlflowClient()
    for start in range(0, len(metrics), METRICS_IN_BATCH):
        client.log_batch(run_id, metrics[start : start + METRICS_IN_BATCH])


def _log_errors_picture(curves: np.ndarray, title: str) -> None:
    import mlflow
    from matplotlib.figure import Figure

    figure = Figure()
    ax = figure.subplots()
    ax.semilogy(curves, label=["E_in", "E_out"])
    ax.set(xlabel="iteration", ylabel="error", title=title)
    ax.legend(loc="upper right")
    mlflow.log_figure(figure, "errors.png")


def _log_boundary_picture(
    train: Digits, first: int, second: int, w: np.ndarray, title: str
) -> None:
    import mlflow
    from matplotlib.figure import Figure

    figure = Figure()
    ax = figure.subplots()
    for digit, marker in ((first, "o"), (second, "x")):
        intensity, symmetry = train.X[train.y == digit, 1:].T
        ax.plot(intensity, symmetry, marker, markersize=4, label=str(digit))
    if w[2]:
        ax.axline((0, -w[0] / w[2]), slope=-w[1] / w[2], color="black")
    ax.set(xlabel="intensity", ylabel="symmetry", title=title, xlim=(0, 0.7), ylim=(-8, 1))
    ax.legend(loc="upper right")
    mlflow.log_figure(figure, "boundary.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
