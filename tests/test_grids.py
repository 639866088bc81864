"""For every setting, a grid gives the same results as its runs done alone.

The runs of a grid share their rows, features and walks. If what decides on sharing overlooks a
setting, one run silently gets another's numbers. The settings are read from conf/, so a new one is
tested without being listed here. Where no second value can be derived from its default, or that
value changes nothing, its test fails and says what to add.
"""

import contextlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
import yaml

import pipeline
from tests.project import REPO, Project, need

CONF = REPO / "conf"
GROUPS = sorted({path.parent.name for path in CONF.glob("*/*.yaml")} - {"experiment"})
TAKE_NO_GRID = {
    "defaults",
    "hydra",
    "select",
    "metrics",
    "separability",
    "published",
    "plots",
    "tracking",
    "force",
    "dry_run",
}
"""The keys of config.yaml that hold for a whole command."""

BASE = {"data": "digits", "pair": "4v9", "model": "pla", "iterations": 30, "folds": 2}
SYNTHETIC = {"pair": None, "data.test_size": 100}
NEEDS = {
    "data=circle": SYNTHETIC,
    "data=noisy": SYNTHETIC,
    "data=separable": SYNTHETIC,
    "data=table": {"pair": None, "data.train": "a.csv"},
    "model=cnn": {"features": "raw", "iterations": 2, "folds": 0, "model.cnn.channels": 2},
    "data.image": {"data.train": "images.csv"},
    "model.ratchet.margin": {"iterations": 300},
    "model.sgd.tolerance": {"iterations": 1000},
    "model.svm.degree": {"model.svm.kernel": "poly"},
}
"""What a choice needs in order to run, or a setting in order to have an effect."""

VALUES = {
    "pair": ["4v9", "9v4", "4vrest"],
    "task": ["pairs", "ovo", "ovr"],
    "pick": ["mistake", "any", "cyclic", "shuffle"],
    "init": ["zeros", "regression"],
    "readout": ["last", "pocket", "average"],
    "epochs": [None, 1, 2],
    "train_size": [None, 40, 60],
    "validation": [0, 0.25],
    "folds": [2, 3],
    "iterations": [30, 10],
    "data.seed": [None, 1],
    "data.noise": [0, 0.25],
    "data.test_size": [100, 200],
    "data.train": ["a.csv", "b.csv"],
    "data.test": [None, "b.csv"],
    "data.label": [["label"], ["colour"]],
    "data.target": ["auto", "classes"],
    "data.header": [None, True],
    "data.separator": ["auto", "comma"],
    "data.decimal": ["auto", "point"],
    "data.missing": ["fill", "drop"],
    "data.ignore": [[], ["size"]],
    "data.keep": [[], ["id"]],
    "data.categorical": [[], ["rooms"]],
    "model.cnn.channels": [2, 3],
    "model.cnn.kernels": [[5], [3]],
    "model.passive_aggressive.C": [1, 0.01],
    "model.svm.kernel": ["gaussian", "poly", "linear"],
    "model.svm.width": [None, 0.5],
}
"""For the settings whose default does not tell what else they take."""

SAME_ROWS_EITHER_WAY = {"data.target", "data.header", "data.separator", "data.decimal"}
"""These only confirm what the table's reader finds out by itself."""

LEFT_OUT_OF_CHOICES = {"usps", "mnist", "table", "cnn"}
"""These need a download, a file or PyTorch."""


@dataclass(frozen=True)
class Setting:
    key: str
    default: object
    choice: str = ""
    """The choice whose option it is, such as `model=svm`."""

    @property
    def values(self):
        if self.key in GROUPS:
            names = {path.stem for path in CONF.glob(f"{self.key}/*.yaml")}
            return sorted(names - LEFT_OUT_OF_CHOICES)
        if self.key in VALUES:
            return VALUES[self.key]
        if isinstance(self.default, bool):
            return [self.default, not self.default]
        if isinstance(self.default, int | float):
            return [self.default, 2 * self.default or 2]
        pytest.fail(f"No second value follows from {self.key}: {self.default}. Add it to VALUES.")

    @property
    def context(self):
        """The other settings of its runs."""
        context = dict(BASE)
        if self.choice:
            group, _, name = self.choice.partition("=")
            context[group] = name
        context |= NEEDS.get(self.choice, {})
        context |= NEEDS.get(self.key, {})
        if self.key == "data":
            del context["pair"]  # each data set brings its own
        return context


def read_yaml(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def top_level_settings():
    """Return the keys of the files directly in conf/, and the groups of choices."""
    config = {}
    for path in sorted(CONF.glob("*.yaml")):
        config |= read_yaml(path)
    settings = [Setting(key, value) for key, value in config.items() if key not in TAKE_NO_GRID]
    return settings + [Setting(group, None) for group in GROUPS]


def options():
    """Return every option of every choice, but for those that repeat a top-level setting."""
    found = []
    for group in GROUPS:
        for path in sorted(CONF.glob(f"{group}/*.yaml")):
            content = read_yaml(path)
            prefix = f"model.{path.stem}" if group == "model" else group
            entry = content[path.stem] if group == "model" else content.get(group, content)
            for name, default in entry.items():
                if name not in ("name", "_target_") and default != f"${{{name}}}":
                    found.append(Setting(f"{prefix}.{name}", default, f"{group}={path.stem}"))
    return found


def write_tables(folder):
    rng = np.random.default_rng(0)
    for name in ("a.csv", "b.csv"):
        lines = ["id,size,rooms,colour,label"]
        for row in range(60):
            size = "" if row % 9 == 4 else f"{rng.normal():.3f}"
            colour = rng.choice(["red", "blue"])
            lines.append(f"{row},{size},{rng.integers(4)},{colour},{rng.choice(['yes', 'no'])}")
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    lines = [",".join([*(f"p{pixel}" for pixel in range(16)), "label"])]
    for row in range(60):
        lines.append(",".join([*map(str, rng.integers(256, size=16)), "ab"[row % 2]]))
    (folder / "images.csv").write_text("\n".join(lines), encoding="utf-8")


def spelled(value):
    """Return a value as one types it on the command line."""
    return json.dumps(value, separators=(",", ":")).replace('"', "")


def numbers(result):
    """Return a run's figures, curves, answers and model, as plain values."""
    found = {"trace": (result.folder / "trace.csv").read_text()}
    for name in ("answers.npz", "model.npz"):
        with np.load(result.folder / name) as archive:
            found |= {f"{name}/{key}": archive[key].tobytes() for key in archive if key != "about"}
    # Only a grid with model=exact in it knows the optimum.
    found["metrics"] = {key: value for key, value in result.metrics.items() if "optimum" not in key}
    return found


@pytest.fixture(scope="module")
def run_afresh(tmp_path_factory):
    """Return a function that runs settings in a new folder, and gives their numbers by params."""

    @cache
    def run(*overrides):
        folder = tmp_path_factory.mktemp("grid")
        write_tables(folder)
        with contextlib.chdir(folder):
            results = pipeline.run(*overrides, "plots.gallery=false", until="evaluate")
        return {json.dumps(result.params, sort_keys=True): numbers(result) for result in results}

    return lambda settings: run(*(f"{key}={spelled(value)}" for key, value in settings.items()))


def check_grid(setting, run_afresh):
    alone = {}
    for value in setting.values:
        # A default goes untyped, so that one run serves all the settings of a context.
        untyped = value == setting.default and setting.key not in setting.context
        alone |= run_afresh(setting.context | ({} if untyped else {setting.key: value}))
    grid = run_afresh(setting.context | {setting.key: setting.values})

    assert grid.keys() == alone.keys()
    for params, expected in alone.items():
        assert [key for key in expected if grid[params][key] != expected[key]] == [], params
    first, *others = alone.values()
    if setting.key not in SAME_ROWS_EITHER_WAY:
        remedy = "Give it other VALUES, or say what it NEEDS."
        assert any(other != first for other in others), f"{setting.key} had no effect. {remedy}"


def test_every_setting_that_the_command_shows_is_found(tmp_path):
    shown = yaml.safe_load(Project(tmp_path).pocketline("--cfg", "job"))
    assert {setting.key for setting in top_level_settings()} == shown.keys() - TAKE_NO_GRID


@pytest.mark.parametrize("setting", top_level_settings(), ids=lambda setting: setting.key)
def test_a_grid_of_a_setting_equals_its_runs_alone(setting, run_afresh):
    check_grid(setting, run_afresh)


@pytest.mark.full
@pytest.mark.parametrize("option", options(), ids=lambda option: f"{option.choice} {option.key}")
def test_a_grid_of_an_option_equals_its_runs_alone(option, run_afresh):
    need(option.choice != "model=cnn" or find_spec("torch"), "needs PyTorch")
    check_grid(option, run_afresh)
