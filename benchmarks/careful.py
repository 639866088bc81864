"""The baseline: what a careful person writes with NumPy, `log_batch` and `log_figure`.

python -m benchmarks.careful DOWNLOADS PAIR|all [REPEATS]
"""

import sys
import time
from itertools import combinations
from pathlib import Path

import numpy as np


def numpy_loop(
    train: np.ndarray, test: np.ndarray, iterations: int, seed: int, pocket: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and both error curves. The rows hold y·x."""
    rng, w = np.random.default_rng(seed), np.zeros(train.shape[1])
    curves, best = np.empty((iterations + 1, 2)), (len(train) + 1, 0)
    for t in range(iterations + 1):
        wrong = np.flatnonzero(train @ w <= 0)
        if not pocket or len(wrong) < best[0]:
            best, kept = (len(wrong), int(np.count_nonzero(test @ w <= 0))), w
        curves[t] = best
        if not len(wrong):
            curves[t:] = best
            break
        w = w + train[wrong[rng.integers(len(wrong))]]
    return kept, curves / [len(train), len(test)]


def _features(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(path)
    p = table[:, 1:].reshape(-1, 16, 16)
    asymmetry = np.abs(p - p[:, ::-1]).mean((1, 2)) + np.abs(p - p[:, :, ::-1]).mean((1, 2))
    return np.column_stack([np.ones(len(p)), (p.mean((1, 2)) + 1) / 2, -4 * asymmetry]), table[:, 0]


def main(downloads: str, pair: str, repeats: str = "1") -> None:
    import mlflow
    from matplotlib.figure import Figure
    from mlflow.entities import Metric

    data = [_features(Path(downloads, f"usps/zip.{split}.gz")) for split in ("train", "test")]
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.set_experiment("careful")
    client = mlflow.MlflowClient()
    for a, b in combinations(range(10), 2) if pair == "all" else [(int(pair[0]), int(pair[2]))]:
        train, test = (np.vstack([X[y == a], -X[y == b]]) for X, y in data)
        for model in ("pla", "pocket"):
            seeds = [
                numpy_loop(train, test, 1000, s, model == "pocket") for s in range(int(repeats))
            ]
            w, curves = seeds[0][0], {"": seeds[0][1]}
            if len(seeds) > 1:
                bands = np.quantile([c for _, c in seeds], [0.5, 0.05, 0.95], axis=0)
                curves = dict(zip(("", "_p05", "_p95"), bands, strict=True))
            with mlflow.start_run(run_name=f"{a}v{b} {model}") as run:
                mlflow.log_params(
                    {"pair": f"{a}v{b}", "model": model, "iterations": 1000, "seed": 0}
                )
                now = int(time.time() * 1000)
                metrics = [
                    Metric(key + suffix, value, now, step)
                    for suffix, both in curves.items()
                    for key, values in zip(("E_in", "E_out"), both.T.tolist(), strict=True)
                    for step, value in enumerate(values)
                ]
                for first in range(0, len(metrics), 1000):
                    client.log_batch(run.info.run_id, metrics[first : first + 1000])

                figure = Figure()
                ax = figure.subplots()
                ax.semilogy(curves[""], label=["E_in", "E_out"])
                ax.set(xlabel="iteration", ylabel="error", title=model)
                ax.legend(loc="upper right")
                mlflow.log_figure(figure, "errors.png")

                figure = Figure()
                ax, (X, y) = figure.subplots(), data[0]
                for digit, marker in ((a, "o"), (b, "x")):
                    ax.plot(*X[y == digit, 1:].T, marker, markersize=4, label=str(digit))
                if w[2]:
                    ax.axline((0, -w[0] / w[2]), slope=-w[1] / w[2], color="black")
                ax.set(
                    xlabel="intensity", ylabel="symmetry", title=model, xlim=(0, 0.7), ylim=(-8, 1)
                )
                ax.legend(loc="upper right")
                mlflow.log_figure(figure, "boundary.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
