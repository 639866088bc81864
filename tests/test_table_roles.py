"""What a table's columns are: the label, its classes, the inputs and their missing values."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from pipeline.datasets.dataset import hold_out
from pipeline.datasets.table.encoding import encode
from pipeline.datasets.table.formats import from_frame
from pipeline.errors import PocketlineError
from tests.tables import BARE, CLEAN, X, predicted, read, rows, whole, written

pytestmark = pytest.mark.usefixtures("in_tmp_path")
NOISE = np.random.default_rng(0).random(100).round(2) + 0.001


def one_hot(i):
    return ",".join("1" if k == i % 3 else "0" for k in range(3))


@pytest.mark.parametrize(
    ("spellings", "classes"),
    [
        ("a A b B", "A a B b"),
        ("AA Aa aa", "AA Aa aa"),
        ("AaBb AABB aabb", "AABB AaBb aabb"),
        ("Na K Ca", "Ca K Na"),
        ("Maße Masse", "Masse Maße"),
        ("1.1 1.10 x", "1.1 1.10 x"),
        ("007 7 8", "007 7 8"),
        ("9007199254740993 9007199254740992", "9007199254740992 9007199254740993"),
        ("yes Yes no NO yes no", "no yes"),
        ("y Y n N y n", "n y"),
        (">50K >50K. <=50K", "<=50K >50K"),
        ("10 2.0 2", "2 10"),
        ("+ -", "- +"),
        ("+ve -ve", "-ve +ve"),
        ("1st 2nd 3rd", "1st 2nd 3rd"),
    ],
)
def test_classes_are_merged_only_if_they_are_one_word(spellings, classes):
    words = spellings.split()
    data = whole(rows("a,label", lambda i: f"{NOISE[i]},{words[i % len(words)]}", 36))
    assert data.schema.classes == classes.split()
    assert len(set(data.train.y)) == len(classes.split())


def test_a_class_is_the_same_with_a_decimal_comma():
    train = rows("class;a", lambda i: f"{4 + i % 2 * 3},00;0,{i}")
    data = read(train, test=written("class;a\n7;0,5\n4;0,1", "test.csv"))
    assert (data.schema.classes, data.test.y.tolist()) == (["4", "7"], [1, 0])


@pytest.mark.parametrize(
    ("header", "form", "label", "inputs"),
    [
        ("", lambda i: f"{547651 + 37 * i},{'PQ'[i % 2]},{NOISE[i]}", "column1", ["column2"]),
        ("age,a,sick", lambda i: f"{30 + i % 15},{NOISE[i]},{i % 2}", "sick", ["age", "a"]),
        ("a,town,sick", lambda i: f"{NOISE[i]},{'uvw'[i % 3]},{i % 2}", "sick", ["a", "town"]),
        ("x,y", lambda i: f"{i % 3},{i % 2}", "y", ["x"]),
        ("class,a,b", lambda i: f"{i % 2},{NOISE[i]},{i % 3}", "class", ["a", "b"]),
        ("", lambda i: f"{20 + i}, Red, {'<=20K' if i % 2 else '>20K'}", "column2", None),
        ("", lambda i: f"{NOISE[i]},{one_hot(i)}", "column1 | column2 | column3", ["column0"]),
        ("a,kind,code", lambda i: f"{NOISE[i]},{'uvw'[i % 3]},{i % 3}", "code", ["a"]),
        ("a,copy,y", lambda i: f"{NOISE[i + 1]},{NOISE[i]},{NOISE[i]}", "y", ["a"]),
        ("a,k,y", lambda i: f"{NOISE[i + 1]},{NOISE[i] * 1000},{NOISE[i]}", "y", ["a"]),
        (
            "a,b,y",
            lambda i: f"{NOISE[i]},{['no', 'yes', 'No', 'yes', 'no', ''][i % 6]},{i % 2}",
            "y",
            ["a"],
        ),
        ("a,p,q,r,y", lambda i: f"{NOISE[i]},{one_hot(i)},{'pqr'[i % 3]}", "y", ["a"]),
        ("a,p,q", lambda i: f"{NOISE[i]},{i % 2 > 0},{i % 2 < 1}", "p | q", ["a"]),
        (
            "a,price_index,No,y",
            lambda i: f"{NOISE[i]},{7 * i},{i},{i % 2}",
            "y",
            ["a", "price_index"],
        ),
        ("start_date,a,y", lambda i: f"{45000 + i % 9},{NOISE[i]},{i % 2}", "y", ["a"]),
        ("No,user_id,a,y", lambda i: f"{i},{7 * i},{NOISE[i]},{i % 2}", "y", ["a"]),
        ("shop_id,name,y", lambda i: f"{i % 5},Item {i},{i % 2}", "y", ["shop_id"]),
        ("ticket,a,b,y", lambda i: f"{'A/' * (i % 3 > 1)}{i},{NOISE[i]},,{i % 2}", "y", ["a"]),
    ],
)
def test_the_label_is_found_and_nothing_leaks_it(header, form, label, inputs):
    schema = read(rows(header, form)).schema
    assert (schema.label, schema.columns) == (label, inputs or ["column0", "column1"])


@pytest.mark.parametrize(
    ("header", "form", "options"),
    [
        ("", lambda i: f"{i % 2},{NOISE[i]},{i % 3}", ["0", "2"]),
        ("", lambda i: f"{'ep'[i % 2]},x,{'abcde'[i % 5]}", ["0", "2"]),
        ("", lambda i: f"{'ABCDE'[i % 5]},{NOISE[i]},{i % 7}", ["0", "2"]),
        ("", lambda i: f"{i % 2},{NOISE[i]},{one_hot(i)}", ["0", "[2,3,4]"]),
        (
            "Passed,a,Port",
            lambda i: f"{i % 2},{NOISE[i]},{'NSW'[i % 3] * (i != 9)}",
            ["Passed", "Port"],
        ),
        ("ok?,a,b,note", lambda i: f"{i % 2},{NOISE[i]},{i % 3},Said {i}", ["0", "b"]),
        ("", lambda i: f"{'pq'[i % 3 > 0]},{NOISE[i]},{'+-'[i % 2]}", ["0", "2"]),
        ("breed,a,year", lambda i: f"{'uv'[i % 2]},{NOISE[i]},{2015 + i % 3}", ["breed", "year"]),
        ("sign,a,b", lambda i: f"{'ABCDEFGHIJKL'[i % 12]},{i % 5},{i % 7}", ["sign", "a", "b"]),
        (
            "kind,a,b,c,d,e",
            lambda i: ",".join("pqrstuv"[i % count] for count in range(2, 8)),
            ["kind", "a", "b", "c", "d", "e"],
        ),
        (
            "passed,hours,class,late",
            lambda i: f"{i % 2},{NOISE[i]},{'RGB'[i % 3]},{i % 5 > 0}",
            ["passed", "class", "late"],
        ),
        ("class,a,target", lambda i: f"{i % 3},{NOISE[i]},{i % 2}", ["class", "target"]),
    ],
)
def test_an_ambiguous_label_is_asked_for_and_each_offer_works(header, form, options):
    with pytest.raises(PocketlineError, match="Several columns could be the label") as refusal:
        read(rows(header, form))
    assert re.findall(r"data\.label=(\[.*?\]|\w+)", str(refusal.value)) == options
    for option in options:
        label = option.strip("[]").split(",")
        assert read(rows(header, form), label=label).schema.classes


PRICES = rows("town,a,price", lambda i: f"{'uv'[i % 2]},{NOISE[i + 1]},{NOISE[i]}")


def test_a_real_target_is_asked_for_beside_words_in_the_first_column():
    with pytest.raises(PocketlineError, match=r"data\.label=town or data\.label=price"):
        read(PRICES)


def test_words_cannot_be_the_label_if_the_target_is_declared_real():
    assert read(PRICES, target="real").schema.label == "price"


PATIENTS = pd.DataFrame({"label": np.arange(40) % 2, "a": NOISE[:40], "smoker": NOISE[:40] > 0.5})


@pytest.mark.parametrize("drop", [True, False])
def test_a_named_index_of_a_parquet_file_is_one_column(drop):
    schema = read(PATIENTS.set_index("label", drop=drop).to_parquet()).schema
    assert (schema.label, schema.columns) == ("label", ["a", "smoker"])


def test_an_unnamed_index_of_a_parquet_file_is_no_column():
    assert read(PATIENTS.iloc[[3, 1, 2, 0, 5, 4]].to_parquet()).schema.columns == ["a", "smoker"]


RATINGS = rows("service,wait,label", lambda i: f"{['good', 'average'][i % 2]},{i},{i % 3 > 0}")


@pytest.mark.parametrize("word", ["average", "Total"])
def test_a_last_row_to_predict_is_not_taken_for_totals(word):
    assert len(predicted(f"service,wait\ngood,5\n{word},12", whole(RATINGS).schema)) == 2
    assert len(predicted(f"service,wait\n{word},12", whole(RATINGS).schema)) == 1


def test_a_last_test_row_with_a_training_value_is_not_taken_for_totals():
    test = written("service,wait,label\ngood,5,True\naverage,12,False", "test.csv")
    assert read(RATINGS, test=test).test.y.tolist() == [1, 0]


COLOURS = rows("a,red,green,blue,b", lambda i: f"{NOISE[i]},{one_hot(i)},{i % 2}")


def test_a_one_hot_block_can_be_the_label():
    data = whole(COLOURS, label=["red", "green", "blue"])
    assert (data.schema.columns, data.schema.classes) == (["a", "b"], ["blue", "green", "red"])
    assert data.train.y.tolist() == data.test.y.tolist() == [2 - i % 3 for i in range(40)]


def test_the_rest_of_the_labels_one_hot_block_is_no_input():
    assert whole(COLOURS, label="green").schema.columns == ["a", "b"]


def test_a_column_that_would_be_left_out_can_be_kept():
    assert whole(COLOURS, label="green", keep=["red"]).schema.columns == ["a", "red", "b"]


def test_several_label_columns_must_be_one_hot():
    with pytest.raises(PocketlineError, match=r"line 3, .* no one-hot row of red, blue"):
        whole(COLOURS, label=["red", "blue"])


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT%H:%M", "%Y-%m"]
)
@pytest.mark.parametrize("count", [3, 30])
def test_dates_are_left_out_even_if_they_repeat(form, count):
    days = pd.date_range("2025-08-18", periods=30, freq="40D").strftime(form)
    data = read(rows("when;a;y", lambda i: f"{days[i % count]};{NOISE[i]};{i % 2}"))
    assert data.schema.columns == ["a"] and "'when' (dates)" in " ".join(data.notes)


@pytest.mark.parametrize("scale", ["2 3 4 5more", "0 1 2 3+", "10-19 20-29 30-39 40-49"])
def test_a_scale_with_words_in_it_is_categories(scale):
    data = read(rows("doors,y", lambda i: f"{scale.split()[i % 4]},{i % 3}"))
    assert data.schema.categories == {"doors": scale.split()}


@pytest.fixture(params=["", "?", "NA", " n/a ", "NaN", "#DIV/0!"])
def incomplete(request):
    """The small table, without its first city and its third salary."""
    return CLEAN.replace("999.1", request.param).replace("Orléans", request.param, 1)


def test_missing_values_stay_nan_until_training(incomplete):
    X_train = whole(incomplete).train.X
    assert np.argwhere(np.isnan(X_train)).tolist() == [[0, 2], [0, 3], [2, 1]]


def test_the_missing_values_of_both_files_are_counted_in_a_note(incomplete):
    assert "training rows: 2 in 'salary', 2 in 'city'" in whole(incomplete).notes[-1]


def test_rows_with_missing_values_can_be_dropped(incomplete):
    data = whole(incomplete, missing="drop")
    assert data.train.X.tolist() == data.test.X.tolist() == [X[1], *X[3:]]


def test_rows_to_predict_on_are_never_dropped(incomplete):
    assert len(predicted(incomplete, whole(incomplete, missing="drop").schema)) == 5


def test_missing_values_can_be_refused(incomplete):
    with pytest.raises(PocketlineError, match=r"line 4, column 'salary'.*data\.missing=fill"):
        whole(incomplete, missing="stop")


def test_options_take_columns_by_position_or_by_name_in_any_case():
    data = whole(CLEAN, label="CITY", ignore=[1, "approved"], categorical=["age"])
    assert data.schema.encoded_columns == [f"age={age}" for age in (28, 31, 39, 45, 50)]
    assert data.train.y.tolist() == [1, 0, 1, 0, 1]


def test_a_label_with_fractions_is_a_real_target():
    assert whole(CLEAN, label=1).train.y.tolist() == [row[1] for row in X]


def test_two_numbers_can_be_declared_a_real_target():
    assert whole("a,y\n1,10\n2,2.0\n", target="real").train.y.tolist() == [10, 2]


def test_na_is_a_class_if_the_target_is_declared_classes():
    assert whole("a,y\n1,NA\n2,EU\n", target="classes").test.y.tolist() == [1, 0]


def test_na_is_a_value_in_a_column_that_is_declared_categorical():
    assert whole("a,y\nNA,u\nEU,v\n", categorical=["a"]).test.X.tolist() == [[0, 1], [1, 0]]


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(PocketlineError, match="Did you mean 'salary'"):
        whole(CLEAN, label="salry")


def test_categories_come_from_the_training_rows():
    y = np.arange(20) % 2
    held = hold_out(y, 0.25, 3)
    data = read(
        rows("a,part,y", lambda i: f"{i}.5,{'test' if held[i] else 'train'},{y[i]}", 20), seed=3
    )
    assert data.schema.categories == {"part": ["train"]}
    assert data.train.X.tolist() == [[i + 0.5, 1] for i in np.flatnonzero(~held)]
    assert data.test.X.tolist() == [[i + 0.5, 0] for i in np.flatnonzero(held)]
    assert data.test.y.tolist() == y[held].tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("no", "maybe", 1), "test.csv, line 3, column 'approved': 'maybe' is not"),
        (CLEAN.replace("city", "town"), "test.csv has no column 'city'"),
        ("31,5,yes\n32,6,no\n", "test.csv has 3 columns"),
    ],
)
def test_a_test_file_must_match(content, message):
    with pytest.raises(PocketlineError, match=message):
        read(CLEAN, test=written(content, "test.csv"))


def test_test_columns_are_matched_by_name():
    data = read(CLEAN, test=written("Approved,CITY,more,salary,age\nno,Lyon,5,2,1\n", "test.csv"))
    assert (data.test.X.tolist(), data.test.y.tolist()) == ([[1, 2, 1, 0]], [0])


def test_an_unseen_category_is_all_zeros_and_is_noted():
    data = read(CLEAN, test=written("age,salary,city,approved\n1,2,Nice,no\n", "test.csv"))
    assert data.test.X.tolist() == [[1, 2, 0, 0]]
    assert "'Nice'" in data.notes[-1]


@pytest.mark.parametrize("training", [CLEAN, BARE])
@pytest.mark.parametrize(
    "content",
    [
        "45,3400.25,Lyon",
        "45,3400.25,lyon,no",
        "no,45,3400.25,Lyon",
        "age;salary;city\n45;3400,25;Lyon",
    ],
)
def test_a_single_new_row_is_read_with_or_without_its_label(training, content):
    assert predicted(content, whole(training).schema) == [X[1]]


WITH_IDS = rows("", lambda i: f"{547651 + 37 * i},{'PQ'[i % 2]},{NOISE[i]},7")


@pytest.mark.parametrize("new", ["91,P,.5,7", "91,.5,7", ".5,7"])
def test_new_rows_without_a_header_may_have_the_columns_that_were_left_out(new):
    assert predicted(new, read(WITH_IDS).schema) == [[0.5, 7]]


def test_new_rows_without_a_header_are_refused_if_their_order_is_unclear():
    schema = read(WITH_IDS).schema
    with pytest.raises(PocketlineError, match="unclear which"):
        predicted("91,.5,P", schema)


REORDERED = pd.read_csv(io.StringIO(CLEAN)).iloc[:, ::-1].rename(columns=str.upper)


def test_a_data_frame_is_matched_by_name():
    assert encode(from_frame(REORDERED), whole(CLEAN).schema, []).tolist() == X


def test_new_rows_may_have_an_index_and_an_empty_label():
    assert predicted(REORDERED.assign(APPROVED="").to_csv(), whole(CLEAN).schema) == X


def test_a_data_frame_must_have_every_input():
    schema = whole(CLEAN).schema
    with pytest.raises(PocketlineError, match="no column 'age'"):
        encode(from_frame(REORDERED.drop(columns="AGE")), schema, [])
