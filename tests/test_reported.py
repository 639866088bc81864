"""What a finished run says of itself, in the terminal and in its pictures."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from pipeline import run
from pipeline.commands.main import dispatch
from pipeline.datasets.dataset import hold_out
from pipeline.plots import run as run_plots
from tests.tables import rows, written

pytestmark = pytest.mark.usefixtures("project")

RNG = np.random.default_rng(0)
X = RNG.normal([2000, 5], [3, 0.1], size=(40, 2))
TARGET = X @ [0.5, -20] + RNG.normal(size=40)
OWN_ROWS = ["data.train=train.csv", "data.test=train.csv"]


def write_target():
    pd.DataFrame({"year": X[:, 0], "size": X[:, 1], "y": TARGET}).to_csv("train.csv", index=False)


def least_squares(chosen):
    theirs = LinearRegression().fit(X[chosen], TARGET[chosen])
    return [theirs.intercept_, *theirs.coef_]


def printed(capsys, *settings):
    """Return the command's output, on one line."""
    dispatch([*settings, "plots.gallery=false"])
    return " ".join(capsys.readouterr().out.split())


def test_the_printed_weights_apply_to_the_files_own_rows(capsys):
    write_target()
    output = printed(capsys, *OWN_ROWS, "model=regression")
    weights = re.search(r"weights: bias (\S+), year (\S+), size (\S+)", output).groups()
    assert list(map(float, weights)) == pytest.approx(least_squares(slice(None)), rel=1e-5)


def test_mean_weights_undo_each_seeds_own_scaling():
    write_target()
    settings = ["data.train=train.csv", "data.seed=null", "repeats=3", "model=regression"]
    (result,) = run(*settings, until="evaluate")
    each = [least_squares(~hold_out(TARGET, 0.25, seed)) for seed in range(3)]
    assert list(result.weights.values()) == pytest.approx(np.mean(each, axis=0))
    assert not result.weights_are_standardized


def test_weights_behind_a_transform_are_said_to_be_for_standardised_inputs(capsys):
    write_target()
    settings = [*OWN_ROWS, "model=regression", "transform=poly"]
    assert "weights for standardised inputs" in printed(capsys, *settings)


def test_weights_behind_a_transform_of_unscaled_inputs_get_no_such_remark(capsys):
    write_target()
    settings = [*OWN_ROWS, "model=regression", "transform=poly", "standardize=false"]
    assert "regression, weights: bias" in printed(capsys, *settings)


def test_the_terminal_says_when_a_model_does_not_beat_the_commonest_class(capsys):
    written(rows("a,label", lambda i: f"{i}.5,{'late' if i % 10 == 5 else 'paid'}"))
    remark = "no better than always answering the commonest class, 'paid', which has E_out 10.00%"
    assert remark in printed(capsys, *OWN_ROWS, "model=regression")


def test_the_terminal_is_silent_on_the_commonest_class_when_a_model_beats_it(capsys):
    written(rows("a,label", lambda i: f"{i}.5,{'late' if i < 15 else 'paid'}"))
    assert "commonest" not in printed(capsys, *OWN_ROWS, "model=regression")


def test_select_says_that_it_chose_null(project, capsys):
    write_target()
    entry = "tree:\n  _target_: sklearn.tree.DecisionTreeRegressor\n  max_depth: [1, null]\n"
    project.write("conf/model/tree.yaml", entry)
    output = printed(capsys, *OWN_ROWS, "model=tree", "folds=5", "select=[model.tree.max_depth]")
    assert "chose model.tree.max_depth=null" in output
    (table,) = project.root.glob("outputs/runs/*/selection.csv")
    assert [row[0] for row in csv.reader(table.read_text().splitlines())][1:] == ["1", "null"]


@pytest.fixture
def details(monkeypatch):
    """The line below the title of each picture of a run, by the picture's name."""
    found = {}
    drawings = run_plots.drawings

    def spy(*arguments):
        made = drawings(*arguments)
        for name, drawing in made.items():
            found[name] = [argument for argument in drawing.args if isinstance(argument, str)][-1]
        return made

    monkeypatch.setattr(run_plots, "drawings", spy)
    return found


def test_the_fit_gives_the_seed_and_the_errors_of_the_model_that_it_shows(details):
    write_target()
    settings = ["data.train=train.csv", "train_size=6", "seed=2", "repeats=4", "model=regression"]
    (result,) = run(*settings, until="evaluate")
    answers = np.load(result.folder / "answers.npz")
    e_out = ((answers["answer"] - answers["label"]) ** 2).mean()
    assert details["fit"].startswith("Seed 2.") and f"E_out {e_out:.4g}" in details["fit"]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ("pair=4v9 model=logistic plots.replay=2", "boundary calibration replay/00000000"),
        ("task=ovr model=regression", "boundary confusion misclassified"),
    ],
)
def test_each_picture_of_one_seeds_model_names_the_seed(details, settings, names):
    common = ["data=digits", "train_size=50", "seed=2", "repeats=2", "iterations=3"]
    run(*common, *settings.split(), until="evaluate")
    assert all(details[name].startswith("Seed 2.") for name in names.split())
