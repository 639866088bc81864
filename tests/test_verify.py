"""The same run gives the same numbers, and `verify` says why where it does not."""

import os
import shutil
from types import SimpleNamespace

import pytest

from pipeline import PocketlineError, run
from pipeline.commands.main import dispatch
from tests.project import SMALL
from tests.shared_projects import captured_stdout, new_project

LEARNER = """
from pipeline.learners.history import Steps

def learn(problem):
    return Steps.solved([0.5, -1, 1])
"""


def verify(*runs):
    """Return what `pocketline verify` prints, and the error with which it ends, if any."""
    with captured_stdout() as printed:
        try:
            dispatch(["verify", *runs])
        except PocketlineError as error:
            return SimpleNamespace(printed=printed(), error=str(error))
    return SimpleNamespace(printed=printed(), error=None)


def stored_files(project):
    contents = {}
    for name in ("mlruns", "outputs", "data"):
        files = [file for file in (project.root / name).rglob("*") if file.is_file()]
        contents |= {file: file.read_bytes() for file in files}
    return contents


@pytest.fixture(scope="module")
def verified(tmp_path_factory, empty_store):
    """Two runs, verified as they are, after an edit to one's code, and with a forged command."""
    with new_project(tmp_path_factory, empty_store) as project:
        project.write("fixed.py", LEARNER)
        project.write("conf/model/fixed.yaml", "fixed:\n  _target_: fixed.learn\n")
        run(*SMALL, "model=[fixed,pocket]")

        files_before = stored_files(project)
        unchanged = verify()
        project.edit("fixed.py", "[0.5, -1, 1]", "[-0.5, 1, -1]")
        edited = verify()
        files_after = stored_files(project)

        (pocket,) = [each for each in project.runs() if each.data.params["model"] == "pocket"]
        command = "pocketline +model.pla._target_=os.x"
        project.store.client.set_tag(pocket.info.run_id, "command", command)
        return SimpleNamespace(
            unchanged=unchanged,
            edited=edited,
            forged=verify("4v9 pocket"),
            files_before=files_before,
            files_after=files_after,
        )


def test_unchanged_runs_give_the_same_numbers(verified):
    assert verified.unchanged.error is None
    assert "2 runs gave the same numbers" in verified.unchanged.printed


def test_only_the_run_whose_code_was_edited_differs(verified):
    assert "1 of 2 runs" in verified.edited.error


def test_verify_says_which_code_has_changed(verified):
    assert "What has changed: the code (model)" in verified.edited.printed


def test_verify_changes_no_file(verified):
    assert verified.files_after == verified.files_before


def test_a_command_that_could_run_code_is_refused(verified):
    assert verified.forged.error.startswith("1 of 1 run could not be computed")
    assert "could run code" in verified.forged.printed


@pytest.mark.full
def test_no_result_depends_on_the_number_of_cores(project, mirror):
    command = (
        "evaluate features=gradients augment=1 transform=fourier transform.components=700 "
        "train_size=1500 task=ovo model=[regression,averaged] iterations=50 plots.gallery=false"
    )

    def models_made_on(cores):
        project.pocketline(*command.split(), preexec_fn=lambda: os.sched_setaffinity(0, cores))
        files = project.root.glob("outputs/runs/*/model.npz")
        models = {file.parent.name: file.read_bytes() for file in files}
        shutil.rmtree(project.root / "outputs")
        shutil.rmtree(project.root / "data/cache")
        return models

    all_cores = os.sched_getaffinity(0)
    on_one_core = models_made_on({min(all_cores)})
    assert len(on_one_core) == 2
    assert on_one_core == models_made_on(all_cores)
