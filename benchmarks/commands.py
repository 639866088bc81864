"""Whole processes, through each interface, beside the careful script."""

import shutil
import sys
from collections.abc import Iterator
from itertools import combinations

from benchmarks.grid_search import EPOCHS, RIDGES, STEPS
from benchmarks.timing import REPO, Row, Scratch

PAIRS = ",".join(f"{a}v{b}" for a, b in combinations(range(10), 2))
SCRIPT = "careful script"


def _careful(scratch: Scratch, *arguments: str, clear: bool = True) -> float:
    return scratch.time(
        sys.executable, REPO / "benchmarks/careful.py", "data/downloads", *arguments, clear=clear
    )


def sweeps(scratch: Scratch) -> Iterator[Row]:
    scratch.time("pocketline")
    # Into a store that exists, as on every day but the first; a new seed makes the runs new.
    ours = min(scratch.time("pocketline", f"seed={seed}", clear=False) for seed in (1, 2, 3))
    first = _careful(scratch, "1v5")
    yield Row(
        "the default run",
        ours,
        SCRIPT,
        min(_careful(scratch, "1v5", clear=False) for _ in range(3)),
    )
    yield Row("the default run, new store", scratch.time("pocketline"), SCRIPT, first)

    script = _careful(scratch, "all")
    yield Row(
        "`pair=all`", min(scratch.time("pocketline", "pair=all") for _ in range(2)), SCRIPT, script
    )
    yield Row(
        "the same as 90 `-m` jobs",
        scratch.time("pocketline", "-m", f"pair={PAIRS}", "model=pla,pocket"),
        SCRIPT,
        script,
    )
    yield Row(
        "the same from Python",
        scratch.time(sys.executable, "-c", "import pipeline; pipeline.run('pair=all')"),
        SCRIPT,
        script,
    )

    clone = Scratch(scratch.root / "clone")
    for name in ("conf", "pipeline", ".dvc/plots", ".dvc/hydra_plugins"):
        shutil.copytree(REPO / name, clone.root / name)
    for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config"):
        shutil.copy(REPO / name, clone.root / name)
    clone.time("dvc", "config", "core.no_scm", "true")
    clone.time("dvc", "repro")
    yield Row("the default run under `dvc repro`", clone.time("dvc", "repro"), SCRIPT, first)
    config = clone.root / "conf/config.yaml"
    config.write_text(config.read_text("utf-8") + "pair: all\n", "utf-8")
    yield Row("`pair=all` under `dvc repro`", clone.time("dvc", "repro"), SCRIPT, script)


def repeats(scratch: Scratch) -> Iterator[Row]:
    scratch.time("pocketline")
    ours = min(scratch.time("pocketline", "pair=all", "repeats=100") for _ in range(2))
    yield Row("`pair=all repeats=100`", ours, SCRIPT, _careful(scratch, "all", "100"))


def searches(scratch: Scratch) -> Iterator[Row]:
    for model, option, values, more in (
        ("regression", "ridge", RIDGES, []),
        ("passive_aggressive", "C", STEPS, ["pick=shuffle", f"epochs={EPOCHS}"]),
        ("logistic", "ridge", RIDGES, []),
    ):
        search = [
            "pocketline",
            "features=raw",
            "folds=10",
            f"model={model}",
            "select=[model]",
            *more,
        ]
        scratch.time(*search)
        ours = scratch.time(*search, "pair=all", f"model.{model}.{option}={values}")
        theirs = scratch.time(
            sys.executable, REPO / "benchmarks/grid_search.py", "data/downloads", model
        )
        yield Row(f"{model}, {len(values)} values", ours, "`GridSearchCV(n_jobs=2)`", theirs)


def simulations(scratch: Scratch) -> Iterator[Row]:
    scratch.time("pocketline")
    homework = ["experiment=homework1", "data.size=10", "repeats=10000"]
    ours, default = (
        min(scratch.time("pocketline", *each) for _ in range(2)) for each in (homework, [])
    )
    yield Row("10,000 repeats of homework 1, N = 10", ours, "the default run", default)


def growth(scratch: Scratch) -> Iterator[Row]:
    scratch.time("pocketline", "seed=100")
    empty = scratch.time("pocketline", "pair=all", clear=False)
    memory = scratch.peak_mb
    reports = [scratch.time("pocketline", "report", clear=False)]
    seeds = ",".join(map(str, range(1, 23)))
    fill = scratch.time("pocketline", "pair=all", f"seed=[{seeds}]", clear=False)
    yield Row("1,980 runs", fill, "22 × 90 runs", 22 * empty, f"{scratch.peak_mb:.0f} MB")
    full = scratch.time("pocketline", "pair=all", "seed=99", clear=False)
    yield Row(
        "90 runs into a store of 2,072",
        full,
        "into a store of 2",
        empty,
        f"{scratch.peak_mb:.0f} MB against {memory:.0f} MB",
    )
    reports.append(scratch.time("pocketline", "report", clear=False))
    export = "import mlflow; mlflow.set_tracking_uri('sqlite:///mlruns/mlflow.db'); "
    export += "mlflow.search_runs(search_all_experiments=True).to_csv('runs.csv')"
    theirs = scratch.time(sys.executable, "-c", export, clear=False)
    yield Row(
        "`report`, 2,162 runs",
        reports[1],
        "`search_runs` to CSV",
        theirs,
        f"it also draws the page; {reports[0]:.1f} s for 92 runs",
    )


def long_run(scratch: Scratch) -> Iterator[Row]:
    # USPS is separable in pixels; a margin that is never met keeps the walk going.
    endless = (
        "pocketline",
        "features=raw",
        "pair=3v5",
        "model.pla.margin=1e9",
        "model.pocket.margin=1e9",
    )
    scratch.time(*endless, "iterations=10")
    tenth = scratch.time(*endless, "iterations=100000")
    whole = scratch.time(*endless, "iterations=1000000")
    yield Row(
        "10⁶ iterations on USPS pixels", whole, "10 × 10⁵", 10 * tenth, f"{scratch.peak_mb:.0f} MB"
    )


def predict(scratch: Scratch) -> Iterator[Row]:
    scratch.time("pocketline", "task=ovo", "features=raw", "model=averaged")
    (model,) = scratch.root.glob("outputs/runs/*")
    # The same job by hand: load a fitted scikit-learn classifier, read the table and label it.
    fit = "import joblib, numpy, sklearn.linear_model as l; "
    fit += "t = numpy.loadtxt('data/downloads/usps/zip.test.gz'); "
    scratch.time(
        sys.executable,
        "-c",
        fit + "joblib.dump(l.Perceptron().fit(t[:, 1:], t[:, 0]), 'm')",
        clear=False,
    )
    use = "import joblib, numpy, sys; "
    use += "print(*joblib.load('m').predict(numpy.loadtxt(sys.argv[1])[:, 1:]))"
    for name, count in (("test", "2,007"), ("train", "7,291")):
        file = f"data/downloads/usps/zip.{name}.gz"
        ours = min(
            scratch.time("pocketline", "predict", model, file, clear=False) for _ in range(3)
        )
        theirs = min(scratch.time(sys.executable, "-c", use, file, clear=False) for _ in range(3))
        yield Row(f"`predict`, {count} rows", ours, "scikit-learn script", theirs)
