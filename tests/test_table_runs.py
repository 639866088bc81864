"""Tables from the command to a prediction."""

import json
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from pipeline import PocketlineError, run
from pipeline.commands.main import dispatch
from pipeline.config.quoting import quoted
from tests.tables import CLEAN, rows, written

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def trained(*settings):
    return run(*settings, "plots.gallery=false", until="evaluate")[0]


def answers(capsys, result, *arguments):
    capsys.readouterr()
    dispatch(["predict", str(result.folder), *map(str, arguments), "--format", "json"])
    return [row["prediction"] for row in json.loads(capsys.readouterr().out)]


@pytest.mark.parametrize("standardize", ["true", "false"])
def test_missing_values_are_filled_from_the_training_rows_of_each_fold(standardize, capsys):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(40, 2)), columns=["a", "b"])
    frame["y"] = frame.a - frame.b + rng.normal(size=40)
    frame.loc[::4, "a"] = frame.loc[35, "b"] = np.nan
    frame[:30].to_csv("train.csv", index=False)
    frame[30:].to_csv("test.csv", index=False)
    files = ["data.train=train.csv", "data.test=test.csv"]
    result = trained(*files, "model=regression", "folds=loo", f"standardize={standardize}")

    theirs = make_pipeline(SimpleImputer(), LinearRegression())
    X = frame[["a", "b"]]
    y = frame.y
    held = cross_val_predict(theirs, X[:30], y[:30], cv=LeaveOneOut())
    assert result.metrics["E_cv"] == pytest.approx(((held - y[:30]) ** 2).mean())
    expected = theirs.fit(X[:30], y[:30]).predict(X[30:])
    assert result.metrics["E_out"] == pytest.approx(((expected - y[30:]) ** 2).mean())
    assert answers(capsys, result, "test.csv") == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["my data (2).csv", "größe,[1].csv", "it's ${x}.csv", "copy(2).csv"]
)
def test_a_path_works_as_typed_and_is_enough(name):
    written(CLEAN, name)
    result = trained(f"data.train={name}", "model=regression")
    assert result.params["data.train"] == name
    assert trained(*shlex.split(result.tags["command"])[1:]).folder == result.folder


def test_a_path_that_does_not_exist_is_quoted_as_typed():
    with pytest.raises(PocketlineError, match=r"not here \(1\)\.csv: there is no such file"):
        trained("data.train=not here (1).csv")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("data.ignore=[Größe,0]", "data.ignore=['Größe',0]"),
        ("data.label=price(EUR)", "data.label='price(EUR)'"),
        ("tracking.note=first, with PA", "tracking.note='first, with PA'"),
    ],
)
def test_names_and_notes_need_no_inner_quotes(typed, expected):
    assert quoted(typed) == expected


def test_each_file_of_a_sweep_is_quoted_by_itself():
    written(CLEAN, "é.csv")
    assert quoted("data.train=é.csv,é.csv") == "data.train='é.csv','é.csv'"


@pytest.mark.parametrize(
    "typed", ["seed=range(1,", "seed=[1,", "model=pla,pocket", "data.train=${oc.env:A}/a"]
)
def test_hydras_own_syntax_is_not_quoted(typed):
    assert quoted(typed) == typed


def test_a_constant_with_missing_values_stays_a_constant():
    def table_with(dose):
        return rows("a,dose,y", lambda i: f"{i % 2}.{i},{dose if i % 5 else ''},{i % 2}")

    written(table_with(dose=0.1))
    written(table_with(dose=900), "test.csv")
    result = trained("data.train=train.csv", "data.test=test.csv", "model=regression")
    assert result.metrics["E_out"] == result.metrics["E_in"]


def test_a_guess_is_said_before_a_failure(capsys):
    with pytest.raises(PocketlineError, match="'lots' is not"):
        trained(f"data.train={written(CLEAN.replace('999.1', 'lots'))}")
    assert "The label is 'approved'" in capsys.readouterr().out


def test_a_classifier_on_a_real_target_is_offered_the_column_of_classes():
    written(rows("a,Güte,b", lambda i: f"{i % 7}.5,{'uv'[i % 2]},{i}.5"))
    with pytest.raises(PocketlineError, match=r"predict, add data\.label=1 \('Güte'\)"):
        trained("data.train=train.csv")
    assert trained("data.train=train.csv", "data.label=Güte").params["pair"] == "v v u"


def test_signed_labels_are_exact_in_json_and_no_formula_in_csv(capsys):
    written(rows("a,label", lambda i: f"{i % 2 * 9}.{i},{'-+'[i % 2]}ve"))
    result = trained("data.train=train.csv", "model=pla")
    assert result.params["pair"] == "+ve v -ve"
    assert answers(capsys, result, "train.csv") == ["-ve", "+ve"] * 20
    dispatch(["predict", str(result.folder), "train.csv"])
    assert capsys.readouterr().out.splitlines()[1] == "train.csv,1,'-ve"


def test_a_pair_tells_letter_cases_apart():
    written(rows("u,label", lambda i: f"{i % 4}.{i},{'aAbB'[i % 4]}"))
    assert trained("data.train=train.csv", "pair=a v A", "model=pla").params["pair"] == "a v A"


def test_an_ascii_locale_takes_accents_in_labels_and_paths(project):
    written(rows("größe,label", lambda i: f"{i % 2}.{i},{['herb', 'süß'][i % 2]}"), "süß.csv")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "süß v herb" in project.pocketline("data.train=süß.csv", "model=pla", env=env)
    (folder,) = project.root.glob("outputs/runs/*")
    assert "süß.csv,2,süß" in project.pocketline("predict", folder, "süß.csv", env=env)


def test_an_mlflow_model_takes_its_own_training_file_as_pandas_reads_it(project):
    def form(i):
        return f"Item {i},{i % 2 * 50 + i},{i % 3 or ''},{i % 3 > 0},{['no', 'yes'][i % 2]}"

    written(rows("name,months,rooms,owner,class", form))
    run("data.train=train.csv", "model=pla", "tracking.log_model=true")
    code = "import mlflow, pandas, sys; model = mlflow.pyfunc.load_model(sys.argv[1]); "
    code += "rows = pandas.read_csv('train.csv'); floats = rows.astype({'months': float}); "
    code += "print(*model.predict(rows), *model.predict(floats))"
    env = {"MLFLOW_TRACKING_URI": project.store.address.uri}
    uri = project.runs()[0].data.tags["logged_model"]
    output = project.sh(sys.executable, "-c", code, uri, env=env)
    assert output.splitlines()[-1].split() == ["no", "yes"] * 40
