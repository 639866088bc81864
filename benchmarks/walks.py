"""Pocket with both curves on one core, beside a NumPy loop and the first release.

As a script it times the cases in a file with whichever `pipeline` is on the path.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.careful import numpy_loop
from benchmarks.timing import REPO, Row, Scratch, best_of

RELEASE = "28b38f7"
LOOPED = 1000
"""The NumPy loop's iterations all cost the same, so this many are timed, and scaled up."""
Case = tuple[str, int, list[np.ndarray]]
"""Its name, its iterations, and X and y for training and for testing."""


def _cases(downloads: Path) -> Iterator[Case]:
    from pipeline.datasets import mnist, usps
    from pipeline.features.extraction import as_images

    rng = np.random.default_rng(1)
    for n, d in [(1500, 2), (1500, 3), (1500, 9), (1500, 20), (1500, 65), (50_000, 9)]:
        X = rng.normal(size=(n + n // 4, d))
        y = np.sign(X @ rng.normal(size=d) + 0.3 * d**0.5 * rng.normal(size=len(X)))
        yield f"{d} features, {n:,} rows", 10_000, [X[:n], y[:n], X[n:], y[n:]]
    for name, data, first, others in [
        ("USPS 8vrest", usps.load(downloads), 8, range(10)),
        ("MNIST 5v8", mnist.load(downloads), 5, [8]),
    ]:
        arrays: list[np.ndarray] = []
        for rows in (
            split[np.isin(split.y, [first, *others])] for split in (data.train, data.test)
        ):
            pixels = as_images(rows.X, data.schema).reshape(len(rows.y), -1)
            arrays += [pixels, np.where(rows.y == first, 1.0, -1.0)]
        yield from ((f"{name}, pixels", count, arrays) for count in (1000, 10_000, 100_000))


def rows(scratch: Scratch) -> Iterator[Row]:
    release, file = scratch.root / "release", scratch.root / "case.npz"
    archive = subprocess.check_output(["git", "archive", RELEASE, "pipeline"], cwd=REPO)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")

    def timed(code: Path, iterations: int, cores: int = 1) -> tuple[float, list[int]]:
        command = [sys.executable, "-P", "-m", "benchmarks.walks", file, iterations, cores]
        env = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{REPO}"}
        return json.loads(subprocess.check_output([*map(str, command)], env=env))

    for name, iterations, (X, y, X_test, y_test) in _cases(scratch.root / "data/downloads"):
        X, X_test = (np.column_stack([np.ones(len(A), A.dtype), A]) for A in (X, X_test))
        np.savez(file, X, y, X_test, y_test)
        (ours, counts), (then, released) = (timed(code, iterations) for code in (REPO, release))
        if counts != released:
            raise RuntimeError(f"{name}: the counts differ from the release's.")
        with threadpool_limits(1):
            loop = partial(numpy_loop, X * y[:, None], X_test * y_test[:, None], LOOPED, 0, True)
            theirs = best_of(loop) * iterations / LOOPED
        note = f"{then / ours:.1f}× the release"
        if iterations == 100_000:
            note += f"; on two cores, {timed(REPO, iterations, 2)[0]:.3g} s"
        yield Row(f"{name}, {iterations:,} iterations", ours, "NumPy loop", theirs, note)


def _time(file: str, iterations: str, cores: str) -> None:
    from pipeline.learners import history, pocket
    from pipeline.learners.problem import Problem
    from pipeline.training.points import Points

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    X, y, X_test, y_test = np.load(file).values()
    counts: list[int] = []

    def work() -> None:
        problem = Problem(Points.of(X, y), int(iterations), 0)
        kept = pocket.learn(problem, pick="mistake", init="zeros", margin=0)
        test = Points.of(X_test, y_test)
        if released := vars(history).get("curve"):
            e_out = released(kept, problem.points, test.mistakes, len(test))  # type: ignore[attr-defined]
        else:
            e_out = kept.curve(problem.points, test)
        counts[:] = [int(each.sum()) for each in (*problem.counted.values(), e_out)]

    with threadpool_limits(1):
        print(json.dumps([best_of(work), counts]))


if __name__ == "__main__":
    _time(*sys.argv[1:])
