"""A run is known by what it used, and once finished it never changes."""

import re
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import pytest

from pipeline import load_runs, run
from pipeline.code import versions
from pipeline.code.builtin import BuiltinCode
from pipeline.code.codebase import open_codebase
from pipeline.storage.package import PACKAGE
from tests.project import SMALL, Project


def code_of(project, target):
    with open_codebase(project.root) as codebase:
        codebase.find(target)
        return codebase.code(target)


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("mine.py", "Two learners.", "Two of them.", False),
        ("mine.py", "def centroid(problem):", "# why\ndef centroid(problem):\n    'Doc.'\n", False),
        ("mine.py", "Steps.solved(w)", "Steps.solved(\n        (w),\n    )", False),
        ("mine.py", "7.0", "8.0", True),
        ("mine.py", "y > 0", "y >= 0", True),
        ("mine.py", '["shift"] = 0.0', '["shift"] = 0', True),
        ("mine.py", "import scale", "import other as scale", True),
        ("helper.py", "return 2", "return 3", True),
        ("helper.py", "SIGN = 1", "SIGN = -1", True),
    ],
)
def test_whole_files_count_but_for_comments_docstrings_and_layout(
    centroids, file, old, new, counts
):
    before = code_of(centroids, "mine.centroid")
    centroids.edit(file, old, new)
    after = code_of(centroids, "mine.centroid")
    assert (before.digest != after.digest) == counts


def test_the_core_holds_all_that_computes(project):
    """Traced from the calls that a run really makes."""
    called = set()

    def note(frame, event, argument):
        called.add(Path(frame.f_code.co_filename))

    settings = [*SMALL, "model=regression", "task=[pairs,ovo]", "folds=2", "force=true"]
    settings += ["model.regression.ridge=[0,1]", "select=[model.regression.ridge]"]
    run(*settings, until="train")
    threading.setprofile(note)
    try:
        run(*settings, until="train")
    finally:
        threading.setprofile(None)
    core = {file.path for file in BuiltinCode().core.files}
    computing = {file for file in called if file.is_relative_to(PACKAGE)}
    assert len(computing) > 20
    chosen = {"none.py", "textbook.py"}
    assert {file.name for file in computing - core} <= chosen


def test_the_core_holds_no_other_learner_and_no_plots_or_tracking():
    names = [file.name for file in BuiltinCode().core.files]
    assert not [name for name in names if re.search(r"/(plots|tracking|report)/", name)]
    assert not [name for name in names if re.search(r"/(pla|sgd|svm|logistic|exact)\.py", name)]


def test_an_edit_repeats_its_own_runs_and_the_newest_is_shown(centroids):
    command = [*SMALL, "model=[centroid,pocket]"]
    first = run(*command)
    centroids.edit("helper.py", "SIGN = 1", "SIGN = -1")
    second = run(*command)
    assert [a.folder == b.folder for a, b in zip(first, second, strict=True)] == [False, True]
    assert second[0].metrics["E_out"] == pytest.approx(1 - first[0].metrics["E_out"])
    assert "Logged 0 runs; 2 already" in centroids.pocketline(*command)
    shown = load_runs().set_index("model")
    assert len(centroids.runs()) == 3 and len(shown) == 2
    assert shown.E_out["centroid"] == second[0].metrics["E_out"]


@pytest.mark.full
def test_an_edit_to_pocketline_itself_asks_for_a_restart_and_pictures_train_nothing(
    tmp_path, empty_store
):
    clone = Project.clone(tmp_path / "clone", store=empty_store)
    script = f"""
import pathlib, pipeline
pipeline.run(*{SMALL}, "model=regression")
file = pathlib.Path("pipeline/learners/regression.py")
file.write_text(file.read_text() + "EDITED = True\\n")
try:
    pipeline.run(*{SMALL}, "model=regression")
except pipeline.PocketlineError as error:
    print(error)
"""
    assert "Restart Python" in clone.sh(sys.executable, "-c", script)
    command = [sys.executable, "-m", "pipeline", *SMALL, "model=regression"]
    assert "Logged 1 run." in clone.sh(*command)
    dirty, clean = clone.runs()
    assert clean.data.tags[
        "mlflow.source.git.dirty"
    ] == "false" and "source" not in clone.artifacts(clean)
    assert dirty.data.tags["uncommitted"] == "pipeline/learners/regression.py"
    (kept,) = clone.root.glob(f"mlruns/artifacts/{dirty.info.run_id}/artifacts/source/**/*.py")
    assert kept.read_text().endswith("EDITED = True\n")

    stored = clone.root / f"mlruns/artifacts/{dirty.info.run_id}/artifacts"
    before = {file.name: file.stat().st_mtime_ns for file in stored.iterdir()}
    clone.edit("pipeline/plots/sheet.py", '"#0072B2"', '"#000088"')
    assert "Logged 0 runs; 1 already" in clone.sh(*command)
    changed = {f.name for f in stored.iterdir() if f.stat().st_mtime_ns != before[f.name]}
    assert "errors.png" in changed and not changed & {"model.npz", "trace.csv", "result.json"}


def test_more_pictures_come_from_what_was_stored(project, forbid_training):
    settings = [
        "data=digits",
        "pair=4v9",
        "model=[pla,svm]",
        "transform=poly",
        "plots.gallery=false",
    ]
    results = run(*settings)
    pictures = [(r.folder / "boundary.png").read_bytes() for r in results]
    forbid_training()
    more = ["plots.gallery=true", "plots.replay=3", "separability=true", "plots.formats=[pdf,svg]"]
    pla, svm = run(*settings, *more)
    assert pictures == [(r.folder / "boundary.png").read_bytes() for r in (pla, svm)]
    assert (pla.folder / "errors.pdf").read_bytes().startswith(b"%PDF") and pla.metrics[
        "separable"
    ] == 0
    assert project.artifacts(project.runs()[1]) >= {
        "replay.gif",
        "misclassified.png",
        "boundary.svg",
    }


def test_the_evaluate_stage_reads_back_what_the_train_stage_saved(project, forbid_training):
    settings = [*SMALL, "model=[pocket,svm]", "folds=3", "select=[model]"]
    run(*settings, until="train")
    forbid_training()
    assert "E_cv" in run(*settings, until="evaluate")[0].metrics


def test_a_learner_shares_a_long_history_only_if_it_says_so(project):
    project.write("conf/model/paced.yaml", "paced:\n  _target_: paced.learn\n")
    project.write(
        "paced.py",
        "from pipeline.learners.history import Steps\n"
        "def learn(problem):\n    return Steps.solved([problem.iterations - 100, 0, 0])\n",
    )
    short, long = run(*SMALL, "model=paced", "iterations=[50,200]", until="evaluate")
    assert [short.weights["bias"], long.weights["bias"]] == [-50, 100]


def test_a_library_that_learns_is_part_of_the_identity(project, monkeypatch):
    command = [*SMALL, "model=[svm,pla]"]
    svm, pla = run(*command, until="evaluate")
    for part in (
        f"python {sys.version.split()[0]}",
        f"scikit-learn {version('scikit-learn')}",
        "numba",
    ):
        assert part in pla.tags["versions"]
    real = versions._versions
    monkeypatch.setattr(
        versions, "_versions", lambda n: [("scikit-learn", "9")] if n == "sklearn" else real(n)
    )
    again = run(*command, until="evaluate")
    assert again[0].folder != svm.folder and again[1].folder == pla.folder


def test_force_makes_the_data_and_features_again(project):
    def stamps():
        return [
            file.stat().st_ino for file in sorted(project.root.glob("data/cache/*/*/train.npz"))
        ]

    run(*SMALL, until="features")
    first = stamps()
    keep = [file.open("rb") for file in project.root.glob("data/cache/*/*/train.npz")]
    run(*SMALL, until="features")
    assert stamps() == first
    run(*SMALL, "force=true", until="features")
    assert len(keep) == 2 and not set(stamps()) & set(first)


@pytest.mark.full
def test_a_constant_in_a_package_and_a_file_among_the_options_count(project):
    project.write("conf/model/wide.yaml", "wide:\n  _target_: wide.wide\n")
    project.write(
        "conf/features/masked.yaml", "name: masked\n_target_: wide.masked\nmask: mask.txt\n"
    )
    project.write("lab/consts.py", "MARGIN = 0.0\n")
    project.write("mask.txt", "3 20")
    project.write(
        "wide.py",
        "import pathlib, numpy, pipeline, lab.consts\n"
        "@pipeline.rule\ndef wide(s, xx, t):\n    return 1.0 if s <= lab.consts.MARGIN else 0.0\n"
        "def masked(images, *, mask: pathlib.Path):\n"
        "    return images.reshape(len(images), -1)[:, numpy.loadtxt(mask, int)]\n",
    )

    def weights(*settings):
        return run(*SMALL, "pick=any", *settings, until="evaluate")[0].weights

    weights("model=wide")
    project.edit("lab/consts.py", "0.0", "9.0")
    assert (
        weights("model=wide") == weights("model=pla", "model.pla.margin=9") != weights("model=pla")
    )
    before = weights("features=masked", "model=regression")
    project.write("mask.txt", "5 44")
    assert weights("features=masked", "model=regression") != before
