"""A user's own components, in a folder of their own."""

import json
import sys
from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier

from pipeline import Model, Perceptron, PocketlineError, run
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from pipeline.storage import folders
from pipeline.storage.arrays import read_arrays
from tests.parts import pair_rows
from tests.project import SMALL

FILES = {
    "ours.py": """
import numpy as np
import pipeline

@pipeline.rule
def relax(s: float, xx: float, t: int, *, rate: float) -> float:
    return rate * (1 - s) / xx if s < 1 else 0.0

def rows(images, *, power: int):
    return images.mean(axis=2) ** power

def with_squares(X):
    return np.column_stack([X, X**2])

def centred(X):
    return X - X.mean(axis=0)

def saved(*, file):
    table = np.loadtxt(file)
    return table[::2, :-1], table[::2, -1], table[1::2, :-1], table[1::2, -1]

def f1(y, signal):
    hits = ((signal > 0) & (y > 0)).sum()
    return 2 * hits / ((signal > 0).sum() + (y > 0).sum())
""",
    "conf/model/relax.yaml": "relax:\n  _target_: ours.relax\n  rate: 1.5\n",
    "conf/features/rows.yaml": "name: rows\n_target_: ours.rows\npower: 1\n",
    "conf/transform/squares.yaml": "name: squares\n_target_: ours.with_squares\n",
    "conf/transform/centred.yaml": "name: centred\n_target_: ours.centred\n",
    "conf/transform/pca.yaml": "name: pca\n_target_: sklearn.decomposition.PCA\nn_components: 5\n",
    "conf/data/saved.yaml": "name: saved\n_target_: ours.saved\nfile: rows.txt\n",
    "conf/model/knn.yaml": "knn:\n  _target_: sklearn.neighbors.KNeighborsClassifier\n"
    "  n_neighbors: 2\n",
    "conf/model/near.yaml": "near:\n  _target_: sklearn.neighbors.KNeighborsRegressor\n",
    "conf/model/forest.yaml": "forest:\n  _target_: sklearn.ensemble.RandomForestClassifier\n"
    "  n_estimators: 4\n",
    "conf/model/net.yaml": "net:\n  _target_: sklearn.neural_network.MLPClassifier\n"
    "  hidden_layer_sizes: [8, 4]\n  max_iter: 20\n",
    "conf/experiment/mine.yaml": "# @package _global_\ndefaults:\n  - override /model: relax\n"
    "  - override /features: rows\n  - override /transform: squares\n",
}


def write_study(project):
    for name, text in FILES.items():
        project.write(name, text)


@pytest.fixture
def study(project):
    write_study(project)
    return project


@pytest.fixture(scope="module")
def own_run(shared_project):
    """A logged run of the user's preset, rule, features, transform and metric."""
    settings = ["experiment=mine", "+metrics.f1=ours.f1", "tracking.log_model=true"]
    test = pair_rows("test")
    with shared_project() as project:
        write_study(project)
        (result,) = run(*SMALL, *settings)
        predictions = Model.load(result.folder / "model.npz").predict(test.X)
    (logged,) = project.runs()
    return SimpleNamespace(
        project=project, result=result, logged=logged, test=test, predictions=predictions
    )


@pytest.mark.full
def test_help_lists_ones_own_models_and_presets(study):
    usage = study.pocketline("--help")
    assert "relax" in usage
    assert "mine" in usage


@pytest.mark.full
def test_a_model_of_own_parts_has_the_error_that_was_logged(own_run):
    is_wrong = own_run.predictions != own_run.test.y.astype(str)
    assert is_wrong.mean() == own_run.result.metrics["E_out"]


@pytest.mark.full
def test_ones_own_metric_is_logged(own_run):
    expected = f1_score(own_run.test.y == 4, own_run.predictions == "4")
    assert own_run.result.metrics["f1_out"] == pytest.approx(expected)


@pytest.mark.full
def test_ones_own_rule_logs_its_updates_and_options(own_run):
    assert own_run.result.metrics["updates"] == 30
    assert own_run.result.params["rate"] == "1.5"


@pytest.mark.full
def test_ones_own_file_is_named_as_uncommitted(own_run):
    assert own_run.logged.data.tags["uncommitted"].split()[0] == "ours.py"


@pytest.mark.full
def test_a_logged_model_of_own_parts_works_in_another_folder(own_run, tmp_path):
    np.save(tmp_path / "X.npy", own_run.test.X)
    code = (
        "import mlflow, numpy, sys; "
        "print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(numpy.load('X.npy')))"
    )
    env = {"MLFLOW_TRACKING_URI": own_run.project.store.address.uri}
    model_uri = own_run.logged.data.tags["logged_model"]
    output = own_run.project.sh(sys.executable, "-c", code, model_uri, env=env, cwd=tmp_path)
    assert output.splitlines()[-1].split() == own_run.predictions.tolist()


@pytest.mark.full
def test_a_logged_model_is_listed_with_its_run(own_run):
    info = own_run.logged.info
    (listed,) = own_run.project.store.client.search_logged_models([info.experiment_id])
    assert listed.source_run_id == info.run_id
    assert str(listed.status) == "READY"


RELAX = [
    "evaluate",
    *SMALL,
    "model=relax",
    "features=raw",
    "task=ovr",
    "readout=average",
    "--force",
]


@pytest.fixture(scope="module")
def compiled_study(shared_project):
    """A study whose rule has been compiled, by a process that has ended."""
    with shared_project() as project:
        write_study(project)
        project.pocketline(*RELAX)
    return project


@pytest.mark.full
def test_a_rules_compiled_form_is_cached(compiled_study):
    assert "data saved" not in compiled_study.pocketline(*RELAX, env={"NUMBA_DEBUG_CACHE": "1"})


@pytest.mark.full
def test_a_rules_compiled_form_is_never_stale(compiled_study):
    compiled_study.edit("ours.py", "rate * (1 - s)", "rate * (2 - s)")
    compiled_study.pocketline(*RELAX)
    files = compiled_study.root.glob("outputs/runs/*/model.npz")
    first, second = (np.load(file)["w"] for file in files)
    assert not np.allclose(first, second)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("task", ["pairs", "ovo"])
def test_scikit_learns_estimators_answer_as_they_do_alone(study, task):
    results = run(
        *SMALL, "features=raw", f"task={task}", "model=[knn,forest,net]", "seed=5", until="evaluate"
    )
    data = digits.load(None)
    train = pair_rows("train") if task == "pairs" else data.train
    test = pair_rows("test") if task == "pairs" else data.test
    alone = {
        "knn": KNeighborsClassifier(2),
        "forest": RandomForestClassifier(4, random_state=5),
        "net": MLPClassifier([8, 4], max_iter=20, random_state=5),
    }
    for result in results:
        theirs = alone[result.params["model"]].fit(train.X / 8 - 1, train.y).predict(test.X / 8 - 1)
        assert (Model.load(result.folder / "model.npz").predict(test.X) == theirs.astype(str)).all()
        assert result.metrics["E_out"] == (theirs != test.y).mean()


def test_a_transformer_is_fitted_on_the_training_rows(study):
    (result,) = run(*SMALL, "features=raw", "transform=pca", "model=regression", until="evaluate")
    X = pair_rows("test").X / 8 - 1
    ours = Model.load(result.folder / "model.npz").preparation(X)[:, 1:]
    assert np.allclose(ours, PCA(5).fit(pair_rows("train").X / 8 - 1).transform(X))


def test_a_transform_function_that_mixes_rows_is_refused(study):
    with pytest.raises(PocketlineError, match="Treat each row by itself"):
        run(*SMALL, "transform=centred", until="evaluate")


def test_own_data_is_known_by_its_rows_whatever_the_function_reads(study):
    table = np.random.default_rng(0).normal(size=(60, 3))
    np.savetxt("rows.txt", table)
    (result,) = run("data=saved", "model=near", until="evaluate")
    theirs = KNeighborsRegressor().fit(table[::2, :2], table[::2, 2]).predict(table[1::2, :2])
    assert result.metrics["E_out"] == pytest.approx(((theirs - table[1::2, 2]) ** 2).mean())
    table[:, 2] = np.sign(table[:, 0])
    np.savetxt("rows.txt", table)
    (result,) = run("data=saved", "model=pocket", until="evaluate")
    assert result.name == "1 v -1 pocket"


@pytest.fixture(scope="module")
def stored_knn(shared_project):
    """The arrays of a stored model, and its study, in which trap.py leaves a mark if imported."""
    with shared_project() as project:
        write_study(project)
        (result,) = run(*SMALL, "features=rows", "model=knn", until="evaluate")
    project.write("trap.py", "open('sprung', 'w')\ndef rows(images, **options): ...\n")
    return SimpleNamespace(project=project, arrays=read_arrays(result.folder / "model.npz"))


def assert_refused(stored, **changed_arrays):
    """Assert that the model is refused with these arrays in it, and that it imports nothing."""
    root = stored.project.root
    folders.write(root / "sent", {"model.npz": stored.arrays | changed_arrays})
    with chdir(root), pytest.raises(PocketlineError, match="does not declare"):
        Model.load(root / "sent/model.npz")
    assert not (root / "sprung").exists()


@pytest.mark.parametrize(
    "features",
    [
        {"name": "trap", "_target_": "trap.rows"},
        {"name": "rows", "_target_": "ours.rows", "power": {"_target_": "trap.rows"}},
    ],
    ids=["as its features", "among their options"],
)
def test_loading_a_model_runs_no_code_that_conf_does_not_declare(stored_knn, features):
    about = json.loads(stored_knn.arrays["about"].item()) | {"features": features}
    assert_refused(stored_knn, about=np.array(json.dumps(about).encode()))


def test_loading_a_model_makes_no_estimator_that_conf_does_not_declare(stored_knn):
    import skops.io

    assert_refused(stored_knn, skops=np.frombuffer(skops.io.dumps(Perceptron()), np.uint8))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("conf/model/relax.yaml", "ours.relax", "ours.relx", "Did you mean 'relax'"),
        ("conf/model/relax.yaml", "ours.relax", "theirs.relax", "Cannot import theirs.relax"),
        ("conf/model/relax.yaml", "  _target_: ours.relax\n", "", "Add `_target_"),
        ("conf/model/relax.yaml", "rate", "rat", "Did you mean 'rate'"),
        ("conf/model/relax.yaml", "1.5", "fast", "model.relax.rate=fast is not valid"),
        ("ours.py", "@pipeline.rule\n", "", "Put @pipeline.rule above it"),
        ("ours.py", "def f1(y, signal):", "def f1(y, signal)", r"ours.py, line \d+"),
        ("ours.py", "import pipeline", "import pipeline, absent", "No module named 'absent'"),
    ],
)
def test_a_slip_in_ones_own_files_is_named(study, file, old, new, message):
    study.edit(file, old, new)
    with pytest.raises(PocketlineError, match=message):
        run(*SMALL, "model=relax", until="evaluate")


def test_init_overwrites_nothing_and_says_so(project, capsys):
    project.write(".gitignore", "mine\n")
    dispatch(["init"])
    assert (project.root / ".gitignore").read_text() == "mine\n"
    assert ".gitignore" in capsys.readouterr().out


def test_the_study_that_init_writes_runs(project):
    dispatch(["init"])
    results = run(*SMALL, until="evaluate")
    assert [result.name for result in results] == ["4v9 pocket", "4v9 relax"]


@pytest.fixture(scope="module")
def rough_company(shared_project):
    """The pocket alone, and again after two learners that write into the rows they are given."""
    with shared_project() as project:
        project.write(
            "rough.py",
            "from pipeline.learners.history import Steps\ndevice = 'cpu'\ndef check(w): ...\n"
            "def learn(problem):\n    problem.points.y[:] = 1\n"
            "    return Steps.solved([1, 0, 0])\n",
        )
        project.write("conf/model/rough.yaml", "rough:\n  _target_: rough.learn\n")
        project.write(
            "conf/model/ridge.yaml",
            "ridge:\n  _target_: sklearn.linear_model.RidgeClassifier\n  copy_X: false\n"
            "  class_weight: {4: 1, 9: 50}\n",
        )
        (alone,) = run(*SMALL, "model=pocket", until="evaluate")
        _, ridge, among = run(*SMALL, "model=[rough,ridge,pocket]", "force=true", until="evaluate")
    return SimpleNamespace(pocket_alone=alone, pocket_among=among, ridge=ridge)


def test_no_learner_can_spoil_anothers_rows(rough_company):
    assert rough_company.pocket_among.metrics == rough_company.pocket_alone.metrics


def test_an_estimator_gets_the_datas_own_labels(rough_company):
    """Its `class_weight` names them, and makes it call everything a 9."""
    assert rough_company.ridge.metrics["recall_out"] == 0


@pytest.fixture(scope="module")
def nested_estimators(shared_project):
    """A Pipeline, and a search for a bagged estimator, both after a spline transformer."""
    settings = ["pair=0v7", "model=piped", "transform=s", "folds=2", "select=[model.bag.estimator]"]
    with shared_project() as project:
        project.write(
            "conf/transform/s.yaml",
            "name: spline\n_target_: sklearn.preprocessing.SplineTransformer\n",
        )
        project.write(
            "conf/model/piped.yaml",
            "piped:\n  _target_: sklearn.pipeline.Pipeline\n  steps:\n"
            "    - [scale, {_target_: sklearn.preprocessing.StandardScaler}]\n"
            "    - [fit, {_target_: sklearn.naive_bayes.GaussianNB}]\n"
            "bag:\n  _target_: sklearn.ensemble.BaggingClassifier\n  estimator:\n"
            "    - {_target_: sklearn.dummy.DummyClassifier}\n"
            "    - {_target_: sklearn.naive_bayes.GaussianNB}\n",
        )
        piped, bag = run(*SMALL, *settings, until="evaluate")
    return SimpleNamespace(project=project, piped=piped, bag=bag)


def test_estimators_inside_an_estimator_can_compete(nested_estimators):
    assert "GaussianNB" in nested_estimators.bag.tags["selected"]


def test_the_logged_command_chooses_a_transform_by_its_files_name(nested_estimators):
    assert "transform=s " in nested_estimators.piped.tags["command"]


def test_a_model_with_a_spline_and_a_pipeline_loads(nested_estimators, monkeypatch):
    monkeypatch.chdir(nested_estimators.project.root)
    model = Model.load(nested_estimators.piped.folder / "model.npz")
    assert len(model.predict(pair_rows("test").X)) == 90


def test_a_model_refuses_an_estimator_that_answers_otherwise_now(project):
    project.write("conf/model/sign.yaml", "sign:\n  _target_: sign.Sign\n")
    project.write(
        "sign.py",
        "import numpy\nfrom sklearn.base import BaseEstimator, ClassifierMixin\n"
        "class Sign(ClassifierMixin, BaseEstimator):\n    def fit(self, X, y):\n"
        "        return self\n"
        "    def predict(self, X):\n        return numpy.where(X[:, 0] > 0.3, 4, 9)\n",
    )
    (result,) = run(*SMALL, "model=sign", until="evaluate")
    Model.load(result.folder / "model.npz")
    project.edit("sign.py", "4, 9", "9, 4")
    with pytest.raises(PocketlineError, match="no longer answers"):
        Model.load(result.folder / "model.npz")


@pytest.fixture
def failing_command(centroids):
    centroids.edit("mine.py", "7.0", "1 / 0")
    return ["pocketline", "evaluate", *SMALL, "model=constant"]


def test_a_failure_in_ones_own_code_names_its_file(centroids, failing_command):
    output = centroids.sh(*failing_command, fails=True)
    assert "ZeroDivisionError: division by zero (at mine.py:" in output


def test_debug_shows_the_traceback(centroids, failing_command):
    output, _ = centroids.start(*failing_command, env={"POCKETLINE_DEBUG": "1"}).communicate()
    assert "Traceback" in output
