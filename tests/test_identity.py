"""A run is known by what it used, and once finished it never changes."""

import re
import sys
import threading
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

from pipeline import load_runs, run
from pipeline.code import versions
from pipeline.code.builtin import BuiltinCode
from pipeline.code.codebase import open_codebase
from pipeline.storage.package import PACKAGE
from tests.learners import training_forbidden, write_centroids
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
    chosen = {"none.py", "textbook.py", "regression.py"}  # each counts as its component's code
    assert {file.name for file in computing - core} <= chosen


@pytest.fixture(scope="module")
def core_files():
    return [file.name for file in BuiltinCode().core.files]


def test_the_core_holds_no_plots_or_tracking(core_files):
    assert not [name for name in core_files if re.search(r"/(plots|tracking|report)/", name)]


def test_the_core_holds_no_learner_that_it_does_not_borrow_from(core_files):
    learners = r"/(pla|sgd|svm|logistic|exact)\.py"
    assert not [name for name in core_files if re.search(learners, name)]


@pytest.fixture(scope="module")
def edited(shared_project):
    """The user's learner and the pocket, run before and after an edit that flips the former."""
    command = [*SMALL, "model=[centroid,pocket]"]
    with shared_project() as project:
        write_centroids(project)
        before = run(*command)
        project.edit("helper.py", "SIGN = 1", "SIGN = -1")
        after = run(*command)
    return SimpleNamespace(project=project, command=command, before=before, after=after)


def test_an_edit_repeats_the_runs_that_use_the_file(edited):
    assert edited.after[0].folder != edited.before[0].folder
    assert edited.after[0].metrics["E_out"] == pytest.approx(1 - edited.before[0].metrics["E_out"])


def test_an_edit_repeats_no_other_run(edited):
    assert edited.after[1].folder == edited.before[1].folder


def test_another_process_knows_the_edited_runs(edited):
    assert "Logged 0 runs; 2 already" in edited.project.pocketline(*edited.command)


def test_both_versions_of_a_run_are_kept_and_the_newest_is_shown(edited, monkeypatch):
    monkeypatch.chdir(edited.project.root)
    shown = load_runs().set_index("model")
    assert len(edited.project.runs()) == 3
    assert len(shown) == 2
    assert shown.E_out["centroid"] == edited.after[0].metrics["E_out"]


RUN_EDIT_AND_RUN = f"""
import pathlib, pipeline
pipeline.run(*{SMALL}, "model=regression")
file = pathlib.Path("pipeline/learners/regression.py")
file.write_text(file.read_text() + "EDITED = True\\n")
try:
    pipeline.run(*{SMALL}, "model=regression")
except pipeline.PocketlineError as error:
    print(error)
"""
REGRESSION = (sys.executable, "-m", "pipeline", *SMALL, "model=regression")


@pytest.fixture(scope="module")
def edited_clone(tmp_path_factory, empty_store):
    """A checkout whose regression.py is edited under a running Python, and which then runs anew."""
    clone = Project.clone(tmp_path_factory.mktemp("edited") / "clone", store=empty_store)
    same_process = clone.sh(sys.executable, "-c", RUN_EDIT_AND_RUN)
    new_process = clone.sh(*REGRESSION)
    dirty, clean = clone.runs()
    return SimpleNamespace(
        project=clone,
        same_process=same_process,
        new_process=new_process,
        clean=clean,
        dirty=dirty,
        dirty_artifacts=clone.root / f"mlruns/artifacts/{dirty.info.run_id}/artifacts",
    )


@pytest.mark.full
def test_an_edit_to_pocketline_itself_asks_for_a_restart(edited_clone):
    assert "Restart Python" in edited_clone.same_process


@pytest.mark.full
def test_an_edit_to_pocketline_itself_repeats_the_run_after_a_restart(edited_clone):
    assert "Logged 1 run." in edited_clone.new_process


@pytest.mark.full
def test_a_run_of_committed_code_keeps_no_source(edited_clone):
    assert edited_clone.clean.data.tags["mlflow.source.git.dirty"] == "false"
    assert "source" not in edited_clone.project.artifacts(edited_clone.clean)


@pytest.mark.full
def test_a_run_of_uncommitted_code_keeps_that_code(edited_clone):
    assert edited_clone.dirty.data.tags["uncommitted"] == "pipeline/learners/regression.py"
    (kept,) = edited_clone.dirty_artifacts.glob("source/**/*.py")
    assert kept.read_text().endswith("EDITED = True\n")


@pytest.mark.full
def test_an_edit_to_the_plots_draws_again_and_trains_nothing(edited_clone):
    def times_written():
        files = edited_clone.dirty_artifacts.iterdir()
        return {file.name: file.stat().st_mtime_ns for file in files}

    before = times_written()
    edited_clone.project.edit("pipeline/plots/style.py", '"#0072B2"', '"#000088"')
    assert "Logged 0 runs; 1 already" in edited_clone.project.sh(*REGRESSION)
    changed = {name for name, time in times_written().items() if time != before[name]}
    assert "errors.png" in changed
    assert not changed & {"model.npz", "trace.csv", "result.json"}


@pytest.fixture(scope="module")
def with_more_pictures(shared_project):
    """Two finished runs that are then asked for more, while no learner may train."""
    settings = ["data=digits", "pair=4v9", "model=[pla,svm]", "transform=poly"]
    more = ["plots.gallery=true", "plots.replay=3", "separability=true", "plots.formats=[pdf,svg]"]
    with shared_project() as project:
        before = boundaries(run(*settings, "plots.gallery=false"))
        with training_forbidden():
            pla, svm = run(*settings, *more)
    return SimpleNamespace(project=project, boundaries_before=before, pla=pla, svm=svm)


def boundaries(results):
    return [(result.folder / "boundary.png").read_bytes() for result in results]


def test_a_picture_from_what_was_stored_equals_the_first(with_more_pictures):
    study = with_more_pictures
    assert boundaries([study.pla, study.svm]) == study.boundaries_before


def test_another_format_comes_from_what_was_stored(with_more_pictures):
    assert (with_more_pictures.pla.folder / "errors.pdf").read_bytes().startswith(b"%PDF")


def test_separability_is_added_to_a_finished_run(with_more_pictures):
    assert with_more_pictures.pla.metrics["separable"] == 0


def test_more_pictures_are_added_to_the_logged_run(with_more_pictures):
    project = with_more_pictures.project
    artifacts = project.artifacts(project.runs()[1])
    assert artifacts >= {"replay.gif", "misclassified.png", "boundary.svg"}


def test_the_evaluate_stage_reads_back_what_the_train_stage_saved(project):
    settings = [*SMALL, "model=[pocket,svm]", "folds=3", "select=[model]"]
    run(*settings, until="train")
    with training_forbidden():
        (result,) = run(*settings, until="evaluate")
    assert "E_cv" in result.metrics


def test_a_learner_shares_a_long_history_only_if_it_says_so(project):
    project.write("conf/model/paced.yaml", "paced:\n  _target_: paced.learn\n")
    project.write(
        "paced.py",
        "from pipeline.learners.history import Steps\n"
        "def learn(problem):\n    return Steps.solved([problem.iterations - 100, 0, 0])\n",
    )
    short, long = run(*SMALL, "model=paced", "iterations=[50,200]", until="evaluate")
    assert [short.weights["bias"], long.weights["bias"]] == [-50, 100]


@pytest.fixture(scope="module")
def svm_and_pla(shared_project):
    command = [*SMALL, "model=[svm,pla]"]
    with shared_project() as project:
        svm, pla = run(*command, until="evaluate")
    return SimpleNamespace(project=project, command=command, svm=svm, pla=pla)


def test_a_run_records_the_versions_of_python_and_its_libraries(svm_and_pla):
    recorded = svm_and_pla.pla.tags["versions"]
    assert f"python {sys.version.split()[0]}" in recorded
    assert f"scikit-learn {version('scikit-learn')}" in recorded
    assert "numba" in recorded


def test_a_library_that_learns_is_part_of_the_identity(svm_and_pla, monkeypatch):
    installed = versions._versions

    def with_new_scikit_learn(library):
        return {"scikit-learn": "9"} if library == "sklearn" else installed(library)

    monkeypatch.setattr(versions, "_versions", with_new_scikit_learn)
    monkeypatch.chdir(svm_and_pla.project.root)
    svm, pla = run(*svm_and_pla.command, until="evaluate")
    assert svm.folder != svm_and_pla.svm.folder
    assert pla.folder == svm_and_pla.pla.folder


@pytest.fixture
def cached_inodes(project):
    """The inodes of the cached data and features. They are held open, so that none is reused."""
    run(*SMALL, until="features")
    with ExitStack() as stack:
        files = list(project.root.glob("data/cache/*/*/train.npz"))
        assert len(files) == 2
        for file in files:
            stack.enter_context(file.open("rb"))
        yield inodes_in_cache(project)


def inodes_in_cache(project):
    return {file.stat().st_ino for file in project.root.glob("data/cache/*/*/train.npz")}


def test_cached_data_and_features_are_not_made_again(project, cached_inodes):
    run(*SMALL, until="features")
    assert inodes_in_cache(project) == cached_inodes


def test_force_makes_the_data_and_features_again(project, cached_inodes):
    run(*SMALL, "force=true", until="features")
    assert not inodes_in_cache(project) & cached_inodes


def weights(*settings):
    (result,) = run(*SMALL, "pick=any", *settings, until="evaluate")
    return result.weights


@pytest.mark.full
def test_a_constant_in_a_package_counts(project):
    project.write("conf/model/wide.yaml", "wide:\n  _target_: wide.wide\n")
    project.write("lab/consts.py", "MARGIN = 0.0\n")
    project.write(
        "wide.py",
        "import pipeline, lab.consts\n"
        "@pipeline.rule\ndef wide(s, xx, t):\n    return 1.0 if s <= lab.consts.MARGIN else 0.0\n",
    )
    weights("model=wide")
    project.edit("lab/consts.py", "0.0", "9.0")
    with_margin = weights("model=pla", "model.pla.margin=9")
    assert weights("model=wide") == with_margin != weights("model=pla")


@pytest.mark.full
def test_a_file_among_the_options_counts(project):
    project.write(
        "conf/features/masked.yaml", "name: masked\n_target_: masks.masked\nmask: mask.txt\n"
    )
    project.write("mask.txt", "3 20")
    project.write(
        "masks.py",
        "import pathlib, numpy\n"
        "def masked(images, *, mask: pathlib.Path):\n"
        "    return images.reshape(len(images), -1)[:, numpy.loadtxt(mask, int)]\n",
    )
    before = weights("features=masked", "model=regression")
    project.write("mask.txt", "5 44")
    assert weights("features=masked", "model=regression") != before
