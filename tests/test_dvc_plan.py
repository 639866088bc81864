"""Each stage of dvc.yaml follows a plan that is still true, or stops. test_dvc.py runs DVC."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from pipeline import PocketlineError
from pipeline.commands import dvc_settings, repro, resident

EDITING = """
from pathlib import Path
from pipeline.learners.history import Steps

def learn(problem):
    file = Path({name!r})
    file.write_text(file.read_text().replace("0.25", "0.5", 1))
    return Steps.solved([1, 0, 0])
"""
"""A learner that edits a file while it trains."""

OWN_FUNCTIONS = """
from pathlib import Path
import numpy as np

def data(*, seed: int):
    with open("calls.txt", "a") as calls:
        calls.write("x")
    X = float(Path("scale.txt").read_text()) * np.random.default_rng(seed).random((16, 2))
    y = np.resize([0, 1], 16)
    return X[:8], y[:8], X[8:], y[8:]

def scaled(X):
    return float(Path("scale.txt").read_text()) * X
"""
"""They read a file that no option names."""


@pytest.fixture
def study(project):
    project.write(
        "conf/config.yaml",
        "defaults: [data: digits, model: regression]\nvalidation: 0.25\nplots: {gallery: false}\n",
    )
    return project


def do(*stages):
    for stage in stages:
        repro.main(stage)


def test_a_stage_does_not_follow_a_plan_that_is_older_than_conf(study):
    do("params", "download")
    study.edit("conf/config.yaml", "0.25", "0.5")
    with pytest.raises(PocketlineError, match="plan for the features stage is out of date"):
        do("features")


def test_a_stage_does_not_follow_the_plan_of_an_earlier_override(study, monkeypatch):
    monkeypatch.setenv(repro.OVERRIDE, "data=circle")
    do("params", "download")
    monkeypatch.delenv(repro.OVERRIDE)
    with pytest.raises(PocketlineError, match="out of date"):
        do("features")


def test_a_stage_does_not_do_the_work_of_an_earlier_one(study):
    do("params", "download", "features")
    study.edit("conf/config.yaml", "0.25", "0.5")
    do("params")
    with pytest.raises(PocketlineError, match="dvc unfreeze features"):
        do("train")
    assert not (study.root / "outputs/dvc/trained").exists()


def test_an_edit_that_concerns_only_later_stages_stops_nothing(study):
    do("params", "download", "features", "train")
    study.edit("conf/config.yaml", "gallery: false", "gallery: false, formats: [svg]")
    do("params", "evaluate")
    assert list(study.root.glob("outputs/dvc/runs/*/boundary.svg"))


def edit_while_training(study, name):
    """Choose a learner that edits the file `name`."""
    study.write("editing.py", EDITING.format(name=name))
    study.write("conf/model/editing.yaml", "editing: {_target_: editing.learn}\n")
    study.edit("conf/config.yaml", "regression", "editing")


@pytest.mark.parametrize("name", ["conf/config.yaml", "editing.py"])
def test_an_edit_to_conf_or_code_while_a_stage_runs_stops_the_next(study, name):
    edit_while_training(study, name)
    do("params", "download", "features", "train")
    with pytest.raises(PocketlineError, match="plan for the evaluate stage is out of date"):
        do("evaluate")


def test_a_stage_fails_if_its_table_is_edited_while_it_runs(study):
    study.write(
        "rows.csv", "a,b,label\n" + "0.25,1.5,no\n1.5,0.1,yes\n0.3,1.1,no\n2.5,0.7,yes\n" * 6
    )
    study.edit("conf/config.yaml", "digits", "table")
    study.edit("conf/config.yaml", "plots:", "data: {train: rows.csv}\nplots:")
    edit_while_training(study, "rows.csv")
    do("params", "download", "features")
    with pytest.raises(PocketlineError, match="changed while the train stage ran"):
        do("train")


@pytest.fixture
def own_functions(study):
    study.write("own.py", OWN_FUNCTIONS)
    study.write("scale.txt", "0.25")
    study.write("conf/data/own.yaml", "name: own\n_target_: own.data\nseed: 0\n")
    study.write("conf/transform/scaled.yaml", "name: scaled\n_target_: own.scaled\n")
    return study


@pytest.mark.parametrize("overrides", ["transform=scaled", "data=own data.seed=null"])
def test_a_stage_fails_if_a_function_that_it_calls_again_changes(
    own_functions, overrides, monkeypatch
):
    monkeypatch.setenv(repro.OVERRIDE, overrides)
    edit_while_training(own_functions, "scale.txt")
    do("params", "download", "features")
    with pytest.raises(PocketlineError, match="changed while the train stage ran"):
        do("train")


def test_a_stage_calls_the_users_data_function_once(own_functions, monkeypatch):
    monkeypatch.setenv(repro.OVERRIDE, "data=own")
    do("params", "download", "features")
    assert (own_functions.root / "calls.txt").read_text() == "xxx"


def test_one_process_composes_once_for_all_its_stages(study):
    with mock.patch.object(dvc_settings, "composer", wraps=dvc_settings.composer) as composer:
        do("params", "download", "features")
    assert composer.call_count == 1


def composed_seed(project):
    return dvc_settings.compose(project.root / "conf", []).params["seed"]


def test_settings_are_composed_again_when_a_variable_changes(project, monkeypatch):
    project.write("conf/config.yaml", "seed: ${oc.env:SEED}")
    for seed in ("1", "2"):
        monkeypatch.setenv("SEED", seed)
        assert composed_seed(project) == seed


def test_settings_are_composed_again_when_a_linked_folder_changes(project):
    project.write("conf/config.yaml", "defaults: [experiment: mine]")
    (project.root / "conf/experiment").symlink_to(project.root / "other/experiment")
    for seed in (1, 2):
        project.write("other/experiment/mine.yaml", f"# @package _global_\nseed: {seed}")
        assert composed_seed(project) == seed


def test_settings_are_composed_again_when_a_folder_on_the_search_path_changes(project):
    search_path = f"hydra: {{searchpath: ['file://{project.root}/other']}}"
    project.write("conf/config.yaml", f"defaults: [experiment: mine]\n{search_path}")
    for seed in (1, 2):
        project.write("other/experiment/mine.yaml", f"# @package _global_\nseed: {seed}")
        assert composed_seed(project) == seed


def test_only_linux_forks_a_process_for_the_stages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    monkeypatch.setattr(resident, "_find_dvc", lambda: SimpleNamespace(pid=1))
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"), raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    done = []
    resident.delegate("params", done.append, lambda stage: None)
    assert done == ["params"]
