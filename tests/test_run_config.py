"""`--config-path RUN_FOLDER --config-name config` repeats that run."""

import shutil

import pytest
from omegaconf import OmegaConf

from pipeline import run
from pipeline.commands.main import dispatch
from tests.project import REPO

DIGITS = ["data=digits", "pair=4v9", "iterations=20"]
CREDIT = ["data=table", f"data.train={REPO}/examples/synthetic_credit_line.csv"]
AS_RELEASED = """
data: {name: digits}
features: {name: textbook}
deskew: false
augment: 0
validation: 0.0
transform: {name: none}
standardize: false
task: pairs
repeats: 1
folds: 0
pair: 4v9
"""
"""What release 0.2.0 wrote, but for the model, the seed and the budget."""


def repeat(project, folder, *overrides):
    """Return the names of the run folders that the config.yaml in `folder` gives."""
    kept = project.root / "kept"
    kept.mkdir()
    shutil.copy(folder / "config.yaml", kept)
    shutil.rmtree(project.root / "outputs")
    flags = ["--config-path", str(kept), "--config-name", "config"]
    dispatch(["evaluate", *flags, "plots.gallery=false", *overrides])
    return [made.name for made in project.root.glob("outputs/runs/*")]


@pytest.mark.parametrize(
    "overrides",
    [
        [*DIGITS, "model=svm", "model.svm.kernel=linear", "task=ovr", "train_size=40"],
        [*DIGITS, "model=centroid", "+metrics.hinge=sklearn.metrics.hinge_loss"],
        [*DIGITS, "model=layers", "+model.layers.hidden_layer_sizes=[[3,2]]"],
        [*CREDIT, "model=regression"],
        ["data=noisy", "data.test_size=50", "model=pocket", "epochs=1", "seed=3", "repeats=2"],
        [
            *DIGITS,
            "model=[pocket,regression]",
            "model.regression.ridge=[1,10]",
            "features=[raw,textbook]",
            "validation=0.3",
            "select=[model,features]",
        ],
    ],
    ids=["unused options", "own code", "a list option", "a real target", "drawn data", "select"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_runs_config_gives_the_same_fingerprint(centroids, overrides):
    centroids.write(
        "conf/model/layers.yaml", "layers: {_target_: sklearn.neural_network.MLPClassifier}"
    )
    (first,) = run(*overrides, "plots.gallery=false", until="evaluate")
    assert repeat(centroids, first.folder) == [first.folder.name]


def test_the_command_line_beats_a_runs_config(project):
    common = [*DIGITS, "plots.gallery=false"]
    (first,) = run(*common, "model=regression", until="evaluate")
    (other,) = run(*common, "model=logistic", "standardize=true", until="evaluate")
    repeated = repeat(project, first.folder, "model=logistic", "standardize=true", "iterations=20")
    assert repeated == [other.folder.name]


@pytest.mark.parametrize(
    ("overrides", "rest"),
    [
        (["model=svm", "model.svm.kernel=linear"], "model: {svm: {C: 10.0, kernel: linear}}"),
        (["model=centroid"], "model: {centroid: {}}\nseed: 0\niterations: 20"),
    ],
    ids=["unused options", "own code"],
)
def test_a_released_runs_config_repeats_it(centroids, overrides, rest):
    (first,) = run(*DIGITS, *overrides, "plots.gallery=false", until="evaluate")
    centroids.write("released/config.yaml", AS_RELEASED + rest)
    assert repeat(centroids, centroids.root / "released") == [first.folder.name]


def test_text_that_looks_like_a_number_is_read_back_as_text(project):
    rows = [f"{k % 7},{k % 3},{'ab'[k % 2]}" for k in range(40)]
    project.write("table.csv", "\n".join(["x,z,1e5", *rows]))
    (result,) = run("data.train=table.csv", "data.label='1e5'", "model=pocket", until="evaluate")
    assert OmegaConf.load(result.folder / "config.yaml").data.label == "1e5"
