"""What beats what: a data set's defaults, conf/config.yaml, a preset and the command line."""

import shutil

import pytest

from pipeline import PocketlineError, run
from pipeline.commands import init
from pipeline.config import overlay
from pipeline.config.composing import composer
from tests.project import REPO

OWN_DATA = """
import numpy as np

def load(*, images: bool):
    X = np.random.default_rng(0).random((24, 4, 4) if images else (24, 2))
    y = np.resize([1, 3, 5], 24)
    return X[:12], y[:12], X[12:], y[12:]
"""


@pytest.fixture
def study(project, monkeypatch):
    monkeypatch.setattr(init, "_set_up_git", lambda folder: None)
    init.main(project.root)
    return project


@pytest.fixture
def checkout(project, monkeypatch):
    """A project whose conf/ is the packaged one."""
    shutil.copytree(REPO / "conf", project.root / "conf")
    monkeypatch.setattr(overlay, "bundled", lambda name: project.root / name)
    return project


@pytest.fixture(params=["study", "checkout"])
def either(request):
    return request.getfixturevalue(request.param)


def settings(project, *overrides):
    with composer(project.root / "conf") as conf:
        (job,) = conf.jobs(list(overrides))
    return job.raw


def add_setting(project, line):
    project.edit("conf/config.yaml", "\nseed: 0", f"\n{line}\nseed: 0")


@pytest.mark.parametrize(
    ("data", "line", "key", "expected"),
    [("digits", "pair: all", "pair", "all"), ("table", "standardize: false", "standardize", False)],
)
def test_a_written_setting_beats_the_data_sets(either, data, line, key, expected):
    add_setting(either, line)
    assert settings(either, f"data={data}")[key] == expected
    either.edit("conf/config.yaml", "data: usps", f"data: {data}")
    assert settings(either)[key] == expected


def test_written_features_beat_the_data_sets(either):
    either.edit("conf/config.yaml", "- data: usps", "- features: gradients\n  - data: table")
    assert settings(either)["features"]["name"] == "gradients"


@pytest.mark.parametrize(
    ("data", "pair", "features", "standardize"),
    [
        ("usps", "1v5", "textbook", False),
        ("digits", "0v7", "textbook", False),
        ("table", None, "raw", True),
        ("separable", "above v below", "raw", False),
    ],
)
def test_a_data_set_brings_what_is_not_written(either, data, pair, features, standardize):
    got = settings(either, f"data={data}")
    assert got["pair"] == pair
    assert got["features"]["name"] == features
    assert got["standardize"] == standardize


@pytest.mark.parametrize("overrides", [["experiment=rivals"], ["pair=all", "features=raw"]])
def test_a_preset_and_the_command_line_beat_what_is_written(either, overrides):
    add_setting(either, "pair: 4v9")
    either.edit("conf/config.yaml", "- data: usps", "- features: gradients\n  - data: usps")
    got = settings(either, *overrides)
    assert got["pair"] == "all"
    assert got["features"] == {"name": "raw"}


def test_a_study_beats_any_setting_of_a_users_own_data_set(study):
    study.write(
        "conf/data/mine.yaml",
        "# @package _global_\ndefaults: [override /model: svm]\n"
        "data: {name: digits}\niterations: 7\ntask: ovr\n",
    )
    got = settings(study, "data=mine")
    assert got["iterations"] == 1000
    assert list(got["model"]) == ["pocket", "relax"]
    assert got["task"] == "ovr"  # the study does not write this one


@pytest.fixture
def own_data(project):
    project.write("three.py", OWN_DATA)
    project.write("conf/data/three.yaml", "name: three\n_target_: three.load\nimages: false\n")
    return project


@pytest.mark.parametrize(("images", "features"), [("false", "raw"), ("true", "textbook")])
def test_own_data_gets_all_pairs_and_features_that_suit_it(own_data, images, features):
    options = ["model=regression", "plots.gallery=false", f"data.images={images}"]
    results = run("data=three", *options, until="evaluate")
    assert [result.params["pair"] for result in results] == ["1v3", "1v5", "3v5"]
    assert {result.params["features"] for result in results} == {features}


def test_written_features_are_never_replaced_in_silence(own_data):
    own_data.write("conf/config.yaml", "defaults: [features: gradients, data: three]\n")
    with pytest.raises(PocketlineError, match="not images"):
        run(until="features")
