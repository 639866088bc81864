"""An edit to anything that a run used gives a new result, however the run came to use it."""

import importlib
import shutil
import sys

import numpy as np
import pytest

from pipeline import run
from tests.project import SMALL, Project

LEARNER = """
from pipeline.learners.history import Steps
{top}
def learn(problem):
    {inside}
    return Steps.solved([bias, 0, 0])
"""
BY_PATH = """
import importlib.util
spec = importlib.util.spec_from_file_location("other", "lib/helper.py")
helper = importlib.util.module_from_spec(spec)
spec.loader.exec_module(helper)
"""
WAYS = {
    "a registry": {
        "helper.py": "ALL = {}\ndef register(f):\n    ALL['it'] = f\n",
        "mine.py": LEARNER.format(
            top="import helper\n@helper.register\ndef one(): return 111",
            inside="bias = helper.ALL['it']()",
        ),
    },
    "subclasses": {
        "mine.py": LEARNER.format(
            top="class Base: ...\nclass One(Base):\n    bias = 111",
            inside="bias = Base.__subclasses__()[0].bias",
        ),
    },
    "sys.path": {
        "lib/helper.py": "BIAS = 111",
        "mine.py": LEARNER.format(
            top="import os, sys\nsys.path.insert(0, os.path.abspath('lib'))\nimport helper",
            inside="bias = helper.BIAS",
        ),
    },
    "a path": {
        "lib/helper.py": "BIAS = 111",
        "mine.py": LEARNER.format(top=BY_PATH, inside="bias = helper.BIAS"),
    },
    "an import in the function": {
        "lab/helper.py": "BIAS = 111",
        "mine.py": LEARNER.format(top="", inside="from lab.helper import BIAS as bias"),
    },
    "a name computed in the function": {
        "helper.py": "BIAS = 111",
        "mine.py": LEARNER.format(top="", inside="bias = __import__('help' + 'er').BIAS"),
    },
}


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def declare(project, files, *models):
    for name, text in files.items():
        project.write(name, text)
    for model in models:
        project.write(f"conf/model/{model}.yaml", f"{model}:\n  _target_: {model}.learn\n")


def evaluate(*settings):
    return run(*SMALL, *settings, until="evaluate")


@pytest.mark.parametrize("way", WAYS)
def test_code_counts_however_it_is_found(project, way):
    declare(project, WAYS[way], "mine")
    assert evaluate("model=mine")[0].weights["bias"] == 111
    (file,) = [name for name, text in WAYS[way].items() if "111" in text]
    project.edit(file, "111", "222")
    assert evaluate("model=mine")[0].weights["bias"] == 222


def test_an_edit_to_an_unrelated_learners_file_repeats_only_that_learner(project):
    text = LEARNER.format(top="", inside="bias = 111")
    declare(project, {"mine.py": text, "yours.py": text}, "mine", "yours")
    (alone,) = evaluate("model=mine")
    project.edit("yours.py", "111", "222")
    mine, yours = evaluate("model=[mine,yours]")
    assert mine.folder == alone.folder
    assert yours.weights["bias"] == 222


@pytest.mark.parametrize(
    "files",
    [
        {
            "mine.py": LEARNER.format(top="", inside="bias = __import__('your' + 's').BIAS"),
            "yours.py": LEARNER.format(top="BIAS = 111", inside="bias = 1"),
        },
        {
            "helper.py": "BIAS = 0",
            "mine.py": LEARNER.format(top="import helper", inside="bias = helper.BIAS"),
            "yours.py": LEARNER.format(top="import helper\nhelper.BIAS = 111", inside="bias = 1"),
        },
    ],
    ids=["by a computed name", "through a shared module"],
)
def test_another_learners_file_counts_if_it_can_be_reached(project, files):
    declare(project, files, "mine", "yours")
    assert evaluate("model=[mine,yours]")[0].weights["bias"] == 111
    project.edit("yours.py", "111", "222")
    assert evaluate("model=[mine,yours]")[0].weights["bias"] == 222


@pytest.fixture
def imported(project):
    """The user's own copy of a learner's module, as in a notebook."""
    text = LEARNER.format(top="class Options:\n    bias = 111", inside="bias = Options.bias")
    declare(project, {"mine.py": text}, "mine")
    sys.path.insert(0, str(project.root))
    yield importlib.import_module("mine")
    del sys.modules["mine"]


def test_a_patch_in_memory_is_never_stored_as_the_files_result(imported, capsys):
    evaluate("model=mine")
    sys.modules["mine"].Options.bias = 222
    assert evaluate("model=mine", "pair=3v8")[0].weights["bias"] == 111
    assert "Runs use mine.py as it is saved" in capsys.readouterr().out


def test_the_users_own_copy_of_a_module_is_left_alone(imported):
    imported.notes = ["kept"]
    before = dict(vars(imported))
    evaluate("model=mine")
    assert sys.modules["mine"] is imported
    assert vars(imported) == before


def test_an_edit_is_used_although_the_old_file_is_imported(imported, project):
    project.edit("mine.py", "111", "222")
    assert evaluate("model=mine")[0].weights["bias"] == 222
    assert imported.Options.bias == 111


FUNCTIONS = {
    "conf/features/own.yaml": "name: own\n_target_: own.features\n",
    "conf/transform/own.yaml": "name: own\n_target_: own.transform\n",
    "own.py": """
import os

def features(images):
    return images.mean(axis=2)[:, :2] * float(os.environ["SCALE"])

def transform(X):
    return X * float(os.environ["SCALE"])
""",
}


@pytest.mark.parametrize("group", ["features", "transform"])
def test_what_a_function_returns_counts(project, monkeypatch, group):
    declare(project, FUNCTIONS)
    slopes = []
    for scale, ridge in (("1", 0), ("2", 0), ("4", 1e-9)):
        monkeypatch.setenv("SCALE", scale)
        (result,) = evaluate(f"{group}=own", "model=regression", f"model.regression.ridge={ridge}")
        slopes.append(list(result.weights.values())[1])
    assert np.allclose(slopes, slopes[0] / np.array([1, 2, 4]))


@pytest.mark.parametrize("group", ["features", "transform"])
def test_a_study_on_a_machine_that_rounds_otherwise_trains_nothing(
    project, monkeypatch, tmp_path_factory, group
):
    declare(project, FUNCTIONS)
    monkeypatch.setenv("SCALE", "1")
    (here,) = evaluate(f"{group}=own", "model=regression")
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere") / "study")
    shutil.copytree(project.root, elsewhere.root)
    monkeypatch.chdir(elsewhere.root)
    monkeypatch.setenv("SCALE", repr(1 + 1e-15))
    (there,) = evaluate(f"{group}=own", "model=regression")
    assert there.folder.name == here.folder.name


COMPILED_HELPERS = """
import enum, numba, pipeline

class Step(enum.IntEnum):
    SIZE = 1

@numba.vectorize
def scaled(step):
    return 1.0 * step

@pipeline.rule
def learn(s, xx, t):
    return scaled(1.0 * Step.SIZE.value) if s <= 0 else 0.0
"""


@pytest.mark.full
def test_an_edit_to_an_enum_or_a_vectorised_helper_is_compiled(project):
    declare(project, {"mine.py": COMPILED_HELPERS}, "mine")

    def weights():
        return np.array([*evaluate("model=mine", "pick=cyclic")[0].weights.values()])

    first = weights()
    project.edit("mine.py", "SIZE = 1", "SIZE = 2")
    assert first.any()
    assert np.array_equal(weights(), 2 * first)
    project.edit("mine.py", "1.0 * step", "2.0 * step")
    assert np.array_equal(weights(), 4 * first)
