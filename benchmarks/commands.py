"""Whole commands, through each interface, beside a script that does the same.

Each part first runs a command without keeping its time, to download the data and compile the code.
"""

import shutil
import sys
from collections.abc import Iterator
from itertools import combinations

from benchmarks.grid_search import EPOCHS, RIDGES, STEPS
from benchmarks.timing import REPO, Row, Scratch

ALL_PAIRS = ",".join(f"{first}v{second}" for first, second in combinations(range(10), 2))
SCRIPT = "careful script"
CAREFUL = (sys.executable, REPO / "benchmarks/careful.py", "data/downloads")
GRID_SEARCH = (sys.executable, REPO / "benchmarks/grid_search.py", "data/downloads")
PYTHON = (sys.executable, "-c")

EXPORT_RUNS = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
mlflow.search_runs(search_all_experiments=True).to_csv("runs.csv")
"""
FIT_CLASSIFIER = """
import joblib, numpy, sklearn.linear_model
table = numpy.loadtxt("data/downloads/usps/zip.test.gz")
joblib.dump(sklearn.linear_model.Perceptron().fit(table[:, 1:], table[:, 0]), "classifier")
"""
APPLY_CLASSIFIER = """
import joblib, numpy, sys
print(*joblib.load("classifier").predict(numpy.loadtxt(sys.argv[1])[:, 1:]))
"""


def sweeps(scratch: Scratch) -> Iterator[Row]:
    """Time the default run and all 45 pairs: from the command line, from Python and under DVC."""
    scratch.time("pocketline")
    # Into a store that exists, as on every day but the first. A new seed makes the runs new.
    ours = min(scratch.time("pocketline", f"seed={seed}", clear=False) for seed in (1, 2, 3))
    script_new_store = scratch.time(*CAREFUL, "1v5")
    script = scratch.best_time(*CAREFUL, "1v5", tries=3, clear=False)
    yield Row("the default run", ours, SCRIPT, script)
    yield Row("the default run, new store", scratch.time("pocketline"), SCRIPT, script_new_store)

    script_all_pairs = scratch.time(*CAREFUL, "all")
    ours = scratch.best_time("pocketline", "pair=all", tries=2)
    yield Row("`pair=all`", ours, SCRIPT, script_all_pairs)
    ours = scratch.time("pocketline", "-m", f"pair={ALL_PAIRS}", "model=pla,pocket")
    yield Row("the same as 90 `-m` jobs", ours, SCRIPT, script_all_pairs)
    ours = scratch.time(*PYTHON, "import pipeline; pipeline.run('pair=all')")
    yield Row("the same from Python", ours, SCRIPT, script_all_pairs)

    clone = _dvc_project(scratch)
    clone.time("dvc", "repro")
    ours = clone.time("dvc", "repro")
    yield Row("the default run under `dvc repro`", ours, SCRIPT, script_new_store)
    config = clone.root / "conf/config.yaml"
    config.write_text(config.read_text("utf-8") + "pair: all\n", "utf-8")
    yield Row("`pair=all` under `dvc repro`", clone.time("dvc", "repro"), SCRIPT, script_all_pairs)


def _dvc_project(scratch: Scratch) -> Scratch:
    """Return a copy of as much of the repository as `dvc repro` needs, without git."""
    clone = Scratch(scratch.root / "clone")
    for name in ("conf", "pipeline", ".dvc/plots", ".dvc/hydra_plugins"):
        shutil.copytree(REPO / name, clone.root / name)
    for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config"):
        shutil.copy(REPO / name, clone.root / name)
    clone.time("dvc", "config", "core.no_scm", "true")
    return clone


def repeats(scratch: Scratch) -> Iterator[Row]:
    """Time 100 seeds of all the pairs."""
    scratch.time("pocketline")
    ours = scratch.best_time("pocketline", "pair=all", "repeats=100", tries=2)
    yield Row("`pair=all repeats=100`", ours, SCRIPT, scratch.time(*CAREFUL, "all", "100"))


def searches(scratch: Scratch) -> Iterator[Row]:
    """Time a search by ten folds for each of the 45 pairs, beside scikit-learn's."""
    yield _search(scratch, "regression", "ridge", RIDGES)
    yield _search(scratch, "passive_aggressive", "C", STEPS, "pick=shuffle", f"epochs={EPOCHS}")
    yield _search(scratch, "logistic", "ridge", RIDGES)


def _search(scratch: Scratch, model: str, option: str, values: list[float], *more: str) -> Row:
    command = ["pocketline", "features=raw", "folds=10", f"model={model}", "select=[model]", *more]
    scratch.time(*command)
    ours = scratch.time(*command, "pair=all", f"model.{model}.{option}={values}")
    theirs = scratch.time(*GRID_SEARCH, model)
    return Row(f"{model}, {len(values)} values", ours, "`GridSearchCV(n_jobs=2)`", theirs)


def simulations(scratch: Scratch) -> Iterator[Row]:
    """Time very many seeds of a tiny problem, where the cost of each seed is all overhead."""
    scratch.time("pocketline")
    homework = ["experiment=homework1", "data.size=10", "repeats=10000"]
    ours = scratch.best_time("pocketline", *homework, tries=2)
    default = scratch.best_time("pocketline", tries=2)
    yield Row("10,000 repeats of homework 1, N = 10", ours, "the default run", default)


def growth(scratch: Scratch) -> Iterator[Row]:
    """Time a sweep and a report while MLflow's store is nearly empty, and once it is large."""
    scratch.time("pocketline", "seed=100")
    into_empty = scratch.time("pocketline", "pair=all", clear=False)
    into_empty_mb = scratch.peak_mb
    small_report = scratch.time("pocketline", "report", clear=False)

    seeds = ",".join(str(seed) for seed in range(1, 23))
    filling = scratch.time("pocketline", "pair=all", f"seed=[{seeds}]", clear=False)
    yield Row("1,980 runs", filling, "22 × 90 runs", 22 * into_empty, f"{scratch.peak_mb:.0f} MB")

    into_full = scratch.time("pocketline", "pair=all", "seed=99", clear=False)
    note = f"{scratch.peak_mb:.0f} MB against {into_empty_mb:.0f} MB"
    yield Row("90 runs into a store of 2,072", into_full, "into a store of 2", into_empty, note)

    large_report = scratch.time("pocketline", "report", clear=False)
    export = scratch.time(*PYTHON, EXPORT_RUNS, clear=False)
    note = f"it also draws the page; {small_report:.1f} s for 92 runs"
    yield Row("`report`, 2,162 runs", large_report, "`search_runs` to CSV", export, note)


def long_run(scratch: Scratch) -> Iterator[Row]:
    """Time a million iterations beside a tenth of them, to see that the time grows no faster."""
    # USPS is separable in pixels. A margin that is never met keeps the walk going.
    margins = ["model.pla.margin=1e9", "model.pocket.margin=1e9"]
    endless = ["pocketline", "features=raw", "pair=3v5", *margins]
    scratch.time(*endless, "iterations=10")
    tenth = scratch.time(*endless, "iterations=100000")
    whole = scratch.time(*endless, "iterations=1000000")
    note = f"{scratch.peak_mb:.0f} MB"
    yield Row("10⁶ iterations on USPS pixels", whole, "10 × 10⁵", 10 * tenth, note)


def predict(scratch: Scratch) -> Iterator[Row]:
    """Time `predict` beside a script that loads a scikit-learn classifier and labels the table."""
    scratch.time("pocketline", "task=ovo", "features=raw", "model=averaged")
    (model,) = scratch.root.glob("outputs/runs/*")
    scratch.time(*PYTHON, FIT_CLASSIFIER, clear=False)
    for split, row_count in (("test", "2,007"), ("train", "7,291")):
        file = f"data/downloads/usps/zip.{split}.gz"
        ours = scratch.best_time("pocketline", "predict", model, file, tries=3, clear=False)
        theirs = scratch.best_time(*PYTHON, APPLY_CLASSIFIER, file, tries=3, clear=False)
        yield Row(f"`predict`, {row_count} rows", ours, "scikit-learn script", theirs)
