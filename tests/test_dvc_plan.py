"""Each stage of dvc.yaml follows a plan that is still true, or stops. test_dvc.py runs DVC."""

import os
import sys
from types import SimpleNamespace

import pytest

from pipeline import PocketlineError
from pipeline.commands import repro, resident

EDITING = """
from pathlib import Path
from pipeline.learners.history import Steps

def learn(problem):
    file = Path({name!r})
    file.write_text(file.read_text().replace("0.25", "0.5", 1))
    return Steps.solved([1, 0, 0])
"""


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


@pytest.mark.parametrize("name", ["conf/config.yaml", "editing.py"])
def test_a_stage_fails_if_its_inputs_are_edited_while_it_runs(study, name):
    study.write("editing.py", EDITING.format(name=name))
    study.write("conf/model/editing.yaml", "editing: {_target_: editing.learn}\n")
    study.edit("conf/config.yaml", "regression", "editing")
    do("params", "download", "features")
    with pytest.raises(PocketlineError, match="changed while the train stage ran"):
        do("train")


def test_only_linux_forks_a_process_for_the_stages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    monkeypatch.setattr(resident, "_dvc", lambda: SimpleNamespace(pid=1))
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"), raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    done = []
    resident.delegate("params", done.append, lambda stage: None)
    assert done == ["params"]
