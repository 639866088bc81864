"""What a model's file may hold, and that it is applied as it was when it was trained."""

import io
import json
import zipfile
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn import calibration, ensemble, impute, model_selection, neighbors, preprocessing
from sklearn.base import BaseEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from pipeline import Model, PocketlineError, run
from pipeline.commands.main import dispatch
from pipeline.scikit import archives
from pipeline.scikit.fitting import fit_seeded
from pipeline.scikit.trust import trusted_names
from pipeline.storage.arrays import read_arrays

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = (X[:, 0] + RNG.normal(size=120) > 0).astype(int)
TABLE = ["data.train=train.csv", "data.test=train.csv", "standardize=false"]
LOGISTIC = "sklearn.linear_model.LogisticRegression"
NEAREST_MEAN = """
import numpy as np

def fit(classes):
    return {"w": np.array([classes.X[classes.labels == k].mean(axis=0) for k in (0, 1)])}

def restore(arrays):
    def signals(X):
        distances = np.abs(X[:, None] - arrays["w"]).sum(axis=2)
        return distances[:, 1:] - distances[:, :1]
    return signals
"""


def write_table():
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": Y}).to_csv("train.csv", index=False)


@pytest.fixture
def study(project):
    write_table()
    return project


def trained(study, entry, *settings):
    study.write("conf/model/mine.yaml", json.dumps({"mine": entry}))
    (result,) = run(*TABLE, "model=mine", "plots.gallery=false", *settings, until="evaluate")
    return result


def edited(result, change):
    """Return a copy of the run's model file, after `change(about, arrays)`."""
    arrays = read_arrays(result.folder / "model.npz")
    about = json.loads(arrays["about"].item())
    change(about, arrays)
    arrays["about"] = np.array(json.dumps(about).encode())
    np.savez("edited.npz", **arrays)
    return Path("edited.npz")


def with_schema_text(archive, old, new):
    """Return a skops archive with a replacement made in its schema."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(bytes(archive))) as source, zipfile.ZipFile(copy, "w") as out:
        for name in source.namelist():
            content = source.read(name)
            if name == "schema.json":
                assert old.encode() in content
                content = content.replace(old.encode(), new.encode())
            out.writestr(name, content)
    return np.frombuffer(copy.getvalue(), np.uint8)


class Opener:
    """skops stores it as a call of its class with a path and a mode."""

    def __init__(self, path, mode):
        self.arguments = (path, mode)

    def __reduce__(self):
        return type(self), self.arguments


def test_a_model_that_names_a_class_which_writes_files_is_refused(study):
    import scipy.io

    scratch = study.root / "scratch.txt"
    scratch.write_text("notes")
    archive = skops.io.dumps(Opener(str(scratch), "w"))
    archive = with_schema_text(archive, '"Opener"', '"netcdf_file"')
    archive = with_schema_text(archive, __name__, scipy.io.netcdf_file.__module__)
    result = trained(study, {"_target_": LOGISTIC})
    file = edited(result, lambda about, arrays: arrays.update(skops=archive))
    with pytest.raises(PocketlineError, match=r"netcdf_file, which .* does not declare"):
        Model.load(file)
    assert scratch.read_text() == "notes"


def test_an_estimator_of_another_type_than_the_declared_one_is_refused():
    stored = archives.dump(GaussianNB().fit(X, Y))
    with pytest.raises(PocketlineError, match=r"holds a .*GaussianNB, and conf/ declares"):
        archives.load(stored, LogisticRegression())


ORDINARY = [
    make_pipeline(impute.SimpleImputer(), GaussianNB()),
    make_pipeline(preprocessing.KBinsDiscretizer(3, encode="onehot-dense"), GaussianNB()),
    make_pipeline(preprocessing.SplineTransformer(), GaussianNB()),
    make_pipeline(preprocessing.FunctionTransformer(np.sort), GaussianNB()),
    ensemble.RandomForestClassifier(2),
    ensemble.GradientBoostingClassifier(n_estimators=2),
    ensemble.HistGradientBoostingClassifier(max_iter=2),
    ensemble.VotingClassifier([("bayes", GaussianNB())]),
    neighbors.KNeighborsClassifier(),
    neighbors.KNeighborsClassifier(algorithm="ball_tree", metric="manhattan"),
    MLPClassifier(3, max_iter=2),
    GaussianProcessClassifier(),
    calibration.CalibratedClassifierCV(GaussianNB(), cv=2),
    model_selection.GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2, scoring="f1"),
    model_selection.TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=5),
]


@pytest.mark.parametrize("template", ORDINARY, ids=lambda template: type(template).__name__)
def test_an_ordinary_estimator_loads_and_answers_as_before(template):
    estimator = fit_seeded(template, X, Y, 0)
    loaded = archives.load(archives.dump(estimator), template)
    assert (loaded.predict(X) == estimator.predict(X)).all()


class Helper:
    pass


class WithHelper(BaseEstimator):
    def fit(self, X, y):
        self.helper_ = Helper()
        return self


class WithTrustedHelper(WithHelper):
    trusted_types = (f"{__name__}.Helper",)


def test_another_librarys_parts_are_trusted_only_beside_its_own_estimator():
    theirs = type("XGBClassifier", (BaseEstimator,), {"__module__": "xgboost.sklearn"})
    mine = type("Mine", (theirs,), {"__module__": __name__})
    assert "xgboost.core.Booster" in trusted_names(make_pipeline(mine()))
    assert "xgboost.core.Booster" not in trusted_names(GaussianNB())


def test_the_remedy_for_an_undeclared_type_opens_the_same_model():
    stored = archives.dump(WithHelper().fit(X, Y))
    with pytest.raises(PocketlineError, match=r"trusted_types = \['.*\.Helper'\]"):
        archives.load(stored, WithHelper())
    assert isinstance(archives.load(stored, WithTrustedHelper()).helper_, Helper)


@pytest.mark.parametrize(
    ("template", "indices", "wrong"),
    [
        (DecisionTreeClassifier(), lambda model: model.tree_.children_left, 10**6),
        (DecisionTreeClassifier(), lambda model: model.tree_.children_right, 0),
        (ensemble.RandomForestClassifier(2), lambda model: model[1].tree_.feature, 2),
        (
            ensemble.HistGradientBoostingClassifier(max_iter=1),
            lambda model: model._predictors[0][0].nodes["left"],
            10**6,
        ),
        (neighbors.KNeighborsClassifier(), lambda model: model._tree.get_arrays()[1], 10**6),
    ],
    ids=["child", "loop", "feature", "boosted child", "row"],
)
def test_a_tree_with_an_index_out_of_range_is_refused(template, indices, wrong):
    estimator = fit_seeded(template, X, Y, 0)
    indices(estimator)[0] = wrong
    with pytest.raises(PocketlineError, match="a tree in it points outside"):
        archives.load(archives.dump(estimator), template)


def as_from_old_scikit_learn(about, arrays):
    arrays["skops"] = with_schema_text(arrays["skops"], sklearn.__version__, "1.0.2")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_another_version_of_scikit_learn_loads_if_it_works(study):
    result = trained(study, {"_target_": LOGISTIC})
    assert len(Model.load(edited(result, as_from_old_scikit_learn)).predict(X)) == len(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_another_version_of_scikit_learn_is_named_when_the_model_fails_under_this_one(study):
    def with_an_old_attribute(about, arrays):
        as_from_old_scikit_learn(about, arrays)
        arrays["skops"] = with_schema_text(arrays["skops"], '"coef_"', '"weights_"')

    result = trained(study, {"_target_": LOGISTIC})
    with pytest.raises(PocketlineError, match=r"Install scikit-learn==1\.0\.2, or train"):
        Model.load(edited(result, with_an_old_attribute))


def as_format_2(about, arrays):
    about["format"] = 2
    about.pop("kind", None)
    arrays.pop("probe/signals", None)


@pytest.mark.parametrize("change", [lambda about, arrays: None, as_format_2], ids=["now", "2"])
def test_an_array_called_w_does_not_make_a_model_linear(study, change):
    study.write("nearest.py", NEAREST_MEAN)
    result = trained(study, {"_target_": "nearest.fit"})
    file = edited(result, change)
    assert (Model.load(file).predict(X) != Y.astype(str)).mean() == result.metrics["E_out"]
    Path("conf/model/mine.yaml").unlink()
    with pytest.raises(PocketlineError, match="does not declare"):
        Model.load(file)


@pytest.mark.parametrize("change", [lambda about, arrays: None, as_format_2], ids=["now", "2"])
def test_a_linear_model_opens_without_its_learner(centroids, study, change):
    (result,) = run(*TABLE, "model=centroid", "plots.gallery=false", until="evaluate")
    Path("conf/model/centroid.yaml").unlink()
    answers = Model.load(edited(result, change)).predict(X)
    assert (answers != Y.astype(str)).mean() == result.metrics["E_out"]


@pytest.fixture(
    scope="module",
    params=product([LogisticRegression, GaussianNB], ["1v0", "0v1"]),
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def thresholded(request, shared_project):
    """A classifier that says 1 only above a probability of 0.8: as a run, and fitted directly."""
    inner, pair = request.param
    entry = {
        "_target_": "sklearn.model_selection.FixedThresholdClassifier",
        "estimator": {"_target_": f"{inner.__module__}.{inner.__name__}"},
        "threshold": 0.8,
    }
    metric = "+metrics.auc=sklearn.metrics.roc_auc_score"
    with shared_project() as project:
        write_table()
        result = trained(project, entry, f"pair={pair}", metric)
        model = Model.load(result.folder / "model.npz")
    theirs = model_selection.FixedThresholdClassifier(inner(), threshold=0.8).fit(X, Y)
    return SimpleNamespace(metrics=result.metrics, model=model, theirs=theirs)


def test_a_threshold_leaves_the_auc_alone(thresholded):
    auc = roc_auc_score(Y, thresholded.theirs.predict_proba(X)[:, 1])
    assert thresholded.metrics["roc_auc_out"] == pytest.approx(auc)
    assert thresholded.metrics["auc_out"] == pytest.approx(auc)


def test_a_threshold_moves_the_predictions(thresholded):
    expected = thresholded.theirs.predict(X)
    assert thresholded.metrics["E_out"] == (expected != Y).mean()
    assert (thresholded.model.predict(X) == expected.astype(str)).all()


@pytest.fixture(scope="module")
def towns(shared_project):
    """A table with text and missing values, its model, and what `predict` says of its file."""
    frame = pd.DataFrame({"size": X[:, 0], "town": np.where(X[:, 1] > 0, "Lyon", "Oslo")})
    frame["label"] = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no")
    frame.loc[::7, "size"] = np.nan
    frame.loc[::9, "town"] = None
    with shared_project():
        frame.to_csv("train.csv", index=False)
        (result,) = run("data.train=train.csv", "model=regression", until="evaluate")
        with redirect_stdout(io.StringIO()) as output:
            dispatch(["predict", str(result.folder), "train.csv", "--format", "json"])
        model = Model.load(result.folder / "model.npz")
    predictions = [row["prediction"] for row in json.loads(output.getvalue())]
    return SimpleNamespace(frame=frame, model=model, predictions=predictions)


def test_a_data_frame_is_answered_as_its_file_is(towns):
    frame = towns.frame
    for form in (frame, frame[["town", "size"]], frame.convert_dtypes(), frame.set_index("town")):
        assert towns.model.predict(form).tolist() == towns.predictions


def test_a_data_frame_with_an_unseen_category_gets_a_warning(towns):
    with pytest.warns(UserWarning, match="unseen in training, such as 'Nice'"):
        towns.model.predict(towns.frame.assign(town="Nice"))


def test_a_data_frame_that_lacks_a_column_is_refused(towns):
    with pytest.raises(PocketlineError, match="The DataFrame has no column 'size'"):
        towns.model.predict(towns.frame.drop(columns="size"))
