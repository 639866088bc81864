"""Reading a table's file: its format, its layout and its numbers."""

import bz2
import csv
import gzip
import io
import lzma
import re
import runpy
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from pipeline.datasets import table
from pipeline.datasets.dataset import digit_images
from pipeline.datasets.table import archives
from pipeline.errors import PocketlineError
from tests.project import REPO
from tests.tables import (
    BARE,
    CLEAN,
    GERMAN,
    LINES,
    X,
    Y,
    load,
    predicted,
    read,
    rows,
    whole,
    written,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")
FRAME = pd.read_csv(io.StringIO(CLEAN))


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in members:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def workbook():
    """Return a workbook whose table has a title and a margin, and follows a sheet of notes."""
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame([["Notes"]]).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Credit data"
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
    "bars": CLEAN.replace(",", "|"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaces, then a tab": "\n".join(line.replace(",", " ", 2).replace(",", "\t") for line in LINES),
    "Excel's CSV": CLEAN.encode("cp1252"),
    "Excel's Unicode Text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's sep line": "sep=;\n" + GERMAN,
    "a workbook": workbook(),
    "Parquet": FRAME.to_parquet(),
    "Parquet with categories": FRAME.astype({"city": "category"}).to_parquet(),
    "dollars": re.sub(r"(?m)^(\d+),([\d.]+)", lambda m: f'{m[1]},"${float(m[2]):,}"', CLEAN),
    "euros": re.sub(r"(?m)^(\d+;[\d,]+)", r"\1 €", GERMAN),
    "currency codes": re.sub(r"(?m)^(\d+),", r"\1,EUR ", CLEAN),
    "a unit": re.sub(r"(?m)^(\d+)", r"\1 years", CLEAN),
    "totals": CLEAN + "Total,20099.85,,\n",
    "a row without a label": CLEAN.replace("approved", "class") + "20,5,Lyon,\n",
    "gz": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped("a.csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form):
    data = whole(FORMS[form])
    for part in data.train, data.test:
        assert (part.X.tolist(), part.y.tolist()) == (X, Y)
        assert (part.X.dtype, part.y.dtype, part.X.flags.c_contiguous) == ("f8", "i8", True)
    assert data.schema.classes == ["no", "yes"]
    assert list(data.schema.categories.values()) == [["Lyon", "Orléans"]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_be_predicted_on(form):
    assert predicted(FORMS[form], whole(FORMS[form]).schema)[:5] == X


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("clean", "line 1 is the header"),
        ("clean", "The label is 'approved'"),
        ("no header", "there is no header"),
        ("title", "skipped the title above line 4"),
        ("decimal commas", "decimal mark is a comma"),
        ("letter case", "'Yes' as 'yes'"),
        ("pandas index", "'Unnamed: 0' (a row index)"),
        ("a workbook", "read 'Data', the largest of its 2 sheets"),
        ("totals", "skipped the totals"),
        ("a row without a label", "Left out 1 row(s) for their gaps: 1 in 'class'"),
    ],
)
def test_decisions_are_said(form, said, tmp_path):
    notes = " ".join(load(written(FORMS[form]).absolute()).notes)
    assert said in notes and str(tmp_path) not in notes


def matlab():
    buffer = io.BytesIO()
    savemat(buffer, {"X": np.eye(2)})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("999.1", "lots"), "line 4, column 'salary': 'lots' is not a plain"),
        (FORMS["empty rows"].replace("999.1", "lots"), "line 6, column 'salary'"),
        (CLEAN.replace("999.1", "1e999"), "line 4, column 'salary': '1e999' is not a plain"),
        (CLEAN.replace("999.1", "inf"), "line 4, column 'salary': 'inf' is not a plain"),
        (CLEAN.replace("12000", "12k"), "line 5, column 'salary': '12k' is not a plain"),
        ("a,y\n1.2k,u\n3k,v\n900,u\n", "line 4, column 'a': '900' is not a number in 'k'"),
        ("a,y\n$1,u\n$3,v\n€9,u\n", r"line 4, column 'a': '€9' is not a number in '\$'"),
        ("a,b,y\n(1),1,u\n(2),2,v\n", r"line 2, column 'a': '\(1\)' is not"),
        (CLEAN.replace("Lyon,no", "no"), "line 3: .* 3 value.*4 columns"),
        (CLEAN.replace("999.1", "999,1"), "line 4: .* 5 value.*quotation marks"),
        (BARE.replace("31,", ""), "line 1: .* 3 value"),
        (CLEAN.replace(",no", ',"no', 1), "line 3: a quote is open"),
        (CLEAN + CLEAN, "line 7: the header stands again"),
        (CLEAN.replace("no", "yes"), "column 'approved': 'yes' is the only class"),
        (CLEAN.replace("city", "age"), "two columns named 'age'"),
        ("1,oops,u\n2,3,v\n4,5,u\n", "line 1: .*data.header"),
        (CLEAN.replace("Lyon", "Ly\0"), "line 3: a NUL"),
        (FORMS["gz"][:-20], "cannot be read as an archive"),
        (FORMS["Parquet"][:-20], "cannot be read as Parquet"),
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        (zipped("[Content_Types].xml", "b"), "cannot be read as a workbook"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5 format.*h5py.*conf/data"),
        (matlab(), "MATLAB format.*loadmat.*conf/data"),
        (LINES[0], "no rows of data"),
        ("", "no rows of data"),
        ("1 1:2\n2 1000000000:1\n", "over 100,000 columns"),
        ("1," * 100_001, "over 100,000 columns"),
        ("1 1:2\n2 1:3 1:4\n", "cannot be read as LIBSVM.*rising indices"),
        (rows("a,label", lambda i: f"{i}.5,c{i}", 501), "more than 500 classes"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else ascii(value)[:30],
)
def test_faults_name_the_place(content, message):
    with pytest.raises(PocketlineError, match=f"train.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("form", ["clean", "gz", "zip", "a workbook"])
def test_the_limit_on_bytes_holds_once_unpacked(monkeypatch, form):
    monkeypatch.setattr(archives, "MAX_BYTES", 100)
    with pytest.raises(PocketlineError, match="limit of 100 bytes"):
        read(FORMS[form])


AMBIGUOUS_NUMBERS = [
    "a;y\n1,234;u\n2,500;v\n",
    "a;y\n1.234;u\n2.500;v\n",
    "a\ty\n1.234\tu\n2.500\tv\n",
    "a,y\n1.234,u\n850,v\n",
    "a;b;c;y\n1.234;03.2023;1;u\n850;04.2023;1;v\n",
    'a,y\n"1,234",u\n850,v\n',
    "a;b;c;y\n1.234;0.5;0,5;u\n1.000;0.5;0,5;v\n",
]


@pytest.mark.parametrize("content", AMBIGUOUS_NUMBERS)
def test_what_could_be_off_by_a_thousand_is_asked(content):
    with pytest.raises(PocketlineError, match=r"line 2, column 'a'.*data\.decimal=comma"):
        whole(content)


@pytest.mark.parametrize("content", AMBIGUOUS_NUMBERS)
def test_a_named_decimal_mark_settles_an_ambiguous_number(content):
    ignore = ["b", "c"] if "c" in content else []
    with_point = whole(content, decimal="point", ignore=ignore).train.X[0, 0]
    with_comma = whole(content, decimal="comma", ignore=ignore).train.X[0, 0]
    assert {with_point, with_comma} == {1234, 1.234}


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("a,y\n1.234,u\n2.500,v\n", 1.234),
        ('a,y\n"$1,234",u\n$850,v\n', 1234),
        ("a;y\n1.234;u\n1.000.000;v\n", 1234),
        ("a;y\n1.234,- €;u\n8,50 €;v\n", 1234),
        ("a,y\n($440),u\n$8,v\n", -440),
        ("a;b;y\n1.234;0,5;u\n850;1;v\n", 1234),
        (rows("a;y", lambda i: f"{'2,5' if i == 4999 else '1.234'};{i % 2}", 5000), 1234),
        ("a\ty\n1 234\tu\n2 500\tv\n", 1234),
    ],
    ids=range(8),
)
def test_what_the_cells_prove_is_not_asked(content, value):
    assert whole(content).train.X[0, 0] == value


def test_a_workbooks_own_numbers_are_never_ambiguous():
    file = io.BytesIO()
    pd.DataFrame({"a": [1.234, 850], "y": ["u", "v"]}).to_excel(file, index=False)
    assert whole(file.getvalue()).train.X[0, 0] == 1.234


TRAINING_FILES = {
    "comma": "age;pay;y\n62;39.900;1,5\n52;850;2,5\n3;4;5",
    "point": "age,pay,y\n62,39.9,u\n52,850,v",
    "no mark": "age;pay;y\n62;39900;u\n52;850;v",
}
AMBIGUOUS_NEW_ROWS = [
    ("comma", "age,pay\n62,39.900"),
    ("comma", "age;pay\n2.5;39.900"),
    ("point", "62;39.900"),
    ("no mark", "62;39.900"),
]


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        ("comma", "age;pay\n62;39.900", [[62, 39900]]),
        ("comma", "age;pay\n62;39900", [[62, 39900]]),
        ("comma", "62;39.900", [[62, 39900]]),
        ("comma", "age,pay\n62,39900.0", [[62, 39900]]),
        ("comma", "age;pay\n3,125;39900", [[3.125, 39900]]),
        ("point", "age,pay\n62,39.900\n1,850", [[62, 39.9], [1, 850]]),
    ],
)
def test_new_rows_are_read_as_the_training_file_was(training, new, expected):
    assert predicted(new, whole(TRAINING_FILES[training]).schema) == expected


@pytest.mark.parametrize(("training", "new"), AMBIGUOUS_NEW_ROWS)
def test_new_rows_that_could_be_off_by_a_thousand_are_refused(training, new):
    schema = whole(TRAINING_FILES[training]).schema
    with pytest.raises(PocketlineError, match=r"'39\.900' leaves the decimal mark.*--decimal"):
        predicted(new, schema)


@pytest.mark.parametrize(("training", "new"), AMBIGUOUS_NEW_ROWS)
def test_a_named_decimal_mark_settles_new_rows(training, new):
    schema = whole(TRAINING_FILES[training]).schema
    assert predicted(new, schema, decimal="point")[0][1] == 39.9


@pytest.mark.parametrize("new", ["x\n1,5\n2,5", "1,5\n2,5"])
def test_a_decimal_comma_in_a_single_new_column_is_no_separator(new):
    assert predicted(new, whole("x;y\n1,5;u\n2,5;v").schema) == [[1.5], [2.5]]


def test_a_comma_in_new_rows_never_shifts_their_columns():
    with pytest.raises(PocketlineError, match="3 value"):
        predicted("a,b\n1,5,7\n2,5,8", whole("a,b,y\n1,2,u\n3,4,v").schema)


def test_decimal_commas_are_read_beside_missing_values():
    data = whole("a;y\n1,5;u\nNone;v\n 2,25 ;u\n;v\n")
    np.testing.assert_array_equal(data.train.X[:, 0], [1.5, np.nan, 2.25, np.nan])


def test_predict_says_which_row_it_skips():
    notes = []
    table.read_inputs(written(FORMS["totals"], "new.csv"), whole(CLEAN).schema, notes)
    assert notes == ["skipped the totals in the last row."]


WITH_UNITS = "rate,price,y\n12%,$5,u\n7.5%,$6,v"


def test_new_rows_may_leave_off_the_currency():
    assert predicted("rate,price\n3 %,4", whole(WITH_UNITS).schema) == [[3, 4]]


def test_new_rows_may_add_a_currency():
    assert predicted("a\n$3", whole("a,y\n1,u\n2,v").schema) == [[3]]


def test_new_rows_must_have_the_training_files_unit():
    schema = whole(WITH_UNITS).schema
    with pytest.raises(PocketlineError, match=r"'0\.03' is not a number in '%'"):
        predicted("rate,price\n0.03,4", schema)


WITH_COLONS = "a:b:y\n1:2:u\n3:4:v\n"


def test_an_unusual_separator_is_asked_for():
    with pytest.raises(PocketlineError, match=r"data\.separator"):
        whole(WITH_COLONS)


def test_a_named_separator_holds_for_training_and_new_rows():
    data = whole(WITH_COLONS, separator="colon")
    assert data.train.X.tolist() == predicted(WITH_COLONS, data.schema) == [[1, 2], [3, 4]]


@pytest.mark.parametrize("line_break", ["\n", "\n\n"])
def test_numbers_parse_as_float_does(line_break):
    rng = np.random.default_rng(0)
    texts = [f"{v:.25e}" for v in rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)]
    texts += ["+1", ".5", "5.", "1E3", "4.9e-324", "9007199254740993"]
    content = "a;y\n" + line_break.join(f"{text};{i % 2}" for i, text in enumerate(texts))
    for form in content, content.replace(".", ","):
        assert whole(form).train.X[:, 0].tolist() == [float(text) for text in texts]


def test_arff_keeps_its_names_and_its_nominal_numbers():
    attributes = "@attribute 'the a' real\n@attribute b {1, 2}\n@attribute class {'no way', yes}\n"
    body = "@data\n.5,1,yes\n% a comment\n?,2,'no way'\n2,?,yes\n"
    data = whole("% words, and more\n" * 60 + "@RELATION toy\n" + attributes + body)
    assert data.schema.encoded_columns == ["the a", "b=1", "b=2"]
    np.testing.assert_array_equal(data.train.X, [[0.5, 1, 0], [np.nan, 0, 1], [2, np.nan, np.nan]])
    assert (data.schema.classes, data.train.y.tolist()) == (["no way", "yes"], [1, 0, 1])


@pytest.mark.parametrize("zero_based", [False, True])
def test_an_index_that_a_libsvm_file_lacks_is_zero(tmp_path, zero_based):
    dense = np.array([[0, 0, 0], [1.5, 0, 2], [0, -3, 0]])
    dump_svmlight_file(dense, [1, -1, 1], "a", zero_based=zero_based, comment="Three rows")
    narrow = f"+1 {2 - zero_based}:7\n"
    data = load(tmp_path / "a", test=written(narrow))
    assert (data.train.X.tolist(), data.schema.classes) == (dense.tolist(), ["-1", "1"])
    assert data.test.X.tolist() == predicted(narrow, data.schema) == [[0, 7, 0]]


ON_WHITE_PAPER = "a,b,c,d,y\n255,,0,255,u\n255,9,255,255,v\n"


def test_the_edges_of_images_tell_paper_from_ink():
    schema = whole(ON_WHITE_PAPER, image=True).schema
    assert (schema.side, schema.paper, schema.ink) == (2, 255, 0)


def test_a_missing_pixel_is_paper():
    assert whole(ON_WHITE_PAPER, image=True).train.X[0].tolist() == [255, 255, 0, 255]


def test_an_image_must_be_square():
    with pytest.raises(PocketlineError, match="3 inputs are not the pixels of a square"):
        whole(ON_WHITE_PAPER, image=True, ignore=["a"])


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
def test_the_pixels_of_new_images_are_found_in_any_layout(content):
    assert predicted(content, digit_images(2, 0, 255)) == [[0, 5, 6, 0]]


def test_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(REPO / "examples/make_credit.py"))["write_examples"](tmp_path)
    for name in ("synthetic_credit_approval.csv", "synthetic_credit_line.csv"):
        assert (REPO / "examples" / name).read_text() == (tmp_path / name).read_text()


@pytest.mark.parametrize(("name", "classes"), [("approval", ["no", "yes"]), ("line", [])])
def test_examples_are_read_as_the_csv_module_reads_them(name, classes):
    path = REPO / f"examples/synthetic_credit_{name}.csv"
    data = load(path, test=path)
    cells = list(csv.reader(path.read_text().splitlines()))[1:]
    assert data.schema.classes == classes
    assert data.train.X[:, :5].tolist() == [list(map(float, row[:5])) for row in cells]


@pytest.mark.parametrize("stem", ["usps/zip.{}.gz", "samples/features.{}"])
def test_the_lectures_files(mirror, stem):
    train, test = (mirror / stem.format(part) for part in ("train", "test"))
    data = load(train, test=test)
    assert data.schema.classes == list("0123456789")
    for part, path in (data.train, train), (data.test, test):
        np.testing.assert_array_equal(np.c_[part.y, part.X], np.loadtxt(path))
    np.testing.assert_array_equal(table.read_inputs(test, data.schema, []), data.test.X)


def test_usps_in_libsvm_format_is_read_as_images(mirror):
    path = mirror / "samples/usps.t.bz2"
    data = load(path, test=path, image=True)
    sparse, y = load_svmlight_file(str(path))
    np.testing.assert_array_equal(np.c_[data.train.y + 1, data.train.X], np.c_[y, sparse.toarray()])
    assert (data.schema.side, data.schema.paper) == (16, -1)


def test_a_usps_file_can_be_predicted_on_by_a_model_of_the_built_in_data(mirror):
    path = mirror / "usps/zip.test.gz"
    inputs = table.read_inputs(path, digit_images(16, -1, 1), [])
    np.testing.assert_array_equal(inputs, np.loadtxt(path)[:, 1:])
