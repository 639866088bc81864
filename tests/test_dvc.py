"""Real DVC, in a clone."""

import json
import platform
import re
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pytest

from tests.project import QUICKSTART, Project, wait_for

pytestmark = pytest.mark.full


@pytest.fixture
def clone(tmp_path, empty_store):
    return Project.clone(tmp_path / "a clone", store=empty_store)


ALL_STAGES = {"download", "features", "train", "evaluate"}


def stages_run(output):
    """Return the stages that really ran, beyond the two that always do."""
    return set(re.findall(r"Running stage '(\w+)'", output)) - {"params", "track"}


def repro(project):
    return stages_run(project.sh("dvc", "repro"))


def logged(project, key):
    return sorted({run.data.params[key] for run in project.runs()})


@dataclass(frozen=True)
class Step:
    """What one `dvc repro` printed, and the params of the runs in the store afterwards."""

    output: str
    params: list[dict[str, str]]

    @property
    def stages(self):
        return stages_run(self.output)

    def logged(self, key):
        return sorted({params[key] for params in self.params})


@pytest.fixture(scope="module")
def edited(tmp_path_factory, empty_store):
    return Project.clone(tmp_path_factory.mktemp("edits") / "a clone", store=empty_store)


@pytest.fixture(scope="module")
def after(edited):
    """The `dvc repro` that followed each edit."""
    steps = {}

    def repro_after(edit):
        output = edited.sh("dvc", "repro")
        steps[edit] = Step(output, [run.data.params for run in edited.runs()])

    edited.edit("conf/config.yaml", "data: usps", "data: digits")
    repro_after("cloning")
    repro_after("nothing")
    edited.edit("conf/config.yaml", "iterations: 1000", "iterations: 50")
    repro_after("iterations")
    edited.edit("conf/config.yaml", "- transform:", "- features: raw\n  - transform:")
    repro_after("features")
    (edited.root / "mlruns").rename(edited.root.parent / "gone")
    repro_after("losing the store")
    with (edited.root / "pipeline/learners/pla.py").open("a") as file:
        file.write("# edited\n")
    repro_after("a comment")
    edited.edit("pipeline/learners/pla.py", "return 1.0 if", "return 0.5 if")
    repro_after("a rule")
    return steps


def test_the_first_repro_runs_every_stage(after):
    assert after["cloning"].stages == ALL_STAGES


def test_the_second_runs_and_logs_nothing(after):
    assert after["nothing"].stages == set()
    assert len(after["nothing"].params) == 2


def test_a_new_budget_reruns_from_train(after):
    assert after["iterations"].stages == {"train", "evaluate"}
    assert after["iterations"].logged("iterations") == ["1000", "50"]


def test_new_features_rerun_from_features(after):
    assert after["features"].stages == {"features", "train", "evaluate"}
    assert after["features"].logged("features") == ["raw", "textbook"]


def test_a_lost_store_is_refilled_without_running_a_stage(after):
    assert after["losing the store"].stages == set()
    assert "Logged 0 runs; 2 already" in after["a comment"].output


def test_a_comment_in_a_learner_reruns_nothing(after):
    assert after["a comment"].stages == set()


def test_an_edit_to_a_learner_makes_new_runs(after):
    assert "Logged 2 runs." in after["a rule"].output


def test_dvc_shows_each_models_errors(edited, after):
    assert "model.pocket.E_out" in edited.sh("dvc", "metrics", "show")


def test_dvc_plots_each_run(edited, after):
    edited.sh("dvc", "plots", "show")
    assert "0v7 pocket" in (edited.root / "dvc_plots/index.html").read_text()


def test_a_skipped_or_frozen_stage_never_passes_old_work_for_new(project):
    project.pocketline("init")
    project.write(
        "conf/config.yaml",
        "defaults: [data: digits, model: regression]\npair: 4v9\nplots: {gallery: false}\n",
    )
    assert repro(project) == ALL_STAGES
    project.edit("conf/config.yaml", "4v9", "3v8")

    output = project.sh("dvc", "repro", "--downstream", "train", fails=True)
    assert "out of date" in output
    assert "4v9 regression" not in output

    project.sh("dvc", "freeze", "train")
    assert "dvc unfreeze train" in project.sh("dvc", "repro", fails=True)
    assert logged(project, "pair") == ["4v9"]

    project.sh("dvc", "unfreeze", "train")
    assert repro(project) == {"train", "evaluate"}
    assert logged(project, "pair") == ["3v8", "4v9"]


@pytest.mark.parametrize(
    ("end", "said"), [("1 / 0", "ZeroDivisionError"), ("os.kill(os.getpid(), 9)", "was killed")]
)
def test_one_process_does_the_stages_and_ends_with_them(clone, end, said):
    clone.edit("conf/config.yaml", "data: usps", "data: digits")
    clone.edit("conf/config.yaml", "[pla, pocket]", "own")
    clone.write("conf/model/own.yaml", "own:\n  _target_: own.learn\n")
    clone.write("own.py", f"import os\nprint('In', os.getpid())\ndef learn(problem): {end}\n")
    output = clone.sh("dvc", "repro", fails=True, env={"PYTHONUNBUFFERED": "1"})
    assert said in output
    assert "failed to reproduce 'train'" in output
    (process,) = set(re.findall(r"In (\d+)", output))
    wait_for(lambda: not psutil.pid_exists(int(process)) or is_zombie(int(process)), 5)


def is_zombie(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_experiments_reach_the_real_store_and_do_not_linger(clone):
    clone.edit("conf/config.yaml", "data: usps", "data: digits")
    repro(clone)
    clone.commit()
    clone.sh("dvc", "exp", "run", "--temp", "-S", "iterations=300", "-S", "pair=[4v9,3v8]")
    clone.sh("dvc", "exp", "run", "-S", "iterations=200")
    assert logged(clone, "iterations") == ["1000", "200", "300"]
    assert len(clone.runs()) == 8
    assert all("boundary.png" in clone.artifacts(run) for run in clone.runs())
    assert all("mlflow.source.git.commit" in run.data.tags for run in clone.runs())
    repro(clone)
    assert clone.sh("git", "status", "--porcelain") == ""


def test_a_queue_of_experiments(clone):
    settings = ["-S", "data=digits", "-S", "iterations=10,20", "-S", "pair=all"]
    clone.sh("dvc", "exp", "run", "--queue", *settings)
    clone.sh("dvc", "exp", "run", "--run-all")
    assert logged(clone, "iterations") == ["10", "20"]
    assert len(clone.runs()) == 180


def test_editing_a_table_reruns_what_depends_on_it(clone):
    clone.edit("conf/config.yaml", "data: usps", "data: table")
    clone.edit(
        "conf/data/table.yaml", "train: null", "train: examples/synthetic_credit_approval.csv"
    )
    repro(clone)
    clone.edit("examples/synthetic_credit_approval.csv", ",yes\n", ",sure\n")
    assert repro(clone) == ALL_STAGES
    assert logged(clone, "pair") == ["sure v no", "yes v no"]


def test_a_clean_clone_reproduces_the_committed_lock_file(clone, mirror):
    """dvc.lock holds a hash of every output, so this also shows that two clones agree."""
    output = clone.sh(*QUICKSTART)
    assert "1v5 pocket" in output
    assert "digits" not in output
    if platform.python_version() == "3.11.7":  # runs record it, and this one made dvc.lock
        assert clone.sh("git", "diff") == clone.sh("git", "status", "--porcelain") == ""

    before = (clone.root / "outputs/dvc/summary/metrics.json").read_bytes()
    clone.pocketline("iterations=5", cwd="docs")
    assert len(clone.runs()) == 4
    assert not (clone.root / "docs/outputs").exists()
    assert (clone.root / "outputs/dvc/summary/metrics.json").read_bytes() == before
    assert set(json.loads(clone.sh("dvc", "status", "--json"))) == {"params", "track"}


def test_the_quick_start_mends_the_files_that_a_killed_dvc_leaves_empty(clone):
    clone.edit("conf/config.yaml", "data: usps", "data: digits")
    repro(clone)
    lock = (clone.root / "dvc.lock").read_bytes()
    for file in (clone.root / ".dvc/tmp/rwlock", clone.root / "dvc.lock"):
        file.write_bytes(b"")
        assert file.name in clone.sh("dvc", "repro", fails=True)
    assert "Logged 0 runs; 2 already" in clone.sh(*QUICKSTART)
    assert (clone.root / "dvc.lock").read_bytes() == lock
    clone.assert_complete(2, points=1001)


def test_only_the_quick_start_falls_back_and_never_on_a_wrong_checksum(tmp_path, empty_store):
    archive = Project.clone(tmp_path / "l’archivé", git=False, store=empty_store)
    env = {"POCKETLINE_MIRROR": str(tmp_path / "mirror")}
    assert (
        "from scikit-learn's 8×8 digits, not from USPS" in archive.sh(*QUICKSTART, env=env)[-300:]
    )
    assert logged(archive, "data") == ["digits"]
    assert "data=digits" in archive.sh("dvc", "repro", env=env, fails=True)

    (tmp_path / "mirror/usps").mkdir(parents=True)
    (tmp_path / "mirror/usps/zip.train.gz").write_text("wrong")
    assert "SHA-256" in archive.sh(*QUICKSTART, env=env, fails=True)


def test_a_whole_study_goes_through_a_remote_and_trains_nothing_in_another_clone(clone, tmp_path):
    clone.write(
        "conf/experiment/study.yaml",
        "# @package _global_\ndefaults:\n  - override /data: digits\n"
        "  - override /model: regression\n"
        "pair: [4v9, 3v8]\nvalidation: 0.3\nselect: [model]\n"
        "model: {regression: {ridge: [1, 10]}}\n"
        "hydra: {sweeper: {params: {features: 'textbook,raw'}}}\n",
    )
    clone.edit("conf/config.yaml", "experiment: null", "experiment: study")
    repro(clone)
    assert set(json.loads(clone.sh("dvc", "status", "--json"))) == {"params", "track"}
    assert logged(clone, "features") == ["raw", "textbook"]
    assert len(clone.runs()) == 4
    clone.sh("dvc", "remote", "add", "-d", "shelf", tmp_path / "shelf")
    clone.sh("dvc", "push")
    clone.commit()
    clone.sh("git", "clone", "-q", ".", tmp_path / "other")
    other = Project(tmp_path / "other", store=None)
    other.sh("dvc", "pull")
    assert repro(other) == set()

    def study(project):
        return {
            r.data.tags["fingerprint"]: (r.data.metrics, project.artifacts(r))
            for r in project.runs()
        }

    assert study(other) == study(clone)

    # What is typed beats the preset's sweep, and DVC can set the two studies side by side.
    clone.sh(
        "dvc", "exp", "run", "-S", "features=gradients", "-S", "pair=2v7", "-S", "experiment=study"
    )
    assert len(clone.runs()) == 5
    diffs = json.loads(clone.sh("dvc", "metrics", "diff", "--json"))
    diff = diffs["outputs/dvc/summary/metrics.json"]
    assert diff["runs"]["diff"] == -3
    assert diff["E_out"]["diff"] < 0
    assert diff["E_val"]["diff"] < 0
