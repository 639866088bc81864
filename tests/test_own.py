"""A user's own components, in a folder of their own."""

import json
import sys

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
    "  n_neighbors: 2\n"
    "",
    "conf/model/near.yaml": "near:\n  _target_: sklearn.neighbors.KNeighborsRegressor\n",
    "conf/model/forest.yaml": "forest:\n  _target_: sklearn.ensemble.RandomForestClassifier\n"
    "  n_estimators: 4\n",
    "conf/model/net.yaml": "net:\n  _target_: sklearn.neural_network.MLPClassifier\n"
    "  hidden_layer_sizes: [8, 4]\n  max_iter: 20\n",
    "conf/experiment/mine.yaml": "# @package _global_\ndefaults:\n  - override /model: relax\n"
    "  - override /features: rows\n  - override /transform: squares\n",
}


@pytest.fixture
def study(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project


@pytest.mark.full
def test_own_parts_work_through_a_preset_predict_and_a_logged_model(study, tmp_path_factory):
    assert "relax" in (usage := study.pocketline("--help")) and "mine" in usage
    (result,) = run(*SMALL, "experiment=mine", "+metrics.f1=ours.f1", "tracking.log_model=true")
    test = pair_rows("test")
    answers = Model.load(result.folder / "model.npz").predict(test.X)
    assert (answers != test.y.astype(str)).mean() == result.metrics["E_out"]
    assert result.metrics["f1_out"] == pytest.approx(f1_score(test.y == 4, answers == "4"))
    assert result.metrics["updates"] == 30 and result.params["rate"] == "1.5"
    (logged,) = study.runs()
    assert logged.data.tags["uncommitted"].split()[0] == "ours.py"

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    np.save(elsewhere / "X.npy", test.X)
    code = (
        "import mlflow, numpy, sys; "
        "print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(numpy.load('X.npy')))"
    )
    env = {"MLFLOW_TRACKING_URI": study.store.address.uri}
    served = study.sh(
        sys.executable, "-c", code, logged.data.tags["logged_model"], env=env, cwd=elsewhere
    )
    assert served.splitlines()[-1].split() == answers.tolist()
    (listed,) = study.store.client.search_logged_models([logged.info.experiment_id])
    assert (listed.source_run_id, str(listed.status)) == (logged.info.run_id, "READY")


@pytest.mark.full
def test_a_rules_compiled_form_is_cached_and_never_stale(study):
    command = [
        "evaluate",
        *SMALL,
        "model=relax",
        "features=raw",
        "task=ovr",
        "readout=average",
        "--force",
    ]

    def compiles():
        return "data saved" in study.pocketline(*command, env={"NUMBA_DEBUG_CACHE": "1"})

    compiles()
    assert not compiles()
    study.edit("ours.py", "rate * (1 - s)", "rate * (2 - s)")
    study.pocketline(*command)
    first, second = (np.load(file)["w"] for file in study.root.glob("outputs/runs/*/model.npz"))
    assert not np.allclose(first, second)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("task", ["pairs", "ovo"])
def test_scikit_learns_estimators_answer_as_they_do_alone(study, task):
    results = run(
        *SMALL, "features=raw", f"task={task}", "model=[knn,forest,net]", "seed=5", until="evaluate"
    )
    data = digits.load(None)
    train, test = (
        (pair_rows("train"), pair_rows("test")) if task == "pairs" else (data.train, data.test)
    )
    alone = {
        "knn": KNeighborsClassifier(2),
        "forest": RandomForestClassifier(4, random_state=5),
        "net": MLPClassifier([8, 4], max_iter=20, random_state=5),
    }
    for result in results:
        theirs = alone[result.params["model"]].fit(train.X / 8 - 1, train.y).predict(test.X / 8 - 1)
        assert (Model.load(result.folder / "model.npz").predict(test.X) == theirs.astype(str)).all()
        assert result.metrics["E_out"] == (theirs != test.y).mean()


def test_a_transformer_is_fitted_on_the_training_rows_and_a_function_must_not_be(study):
    (result,) = run(*SMALL, "features=raw", "transform=pca", "model=regression", until="evaluate")
    X = pair_rows("test").X / 8 - 1
    ours = Model.load(result.folder / "model.npz").preparation(X)[:, 1:]
    assert np.allclose(ours, PCA(5).fit(pair_rows("train").X / 8 - 1).transform(X))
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


def test_loading_a_model_runs_no_code_that_conf_does_not_declare(study):
    import skops.io

    (result,) = run(*SMALL, "features=rows", "model=knn", until="evaluate")
    study.write("trap.py", "open('sprung', 'w')\ndef rows(images, **options): ...\n")
    arrays = folders.read_arrays(result.folder / "model.npz")
    about = json.loads(arrays["about"].item())

    def load(about, **other):
        header = np.array(json.dumps(about).encode())
        folders.write(study.root / "sent", {"model.npz": arrays | {"about": header} | other})
        return Model.load(study.root / "sent/model.npz")

    for features in (
        {"name": "trap", "_target_": "trap.rows"},
        {"name": "rows", "_target_": "ours.rows", "power": {"_target_": "trap.rows"}},
    ):
        with pytest.raises(PocketlineError, match="does not declare"):
            load(about | {"features": features})
    with pytest.raises(PocketlineError, match="does not declare"):
        load(about, skops=np.frombuffer(skops.io.dumps(Perceptron()), np.uint8))
    assert not (study.root / "sprung").exists()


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


def test_init_overwrites_nothing_and_its_study_runs(project, capsys):
    project.write(".gitignore", "mine\n")
    dispatch(["init"])
    assert (
        project.root / ".gitignore"
    ).read_text() == "mine\n" and ".gitignore" in capsys.readouterr().out
    assert [r.name for r in run(*SMALL, until="evaluate")] == ["4v9 pocket", "4v9 relax"]


def test_no_learner_can_spoil_anothers_rows_and_an_estimator_gets_the_datas_labels(project):
    project.write(
        "rough.py",
        "from pipeline.learners.history import Steps\ndevice = 'cpu'\ndef check(w): ...\n"
        "def learn(problem):\n    problem.points.y[:] = 1\n    return Steps.solved([1, 0, 0])\n",
    )
    project.write("conf/model/rough.yaml", "rough:\n  _target_: rough.learn\n")
    project.write(
        "conf/model/ridge.yaml",
        "ridge:\n  _target_: sklearn.linear_model.RidgeClassifier\n  copy_X: false\n"
        "  class_weight: {4: 1, 9: 50}\n",
    )
    (alone,) = run(*SMALL, "model=pocket", until="evaluate")
    _, ridge, among = run(*SMALL, "model=[rough,ridge,pocket]", "force=true", until="evaluate")
    assert among.metrics == alone.metrics and ridge.metrics["recall_out"] == 0


def test_estimators_inside_an_estimator_can_compete_and_a_spline_loads(project):
    project.write(
        "conf/transform/s.yaml", "name: spline\n_target_: sklearn.preprocessing.SplineTransformer\n"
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
    settings = ["pair=0v7", "model=piped", "transform=s", "folds=2", "select=[model.bag.estimator]"]
    piped, bag = run(*SMALL, *settings, until="evaluate")
    assert "GaussianNB" in bag.tags["selected"] and "transform=s " in piped.tags["command"]
    assert len(Model.load(piped.folder / "model.npz").predict(pair_rows("test").X)) == 90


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


def test_debug_shows_the_traceback(centroids):
    centroids.edit("mine.py", "7.0", "1 / 0")
    command = ["pocketline", "evaluate", *SMALL, "model=constant"]
    assert "ZeroDivisionError: division by zero (at mine.py:" in centroids.sh(*command, fails=True)
    assert "Traceback" in centroids.start(*command, env={"POCKETLINE_DEBUG": "1"}).communicate()[0]
