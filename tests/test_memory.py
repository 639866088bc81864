"""Memory grows no faster than a job needs, and what cannot fit is refused before it begins."""

import re
import subprocess
import time
from contextlib import suppress
from itertools import combinations

import numpy as np
import psutil
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from pipeline import run
from pipeline.errors import PocketlineError
from pipeline.learners import logistic, regression
from pipeline.learners.problem import Problem
from pipeline.storage.tables import read_numbers
from pipeline.system import memory
from pipeline.training import span
from pipeline.training.classes import UNDECIDED, decide, signal_between
from pipeline.training.curves import SHORTEST_PACKED, Curve
from pipeline.training.points import Points, with_bias
from tests.learners import training_forbidden
from tests.project import kill_tree

GB = memory.GB


def sparse_table(project, rows, columns):
    """Write a LIBSVM file with a few values in each row, and return the settings that read it."""
    rng = np.random.default_rng(0)
    lines = []
    for row in range(rows):
        filled = np.unique([*rng.integers(1, columns, 35), columns])
        lines.append(f"{row % 2} " + " ".join(f"{j}:{rng.random():.2f}" for j in filled))
    project.write("wide.svm", "\n".join(lines))
    return ["data=table", "data.train=wide.svm"]


def many_classes(project, count, rows_each):
    """Write a table with a cluster for each class, and return the settings that read it."""
    rng = np.random.default_rng(0)
    labels = np.arange(count * rows_each) % count
    X = rng.normal(size=(count, 5))[labels] * 3 + rng.normal(size=(len(labels), 5))
    rows = [",".join([*map(str, x.round(3)), f"c{k}"]) for x, k in zip(X, labels, strict=True)]
    project.write("many.csv", "\n".join(["a,b,c,d,e,label", *rows]))
    return ["data=table", "data.train=many.csv"]


def cached_bytes(project):
    return sum(file.stat().st_size for file in project.root.glob("data/cache/*/*/*"))


def run_capped(project, *arguments, gigabytes, seconds=300):
    """Run under `ulimit -v`. Return the output, and the peak memory of all its processes."""
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes * GB,) * 2)

    # Each thread reserves addresses that it never uses, and a large machine has many.
    env = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    process = project.start("pocketline", *arguments, env=env, preexec_fn=cap)
    watched = psutil.Process(process.pid)
    peak = 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (watched, *watched.children())))
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.01)[0], peak
    kill_tree(process)
    pytest.fail("it did not end")


@pytest.mark.full
@pytest.mark.parametrize(
    "arguments",
    [
        lambda project: [*sparse_table(project, 400, 19_000), "model=[logistic,regression,sgd]"],
        lambda project: [
            *many_classes(project, 300, 4),
            "task=ovo",
            "model=pocket",
            "iterations=20",
        ],
        lambda project: ["pair=4v9", "train_size=100", "repeats=1000", "iterations=100000"],
    ],
    ids=["wide", "300 classes", "a thousand long walks"],
)
def test_it_fits_in_a_gigabyte(project, mirror, arguments):
    output, peak = run_capped(project, *arguments(project), gigabytes=4)
    assert "Logged" in output
    assert "Error" not in output
    assert peak < GB


@pytest.mark.full
@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (
            lambda project: ["data=mnist", "features=raw", "augment=20", "pair=3vrest"],
            "lower augment",
        ),
        (lambda project: sparse_table(project, 2000, 50_000), "train_size|fewer|smaller"),
    ],
    ids=["augmented", "wide"],
)
def test_what_exceeds_ulimit_is_refused_before_any_cache(project, mirror, arguments, remedy):
    output, _ = run_capped(project, *arguments(project), gigabytes=3)
    assert re.search(rf"Error: .* would need about [\d.]+ GB .*({remedy})", output), output
    assert not cached_bytes(project)
    assert not (project.root / "outputs").exists()


@pytest.mark.parametrize(
    ("arguments", "remedy", "mended"),
    [
        ("pair=1vrest features=raw transform=poly transform.degree=3", "transform.degree", "1"),
        ("pair=1vrest transform=fourier transform.components=99999", "transform.components", "9"),
        ("pair=1vrest features=gradients features.grid=12 augment=50", "augment", "0"),
    ],
)
def test_a_refusal_offers_what_helps(project, monkeypatch, arguments, remedy, mended):
    monkeypatch.setattr(memory, "available_bytes", lambda: GB // 2)
    with pytest.raises(PocketlineError, match=r"about [\d,.]+ GB.* has 0.5 GB") as refusal:
        run("data=digits", *arguments.split(), until="evaluate")
    assert not cached_bytes(project)
    offered = re.findall(r"(?:lower|set|use) ([\w.]*\w)", str(refusal.value))
    assert remedy in offered
    assert all(key in arguments or key == "train_size" for key in offered)
    run("data=digits", *arguments.split(), f"{remedy}={mended}", "dry_run=true", until="evaluate")


def test_a_large_budget_is_not_refused_as_the_walks_may_end_early(project, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: GB // 2)
    budget = ["data.size=10", "repeats=20", "iterations=10000000", "plots.gallery=false"]
    (result,) = run("experiment=homework1", *budget, until="evaluate")
    assert result.metrics["converged"] == 1


def test_a_run_that_is_finished_needs_no_memory(project, monkeypatch):
    first = run("data=digits", "model=regression", until="evaluate")
    monkeypatch.setattr(memory, "available_bytes", lambda: 0)
    assert run("data=digits", "model=regression", until="evaluate") == first


def test_the_limit_of_any_control_group_above_counts(project):
    project.write("proc/self/cgroup", "4:memory:/slurm/job\n3:cpu:/slurm\n0::/user/shell\n")
    project.write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "7000\n")
    project.write("sys/fs/cgroup/user/shell/memory.max", "max\n")
    project.write("sys/fs/cgroup/user/memory.max", "5000\n")
    assert list(memory._cgroup_limits(project.root)) == [7000, 5000]


def test_the_pairs_of_many_classes_must_be_asked_for(project):
    with pytest.raises(PocketlineError, match=r"780 pairs.*task=ovr.*pair=all"):
        run(*many_classes(project, 40, 4), until="evaluate")
    assert not cached_bytes(project)


def test_a_dry_run_of_many_pairs_is_brief_and_caches_nothing(project, capsys):
    run(*many_classes(project, 40, 4), "pair=all", "dry_run=true", until="evaluate")
    output = capsys.readouterr().out
    assert "1560 to run" in output
    assert len(output.splitlines()) < 600
    assert not cached_bytes(project)


@pytest.fixture(scope="module")
def wide_points():
    """Far more features than rows, and rows that depend on each other."""
    X = np.random.default_rng(0).normal(size=(30, 2100))
    X[-1] = X[0]
    X -= X.mean(axis=0)
    points = Points.of(with_bias(X), np.resize([1.0, -1.0, 1.0], 30))
    assert span.is_wide(len(points), points.width)
    return points


def test_ridge_regression_on_wide_rows_equals_scikit_learns(wide_points):
    theirs = Ridge(2, fit_intercept=False).fit(wide_points.X, wide_points.y).coef_
    assert np.allclose(regression.least_squares(wide_points, ridge=2), theirs, atol=1e-10)


def test_logistic_regression_on_wide_rows_equals_scikit_learns(wide_points):
    w = logistic.learn(Problem(wide_points, 100, 0), ridge=2).weights[-1]
    theirs = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-10)
    theirs.fit(wide_points.X[:, 1:], wide_points.y)
    assert np.allclose(w, [*theirs.intercept_, *theirs.coef_[0]], atol=1e-6)


PAIRS = list(combinations(range(7), 2))
PAIR_SIGNALS = np.random.default_rng(0).integers(-2, 3, (500, len(PAIRS))).astype(float)


def winner_of_votes(signals):
    """Return the class with the most votes, and among those the largest sum of signals."""
    totals = np.zeros((7, 2))
    for (first, second), signal in zip(PAIRS, signals, strict=True):
        totals[first] += np.sign(signal), signal
        totals[second] -= np.sign(signal), signal
    ranks = [tuple(total) for total in totals]
    return ranks.index(max(ranks)) if ranks.count(max(ranks)) == 1 else UNDECIDED


def test_votes_are_counted_as_a_plain_loop_counts_them():
    expected = [winner_of_votes(signals) for signals in PAIR_SIGNALS]
    assert decide(PAIR_SIGNALS, 7, "ovo").tolist() == expected


def test_the_signal_between_two_classes_is_that_of_their_pair():
    for column, pair in enumerate(PAIRS):
        assert (signal_between(PAIR_SIGNALS, 7, "ovo", *pair) == PAIR_SIGNALS[:, column]).all()


LENGTH = SHORTEST_PACKED
CURVES = {
    "error counts": np.arange(LENGTH) * 7 % 301 / 300,
    "few changes": np.repeat([0.5, np.nan, 0.1, 1 / 3], LENGTH // 4),
    "any values": np.sqrt(np.arange(LENGTH)),
}


@pytest.mark.parametrize(
    ("kind", "most_bytes"),
    [("error counts", 2 * LENGTH), ("few changes", 32), ("any values", 8 * LENGTH)],
)
def test_a_packed_curve_is_small(kind, most_bytes):
    assert Curve.of(CURVES[kind], 300).values.nbytes <= most_bytes


@pytest.mark.parametrize("kind", CURVES)
def test_a_curve_is_packed_without_loss(kind):
    values = CURVES[kind]
    curve = Curve.of(values, 300)
    assert curve.last == values[-1]
    for start, stop in [(0, None), (1000, 1030), (LENGTH - 5, LENGTH + 5)]:
        assert np.array_equal(curve.between(start, stop), values[start:stop], equal_nan=True)


def test_long_walks_give_the_same_bands_alone_and_through_the_train_stage(project, monkeypatch):
    settings = ["data=digits", "pair=4v9", "train_size=40", "iterations=5000", "model=pla"]
    settings += ["plots.gallery=false"]
    alone = run(*settings, "seed=[0,1,2]", until="evaluate")
    curves = [read_numbers(result.folder / "trace.csv")["E_out"] for result in alone]

    monkeypatch.setattr("pipeline.stages.train.MOST_WAITING_BYTES", 0)
    run(*settings, "repeats=3", until="train")
    assert len(list(project.root.glob("outputs/trained/*/*/trained.npz"))) == 3
    with training_forbidden():
        (together,) = run(*settings, "repeats=3", until="evaluate")
    trace = read_numbers(together.folder / "trace.csv")
    assert np.array_equal(trace["E_out"], np.median(curves, axis=0))
    assert np.allclose(trace["E_out_p95"], np.quantile(curves, 0.95, axis=0))
