"""Pocket with both curves on one core, beside a NumPy loop and the first release."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.careful import numpy_loop
from benchmarks.timing import REPO, Row, Scratch, best_of
from pipeline.datasets import mnist, usps
from pipeline.datasets.dataset import Dataset
from pipeline.features.extraction import as_images
from pipeline.training.points import with_bias

RELEASE = "28b38f7"
LOOPED = 1000
"""The NumPy loop's iterations all cost the same, so this many are timed, and scaled up."""
RANDOM_SHAPES = [(1500, 2), (1500, 3), (1500, 9), (1500, 20), (1500, 65), (50_000, 9)]


class Data(NamedTuple):
    """X has the bias column, and y is ±1."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Case(NamedTuple):
    name: str
    iterations: int
    data: Data


class Timing(NamedTuple):
    seconds: float
    counts: list[int]
    """The sum of each curve's mistakes, which shows that two versions did the same work."""


def rows(scratch: Scratch) -> Iterator[Row]:
    """Yield the rows of the table."""
    release = scratch.root / "release"
    archive = subprocess.check_output(["git", "archive", RELEASE, "pipeline"], cwd=REPO)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")

    file = scratch.root / "case.npz"
    for case in _cases(scratch.root / "data/downloads"):
        np.savez(file, *case.data)
        ours = _time_pocket(REPO, file, case.iterations)
        released = _time_pocket(release, file, case.iterations)
        if ours.counts != released.counts:
            raise RuntimeError(f"{case.name}: the counts differ from the release's.")
        note = f"{released.seconds / ours.seconds:.1f}× the release"
        if case.iterations == 100_000:
            on_two_cores = _time_pocket(REPO, file, case.iterations, cores=2)
            note += f"; on two cores, {on_two_cores.seconds:.3g} s"
        work = f"{case.name}, {case.iterations:,} iterations"
        yield Row(work, ours.seconds, "NumPy loop", _time_numpy_loop(case), note)


def _cases(downloads: Path) -> Iterator[Case]:
    rng = np.random.default_rng(1)
    for n, d in RANDOM_SHAPES:
        X = rng.normal(size=(n + n // 4, d))
        y = np.sign(X @ rng.normal(size=d) + 0.3 * d**0.5 * rng.normal(size=len(X)))
        data = Data(with_bias(X[:n]), y[:n], with_bias(X[n:]), y[n:])
        yield Case(f"{d} features, {n:,} rows", 10_000, data)
    digits = {
        "USPS 8vrest": _pixels(usps.load(downloads), positive=8, others=range(10)),
        "MNIST 5v8": _pixels(mnist.load(downloads), positive=5, others=[8]),
    }
    for name, data in digits.items():
        for iterations in (1000, 10_000, 100_000):
            yield Case(f"{name}, pixels", iterations, data)


def _pixels(dataset: Dataset, positive: int, others: Sequence[int]) -> Data:
    arrays = []
    for split in (dataset.train, dataset.test):
        chosen = split[np.isin(split.y, [positive, *others])]
        pixels = as_images(chosen.X, dataset.schema).reshape(len(chosen.y), -1)
        arrays += [with_bias(pixels), np.where(chosen.y == positive, 1.0, -1.0)]
    return Data(*arrays)


def _time_pocket(code: Path, file: Path, iterations: int, cores: int = 1) -> Timing:
    """Time the case in `file` in a new process, which imports `pipeline` from the folder `code`."""
    arguments = [str(file), str(iterations), str(cores)]
    command = [sys.executable, "-P", "-m", "benchmarks.one_walk", *arguments]
    env = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{REPO}"}
    return Timing(**json.loads(subprocess.check_output(command, env=env)))


def _time_numpy_loop(case: Case) -> float:
    train = case.data.X * case.data.y[:, None]
    test = case.data.X_test * case.data.y_test[:, None]
    with threadpool_limits(1):
        seconds = best_of(partial(numpy_loop, train, test, LOOPED, seed=0, pocket=True))
    return seconds * case.iterations / LOOPED
