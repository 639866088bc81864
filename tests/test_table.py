import bz2
import csv
import gzip
import io
import lzma
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from pipeline.datasets import table
from pipeline.datasets.dataset import digit_images, hold_out
from pipeline.datasets.table.limits import LIMITS
from pipeline.errors import PocketlineError

ROOT = Path(__file__).parents[1]
DEFAULTS = yaml.safe_load((ROOT / "conf/data/table.yaml").read_text())["data"]
del DEFAULTS["name"]

CLEAN = """age,salary,city,approved
31,1200.5,Orléans,yes
45,3400.25,Lyon,no
28,999.1,Orléans,no
50,12000,Lyon,yes
39,2500,Orléans,yes
"""
X = [
    [31, 1200.5, 0, 1],
    [45, 3400.25, 1, 0],
    [28, 999.1, 0, 1],
    [50, 12000, 1, 0],
    [39, 2500, 0, 1],
]
Y = [1, 0, 0, 1, 1]
LINES = CLEAN.splitlines()
BARE = "\n".join(LINES[1:])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def load(train, **options):
    return table.load(Path(), **{**DEFAULTS, "train": train, **options})


@pytest.fixture
def write(tmp_path):
    def write(content, name="train.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def whole(write):
    """Loads content as both files, so that the training rows are all of it, in order."""
    return lambda content, **options: load(write(content), test=write(content), **options)


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in members:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def numbered(head, form):
    return "\n".join([head + LINES[0], *(form.format(i) + row for i, row in enumerate(LINES[1:]))])


FORMS = {
    "clean": CLEAN,
    "no header": BARE,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "stray spaces": CLEAN.replace(",", " , "),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "thousands points": GERMAN.replace("2500", "2.500").replace("1200,", "1.200,"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("2500", '"2,500"'),
    "quoted": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "letter case": CLEAN.replace("Orléans,yes", "ORLÉANS,Yes", 1),
    "separate accents": CLEAN.replace("é", "e\u0301", 1),
    "empty rows": CLEAN.replace("no\n", "no\n\n,,,\n") + ",,,\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "title": "Credit data,,,\nRows,5\n\n" + CLEAN,
    "title of four words": "Credit data from May\n\n" + CLEAN.replace(",", " "),
    "NumPy header": "# " + CLEAN,
    "pandas index": numbered(",", "{},"),
    "pandas index twice": numbered(",Unnamed: 0,", "{0},{0},"),
    "R write.csv": numbered('"",', '"1{}",'),
    "R write.table": numbered("", '"row {}",').replace(",", " "),
    "gz": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped("a.csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(whole, form):
    data = whole(FORMS[form])
    for rows in data.train, data.test:
        assert (rows.X.tolist(), rows.y.tolist()) == (X, Y)
        assert (rows.X.dtype, rows.y.dtype, rows.X.flags.c_contiguous) == ("f8", "i8", True)
    assert data.schema.classes == ["no", "yes"]
    assert list(data.schema.categories.values()) == [["Lyon", "Orléans"]]


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("clean", "line 1 is the header"),
        ("clean", "The label is 'approved'"),
        ("no header", "there is no header"),
        ("title", "skipped the title above line 4"),
        ("empty rows", "skipped 5 empty row"),
        ("decimal commas", "decimal mark is a comma"),
        ("letter case", "'Yes' as 'yes'"),
        ("pandas index", "Column 0 is a row index"),
    ],
)
def test_decisions_are_said(whole, tmp_path, form, said):
    notes = " ".join(whole(FORMS[form]).notes)
    assert said in notes
    assert str(tmp_path) not in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("999.1", ""), "line 4, column 'salary': the value is missing"),
        (FORMS["empty rows"].replace("999.1", "NaN"), "line 6, column 'salary'.*missing"),
        (CLEAN.replace("Lyon", "NA", 1), "line 3, column 'city'.*missing"),
        (CLEAN.replace("Lyon,no", "Lyon,"), "line 3, column 'approved'.*missing"),
        (CLEAN.replace("999.1", "lots"), "line 4, column 'salary': 'lots' is not a finite"),
        (CLEAN.replace("999.1", "1e999"), "line 4, column 'salary': '1e999' is not a finite"),
        (CLEAN.replace("999.1", "inf"), "line 4, column 'salary': 'inf' is not a finite"),
        ("a,b,y\n(1),1,u\n(2),2,v\n", r"line 2, column 'a': '\(1\)' is not"),
        (CLEAN.replace("Lyon,no", "no"), "line 3: .* 3 value.*column 'approved'"),
        (CLEAN.replace("999.1", "999,1"), "line 4: .* 5 value.*too many"),
        (BARE.replace("31,", ""), "line 1: .* 3 value"),
        (CLEAN.replace(",no", ',"no', 1), "line 3: a quoted value"),
        (CLEAN.replace("no", "yes"), "column 'approved': every row has the class 'yes'"),
        (CLEAN.replace("city", "Age"), "columns 0 and 2 are both named"),
        ("a;b;y\n1,234;1;u\n2,500;2;v\n", "line 2, column 'a'.*data.decimal"),
        ("1,oops,u\n2,3,v\n4,5,u\n", "line 1: .*data.header"),
        ("0,.5,1\n1,.6,1\n0,.7,0\n", "data.label=0 or data.label=2"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (FORMS["gz"][:-20], "cannot be unpacked"),
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        (zipped("[Content_Types].xml"), "is a workbook"),
        (LINES[0], "no rows of data"),
        ("", "no rows of data"),
        ("1 1:2\n2 1000000000:1\n", "line 2.*limit of 100,000 columns"),
        ("1 1:2\n" * 3000 + "2 99999:1\n", "limit of 200,000,000 cells"),
        ("1 1:2\n2 1:3 1:4\n", "line 2: '1:4' repeats"),
        ("1 1:2\n2 1:nan\n", "line 2: '1:nan' has no finite value"),
        ("name,y\n" + "".join(f"n{i},{i % 2}\n" for i in range(99)), "'name'.*data.ignore"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_faults_name_the_place(write, content, message):
    with pytest.raises(PocketlineError, match=f"train.csv.*{message}"):
        load(write(content))


@pytest.mark.parametrize(
    ("what", "limit"), [("bytes", 100), ("cells", 19), ("categories", 1), ("classes", 1)]
)
def test_limits(whole, monkeypatch, what, limit):
    monkeypatch.setitem(LIMITS, what, limit)
    with pytest.raises(PocketlineError, match=f"limit of {limit} {what}"):
        whole(FORMS["gz"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("no", "maybe", 1), "test.csv, line 3, column 'approved': the label 'maybe'"),
        (CLEAN.replace("city", "town"), "test.csv lacks 'city' and adds 'town'"),
        ("31,5,yes\n32,6,no\n", "test.csv, line 1: 3 columns, but .* has 4"),
    ],
)
def test_a_test_file_must_match(write, content, message):
    with pytest.raises(PocketlineError, match=message):
        load(write(CLEAN), test=write(content, "test.csv"))


def test_test_columns_match_by_name_and_new_categories_are_zeros(write):
    data = load(write(CLEAN), test=write("Approved,CITY,salary,age\nno,Nice,2,1\n", "test.csv"))
    assert (data.test.X.tolist(), data.test.y.tolist()) == ([[1, 2, 0, 0]], [0])
    assert "'Nice'" in data.notes[-1]


def test_options(whole):
    data = whole(CLEAN, label="CITY", ignore=[1, "approved"], categorical=["age"])
    assert data.schema.encoded_columns == [f"age={age}" for age in (28, 31, 39, 45, 50)]
    assert data.train.y.tolist() == [1, 0, 1, 0, 1]
    assert whole(CLEAN, label=1).train.y.tolist() == [row[1] for row in X]
    assert whole("a,y\n1,10\n2,2.0\n", target="real").train.y.tolist() == [10, 2]
    assert whole("a,y\n1,10\n2,2.0\n").schema.classes == ["2", "10"]
    for decimal, value in ("point", 1234), ("comma", 1.234):
        assert whole("a;y\n1,234;u\n2;v\n", decimal=decimal).train.X[0, 0] == value
    with pytest.raises(PocketlineError, match="Did you mean 'salary'"):
        whole(CLEAN, label="salry")


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_numbers_parse_as_float_does(whole, gap):
    rng = np.random.default_rng(0)
    texts = [f"{v:.25e}" for v in rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)]
    texts += ["+1", ".5", "5.", "1E3", "4.9e-324", "9007199254740993"]
    data = whole("a,y\n" + gap.join(f"{text},{i % 2}" for i, text in enumerate(texts)))
    assert data.train.X[:, 0].tolist() == [float(text) for text in texts]


def test_categories_come_from_the_training_rows(write):
    y = np.arange(20) % 2
    held = hold_out(y, 0.25, 3)
    rows = [f"{i}.5,{'test' if held[i] else 'train'},{y[i]}" for i in range(20)]
    data = load(write("\n".join(["a,part,y", *rows])), seed=3)
    assert data.schema.categories == {"part": ["train"]}
    assert data.train.X.tolist() == [[i + 0.5, 1] for i in np.flatnonzero(~held)]
    assert data.test.X.tolist() == [[i + 0.5, 0] for i in np.flatnonzero(held)]
    assert data.test.y.tolist() == y[held].tolist()


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm(tmp_path, write, zero_based):
    dense = np.array([[1.5, 0, 2], [0, 0, 0], [0, -3, 0]])
    dump_svmlight_file(dense, [1, -1, 1], str(tmp_path / "a"), zero_based=zero_based)
    narrow = write(f"+1 {2 - zero_based}:7\n", "b")
    data = load(tmp_path / "a", test=narrow)
    assert (data.train.X.tolist(), data.schema.classes) == (dense.tolist(), ["-1", "1"])
    assert data.test.X.tolist() == table.read_inputs(narrow, data.schema).tolist() == [[0, 7, 0]]


def test_images_on_white_paper(whole):
    text = "a,b,c,d,y\n255,255,0,255,u\n255,9,255,255,v\n"
    schema = whole(text, image=True).schema
    assert (schema.side, schema.paper, schema.ink) == (2, 255, 0)
    with pytest.raises(PocketlineError, match="3 input columns do not make a square"):
        whole(text, image=True, ignore=["a"])


@pytest.mark.parametrize("training", [CLEAN, BARE])
@pytest.mark.parametrize(
    "content", ["45,3400.25,Lyon", "45,3400.25,lyon,no", "age;salary;city\n45;3400,25;Lyon"]
)
def test_one_new_row(whole, write, training, content):
    schema = whole(training).schema
    assert table.read_inputs(write(content, "new.csv"), schema).tolist() == [X[1]]


def test_new_inputs_by_name(whole, write):
    schema = whole(CLEAN).schema
    frame = pd.read_csv(io.StringIO(CLEAN)).iloc[:, ::-1].rename(columns=str.upper)
    assert table.encode(frame, schema).tolist() == X
    assert table.read_inputs(write(frame.assign(APPROVED="").to_csv()), schema).tolist() == X
    with pytest.raises(PocketlineError, match="no column 'age'"):
        table.encode(frame.drop(columns="AGE"), schema)
    with pytest.raises(PocketlineError, match=r"row 2, column 'AGE'.*missing"):
        table.encode(frame.assign(AGE=[1, None, 3, 4, 5]), schema)


@pytest.mark.parametrize(
    "content",
    [
        "0 5 6 0",
        "7 0 5 6 0",
        "0 0 5 6 0",
        "0 5 6 0 7",
        "7 2:5 3:6",
        "label,pixel1,pixel2,pixel3,pixel4\n7,0,5,6,0",
        "1x1,1x2,2x1,2x2\n0,5,6,0",
        ",0,1,2,3\n0,0,5,6,0",
    ],
)
def test_new_images(write, content):
    assert table.read_inputs(write(content), digit_images(2, 0, 255)).tolist() == [[0, 5, 6, 0]]


def test_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(ROOT / "examples/make_credit.py"))["write_examples"](tmp_path)
    for name, classes in ("approval", ["no", "yes"]), ("line", []):
        path = ROOT / f"examples/synthetic_credit_{name}.csv"
        assert path.read_text() == (tmp_path / path.name).read_text()
        data = load(path, test=path)
        rows = list(csv.reader(path.read_text().splitlines()))[1:]
        assert data.schema.classes == classes
        assert data.train.X[:, :5].tolist() == [list(map(float, row[:5])) for row in rows]


def test_importing_is_cheap():
    code = "import sys, pipeline.datasets.table; print({'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"set()"


@pytest.mark.parametrize("stem", ["usps/zip.{}.gz", "samples/features.{}"])
def test_the_lectures_files(mirror, stem):
    train, test = (mirror / stem.format(part) for part in ("train", "test"))
    data = load(train, test=test)
    assert data.schema.classes == list("0123456789")
    for rows, path in (data.train, train), (data.test, test):
        np.testing.assert_array_equal(np.c_[rows.y, rows.X], np.loadtxt(path))
    np.testing.assert_array_equal(table.read_inputs(test, data.schema), data.test.X)


def test_usps_images(mirror):
    path = mirror / "samples/usps.t.bz2"
    data = load(path, test=path, image=True)
    sparse, y = load_svmlight_file(str(path))
    np.testing.assert_array_equal(np.c_[data.train.y + 1, data.train.X], np.c_[y, sparse.toarray()])
    assert (data.schema.side, data.schema.paper) == (16, -1)
    path = mirror / "usps/zip.test.gz"
    inputs = table.read_inputs(path, digit_images(16, -1, 1))
    np.testing.assert_array_equal(inputs, np.loadtxt(path)[:, 1:])
