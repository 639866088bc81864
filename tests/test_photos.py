"""`predict` on what people photograph and draw."""

import csv
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_image

from benchmarks import pages
from pipeline import PocketlineError, run
from pipeline.code.builtin import BuiltinCode
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from pipeline.features.framing import Framing
from pipeline.features.pictures.reading import read_digit

STROKES = {
    "4": [(0.6, 1), (0.6, 0), (0, 0.7), (1, 0.7)],
    "5": [(1, 0), (0.1, 0), (0.1, 0.45), (0.6, 0.45), (0.75, 0.7), (0.6, 1), (0, 1)],
    "7": [(0, 0), (1, 0), (0.4, 1)],
}
"""Each has a level bar as long as it is tall."""


def drawn(digit, page=(320, 260), corner=(90, 60), size=130, pen=13):
    picture = Image.new("L", page)
    points = (np.array(STROKES[digit]) * size + corner).ravel().tolist()
    ImageDraw.Draw(picture).line(points, 255, pen, joint="curve")
    return np.asarray(picture, "f4") / 255


def lettered(text):
    picture = Image.new("L", (400, 240))
    ImageDraw.Draw(picture).text((40, 40), text, 255, font=ImageFont.load_default(120))
    return np.asarray(picture) / 255


def likeness(ink, other):
    """Return the correlation of the two as a model of USPS digits would get them."""
    framing = Framing(16, by_mass=False, centre=[8, 8])
    return np.corrcoef(*(framing.apply(each, 16).ravel() for each in (ink, other)))[0, 1]


@pytest.fixture(autouse=True)
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("model")):
        settings = ["task=ovo", "features=raw", "model=regression", "plots.gallery=false"]
        return run("data=digits", *settings, until="evaluate")[0].folder.absolute()


@pytest.fixture
def predict(model, capfd):
    def answers_and_notes(*arguments):
        capfd.readouterr()
        dispatch(["predict", str(model), *map(str, arguments)])
        out, err = capfd.readouterr()
        return [row["prediction"] for row in csv.DictReader(out.splitlines())], err

    return answers_and_notes


@pytest.mark.parametrize("kind", pages.KINDS, ids=lambda kind: kind.__name__)
def test_the_digit_is_found_on_any_page(kind, rng):
    for digit in STROKES:
        ink, warning = read_digit(pages.save(kind(drawn(digit), rng), Path("page.jpg"), rng))
        assert likeness(ink, drawn(digit)) > (0.75 if kind is pages.table else 0.88), digit
        assert not warning


def test_pencil_is_found_beside_darker_dirt_and_the_corner_of_a_shadow(rng):
    y, x = np.indices((260, 320))
    light = np.where(y - 135 > np.abs(x - 205), 0.5, 1)
    page = pages.pencil(drawn("7"), rng) * light
    page[20:26, 20:26] = 0
    ink, warning = read_digit(pages.save(page, Path("page.jpg"), rng))
    assert likeness(ink, drawn("7")) > 0.9
    assert not warning


@pytest.mark.parametrize(("shade", "margin"), [(0.1, 0), (0.6, 30)])
def test_lines_as_dark_as_ink_or_short_of_the_frame_go_and_strokes_stay_whole(shade, margin, rng):
    page = pages.clean(drawn("7"), rng)
    page[np.arange(260) % 45 < 2, margin : 320 - margin] *= shade
    ink, warning = read_digit(pages.save(page, Path("page.png"), rng))
    assert likeness(ink, drawn("7")) > 0.95
    assert not warning
    inked_rows = np.flatnonzero(ink.max(axis=1) > 0.5)
    assert (np.diff(inked_rows) == 1).all()


@pytest.mark.parametrize("digit", STROKES)
@pytest.mark.parametrize(("side", "pen"), [(28, 3), (200, 5), (200, 20)])
def test_a_bar_along_the_frame_is_neither_a_shadow_nor_a_rule(digit, side, pen):
    drawing = drawn(digit, (side, side), (pen // 2, pen // 2), side - pen, pen)
    for picture in (drawing, 1 - drawing):
        Image.fromarray((255 * picture).astype(np.uint8)).save("drawing.png")
        ink, warning = read_digit(Path("drawing.png"))
        assert likeness(ink, drawn(digit)) > 0.85
        assert not warning


@pytest.mark.parametrize("colour", ["black", "white"])
def test_strokes_on_nothing(colour):
    picture = Image.new("RGBA", (320, 260), colour)
    picture.putalpha(Image.fromarray((255 * drawn("5")).astype(np.uint8)))
    picture.save("drawing.png")
    assert likeness(read_digit(Path("drawing.png"))[0], drawn("5")) > 0.95


def test_a_small_digit_in_fine_pen_on_twelve_megapixels(rng):
    ink = drawn("5", (4000, 3000), (2500, 700), size=110, pen=4)
    light = np.linspace(220, 130, 4000, dtype="f4")
    grey = ((1 - 0.8 * ink) * light).astype(np.uint8) + rng.integers(9, size=ink.shape, dtype="u1")
    Image.fromarray(grey).convert("RGB").save("photo.jpg")
    start = time.process_time()
    ink, warning = read_digit(Path("photo.jpg"))
    assert time.process_time() - start < 3
    assert likeness(ink, drawn("5")) > 0.95
    assert not warning


@pytest.mark.parametrize("kind", [pages.clean, pages.shadow, pages.specks, pages.ruled])
def test_a_page_with_no_digit_is_blank(kind, rng):
    with pytest.raises(PocketlineError, match="looks blank"):
        read_digit(pages.save(kind(np.zeros((400, 400)), rng), Path("page.jpg"), rng))


def test_what_is_not_one_digit_is_pointed_out_and_still_answered(predict, rng):
    y, x = np.indices((200, 200)) - 100
    marks = {text: lettered(text) for text in ("42", "7    3", "one")}
    marks["dash"] = (np.abs(y) < 5) & (np.abs(x) < 40)
    marks["blot"] = np.hypot(y, x) < 40
    turns = np.hypot(y, x) / 16 + np.angle(x + 1j * y) / 6.28
    marks["spiral"] = (np.hypot(y, x) < 80) & (turns % 1 < 0.3)
    odd = []
    for number, ink in enumerate(marks.values()):
        odd.append(pages.save(1 - 0.8 * ink, Path(f"odd{number}.png"), rng))
    Image.fromarray(load_sample_image("flower.jpg")[::2, ::2]).save("flower.jpg")
    fine = pages.save(1 - 0.8 * lettered("4"), Path("fine.png"), rng)
    answers, notes = predict(*odd, "flower.jpg", fine)
    assert len(answers) == len(odd) + 2
    named = [line.partition(" does not look like one digit")[0] for line in notes.splitlines()]
    assert named == [*map(str, odd), "flower.jpg"]


@pytest.fixture
def labels_of_pixel_tables():
    """Write the same rows as plain.csv and inverted.csv, and return their labels."""
    test = digits.load(None).test[np.arange(40)]
    np.savetxt("plain.csv", test.X, delimiter=",")
    np.savetxt("inverted.csv", 16 - test.X, delimiter=",")
    return test.y.astype(str)


def test_inverted_rows_give_the_same_answers(predict, labels_of_pixel_tables):
    plain, _ = predict("plain.csv")
    inverted, _ = predict("inverted.csv")
    assert (plain == labels_of_pixel_tables).mean() > 0.9
    assert inverted == plain


@pytest.mark.usefixtures("labels_of_pixel_tables")
def test_only_inverted_rows_get_a_note(predict):
    _, plain_notes = predict("plain.csv")
    _, inverted_notes = predict("inverted.csv")
    assert not plain_notes
    assert "inverted.csv: Paper is near 16 here" in inverted_notes


@pytest.fixture
def clashing_pictures(rng):
    """Two pictures. The second has the name under which the first would be saved as seen."""
    seven = pages.save(1 - drawn("7"), Path("a.png"), rng)
    five = pages.save(1 - drawn("5"), Path("a.seen.png"), rng)
    return [seven, five]


def seen_pixels(name):
    """Return a picture from --save-seen at its true size, and in the data set's units."""
    return 16 * (1 - np.asarray(Image.open(name))[::8, ::8] / 255)


def test_save_seen_overwrites_no_input(predict, clashing_pictures):
    before = [path.read_bytes() for path in clashing_pictures]
    predict(*clashing_pictures, "--save-seen", Path.cwd())
    assert [path.read_bytes() for path in clashing_pictures] == before


def test_what_the_model_saw_of_a_picture_gets_the_same_answer(predict, clashing_pictures):
    answers, _ = predict(*clashing_pictures, "--save-seen", Path.cwd())
    seen = [seen_pixels(name).ravel() for name in ("a-2.seen.png", "a.seen.seen.png")]
    np.savetxt("again.txt", seen)
    answers_again, _ = predict("again.txt")
    assert answers[0] != answers[1]
    assert answers_again == answers


def test_a_tables_rows_are_saved_in_reading_order_under_a_free_name(predict, clashing_pictures):
    X = digits.load(None).test.X[:12]
    np.savetxt("a.csv", X, delimiter=",")
    predict(*clashing_pictures, "a.csv", "--save-seen", Path.cwd())
    assert np.allclose(seen_pixels("a-3.seen.png")[8:, 8:16].ravel(), X[11], atol=0.05)


@pytest.mark.usefixtures("labels_of_pixel_tables")
def test_save_seen_refuses_a_file_as_its_folder(predict):
    with pytest.raises(PocketlineError, match="not a folder"):
        predict("plain.csv", "--save-seen", "inverted.csv")


def test_no_run_depends_on_how_pictures_are_read():
    used = [file.module for file in BuiltinCode().core.files]
    assert "pipeline.features.framing" in used
    assert not [module for module in used if module.startswith("pipeline.features.pictures")]
