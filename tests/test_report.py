import csv
import html
import re
import shlex
from collections import Counter
from itertools import product
from statistics import mean
from urllib.request import urlopen

import pytest

from pipeline import PocketlineError, run
from pipeline.commands.main import dispatch

PAIRS = ["data=digits", "pair=[4v9,3v8,0v1]", "plots.gallery=false"]


def report(arguments):
    dispatch(["report", *arguments])


def read(project):
    folder = project.root / "outputs/report"
    with (folder / "runs.csv").open(encoding="utf-8") as file:
        return (folder / "report.html").read_text(encoding="utf-8"), list(csv.DictReader(file))


def test_only_like_runs_are_averaged_and_a_stray_run_changes_no_chart(project):
    results = run(
        *PAIRS, "iterations=[10,100]", "standardize=[false,true]", "model=[pla,pocket,exact]"
    )
    run(*PAIRS, "iterations=10", "force=true")
    report([])
    page, rows = read(project)
    assert len(rows) == 30 + 6 and "This covers 36 runs of the experiment pocketline" in page
    for standardize, budget in product(("false", "true"), ("10", "100")):
        like = {"model": "pocket", "iterations": budget, "standardize": standardize}.items()
        error = mean(r.metrics["E_out"] for r in results if r.params.items() >= like)
        assert (
            f"pocket standardize={standardize} iterations={budget}</td><td>3</td><td>{error:.2%}"
            in page
        )
    assert "exact standardize=true</td>" in page and "least possible E_in" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    hardest = max(
        ("4v9", "3v8", "0v1"),
        key=lambda p: mean(r.metrics["E_out"] for r in results if r.params["pair"] == p),
    )
    assert f"<details open><summary>{hardest}<" in page

    def chart(page):
        return re.search(r'src="([^"]+)" alt="E_out against iterations. Means over 3 pairs', page)[
            1
        ]

    for stray in ("pair=4v9", "iterations=20"), ("pair=3v8", "iterations=30"):
        run(*PAIRS, *stray)
    project.store.client.delete_tag(project.runs()[0].info.run_id, "data_digest")
    report(["--baseline", "pla", "--output", "paper/all.html"])
    again = (project.root / "paper/all.html").read_text(encoding="utf-8")
    assert "3 pairs: against pla" in again and "with fewer pairs left out" in again and chart(again)
    assert (project.root / "paper/all.csv").exists()
    assert urlopen(re.search(r'href="(data:[^"]+)" download', again)[1]).read().startswith(b"%PDF")

    report(["--experiment", "pocketline", "--filter", "params.model = 'exact'"])
    assert {row["model"] for row in read(project)[1]} == {"exact"}


def test_a_study_shows_what_was_chosen_and_each_pair_against_the_baseline(project):
    ridges = "model.regression.ridge=[0.01,10000]", "folds=3", "select=[model.regression.ridge]"
    results = run(*PAIRS, "model=[pocket,regression]", *ridges)
    report([])
    page = read(project)[0]
    chosen = Counter(r.tags["selected"] for r in results if r.params["model"] == "regression")
    for choice, count in chosen.items():
        assert re.search(rf"{re.escape(choice)}</td>\s*<td[^>]*>{count}</td>", page)
    assert chosen and re.search(r'alt="regression[^"]* against pocket', page)


def test_all_classes_learning_curves_and_seeds_are_shown_as_what_they_are(project):
    run("data=digits", "task=ovo", "model=regression")
    run(*PAIRS, "pair=4v9", "model=pocket", "train_size=[20,40,80]", "repeats=3", "iterations=20")
    report([])
    page = read(project)[0]
    assert len(headings := re.findall("<h[23].*?>(.*?)<", page)) == len(set(headings)) == 2
    for part in (
        "confusion. Most confused: ",
        ": misclassified",
        "E_in against train_size",
        "seed 0 alone, of 3",
    ):
        assert part in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--experiment", "pocketlin"], "Did you mean"),
        (["--filter", "a b c"], "Cannot read"),
        ([], "No finished run"),
    ],
)
def test_a_bad_request_is_explained(project, arguments, message):
    project.store.experiment("pocketline")
    with pytest.raises(PocketlineError, match=message):
        report(arguments)


def test_users_text_stays_text(project):
    labels = [
        "<script>alert(1)</script>",
        "$x_$",
        "=1+1",
        "../../up",
        'it\'s "so"',
        "[red]${oc.env:HOME}",
    ]
    with (project.root / "t.csv").open("w", newline="") as file:
        rows = [[k + i / 9, i, label] for k, label in enumerate(labels) for i in range(8)]
        csv.writer(file).writerows([["$\\frac{$", "<b>", "label"], *rows])
    name = "<script>x' OR 1=1 ../"
    settings = ["data=table", "data.train=t.csv", "model=pocket", f'tracking.experiment="{name}"']
    results = run(*settings) + run(*settings, "task=ovo")
    assert all(result.folder.parent == project.root / "outputs/runs" for result in results)
    for result in results[:15]:
        assert (
            run(*shlex.split(result.tags["command"])[1:], until="evaluate")[0].folder
            == result.folder
        )
    report(["--experiment", name])
    page, rows = read(project)
    assert len(rows) == 16 and "<script" not in page and html.escape(labels[0]) in page
    for file in project.root.glob("outputs/**/*.csv"):
        with file.open(encoding="utf-8") as lines:
            assert not any(cell.startswith("=") for row in csv.reader(lines) for cell in row)


def test_a_narrow_terminal_gets_whole_numbers_and_no_font_warnings(project):
    rows = "".join(f"{i},{i % 7},{'猫' if i > 20 else 'पक्षी'}\n" for i in range(60))
    (project.root / "t.csv").write_text("体重,身長,label\n" + rows, encoding="utf-8")
    env = {"FORCE_COLOR": "1", "COLUMNS": "70"}
    output = project.pocketline("data=table", "data.train=t.csv", "validation=0.2", env=env)
    assert len(re.findall(r"pocket +(\S+% \(\d+/\d+\) +){3}", output)) == 1
    assert "VC bound" not in output and "Warning" not in output
