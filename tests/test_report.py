"""`pocketline report`: the page and its CSV file."""

import csv
import html
import re
import shlex
from collections import Counter
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from pipeline import PocketlineError, run
from pipeline.commands.main import dispatch
from tests.shared_projects import new_project

PAIRS = ["data=digits", "pair=[4v9,3v8,0v1]", "plots.gallery=false"]


@dataclass(frozen=True, repr=False)
class Report:
    page: str
    rows: list[dict[str, str]]


def report(*arguments):
    """Write the report to its usual folder, and read it back."""
    dispatch(["report", *arguments])
    folder = Path("outputs/report")
    with (folder / "runs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return Report((folder / "report.html").read_text(encoding="utf-8"), rows)


def mean_error(results, **params):
    """Return the mean E_out of the runs that have these params."""
    matching = [result for result in results if result.params.items() >= params.items()]
    return mean(result.metrics["E_out"] for result in matching)


@pytest.fixture(scope="module")
def grid(tmp_path_factory, empty_store):
    """A grid of 30 runs, of which six are forced again, and its report."""
    with new_project(tmp_path_factory, empty_store) as project:
        settings = ["iterations=[10,100]", "standardize=[false,true]", "model=[pla,pocket,exact]"]
        results = run(*PAIRS, *settings)
        run(*PAIRS, "iterations=10", "force=true")
        return SimpleNamespace(project=project, results=results, report=report())


def test_the_report_covers_every_run(grid):
    assert len(grid.report.rows) == 30 + 6
    assert "This covers 36 runs of the experiment pocketline" in grid.report.page


@pytest.mark.parametrize("standardize", ["false", "true"])
@pytest.mark.parametrize("budget", ["10", "100"])
def test_only_like_runs_are_averaged(grid, standardize, budget):
    error = mean_error(grid.results, model="pocket", iterations=budget, standardize=standardize)
    label = f"pocket standardize={standardize} iterations={budget}"
    assert f"{label}</td><td>3</td><td>{error:.2%}" in grid.report.page


def test_a_label_has_no_budget_if_the_model_has_none(grid):
    assert "exact standardize=true</td>" in grid.report.page


def test_the_least_possible_error_is_shown(grid):
    assert "least possible E_in" in grid.report.page


def test_the_page_needs_no_other_file(grid):
    assert not re.search(r'(src|href)="(?!data:|#)', grid.report.page)


def test_the_hardest_pairs_pictures_are_open(grid):
    hardest = max(("4v9", "3v8", "0v1"), key=lambda pair: mean_error(grid.results, pair=pair))
    assert f"<details open><summary>{hardest}<" in grid.report.page


def test_a_filter_narrows_the_report(grid):
    with chdir(grid.project.root):
        rows = report("--experiment", "pocketline", "--filter", "params.model = 'exact'").rows
    assert {row["model"] for row in rows} == {"exact"}


@pytest.fixture(scope="module")
def page_with_strays(grid):
    """The page at `paper/all.html`, once the grid has two stray runs and one that lost a tag."""
    project = grid.project
    with chdir(project.root):
        run(*PAIRS, "pair=4v9", "iterations=20")
        run(*PAIRS, "pair=3v8", "iterations=30")
        project.store.client.delete_tag(project.runs()[0].info.run_id, "data_digest")
        dispatch(["report", "--baseline", "pla", "--output", "paper/all.html"])
    return (project.root / "paper/all.html").read_text(encoding="utf-8")


def test_a_stray_run_narrows_no_chart(page_with_strays):
    assert re.search(r'src="[^"]+" alt="E_out against iterations. Means over 3 ', page_with_strays)
    assert "with fewer pairs left out" in page_with_strays


def test_the_baseline_can_be_chosen(page_with_strays):
    assert "3 pairs: against pla" in page_with_strays


def test_the_csv_file_is_named_after_the_page(grid, page_with_strays):
    assert (grid.project.root / "paper/all.csv").exists()


def test_a_chart_has_a_pdf(page_with_strays):
    link = re.search(r'href="(data:[^"]+)" download', page_with_strays)[1]
    assert urlopen(link).read().startswith(b"%PDF")


@pytest.fixture(scope="module")
def study(tmp_path_factory, empty_store):
    """Pocket, and least squares with its weight decay selected for each pair."""
    with new_project(tmp_path_factory, empty_store):
        select = ["model.regression.ridge=[0.01,10000]", "select=[model.regression.ridge]"]
        results = run(*PAIRS, "model=[pocket,regression]", "folds=3", *select)
        return SimpleNamespace(results=results, page=report().page)


def test_a_study_shows_what_was_chosen(study):
    selected = [result for result in study.results if result.params["model"] == "regression"]
    choices = Counter(result.tags["selected"] for result in selected)
    assert choices
    for choice, count in choices.items():
        assert re.search(rf"{re.escape(choice)}</td>\s*<td[^>]*>{count}</td>", study.page)


def test_a_study_shows_each_pair_against_the_baseline(study):
    assert re.search(r'alt="regression[^"]* against pocket', study.page)


@pytest.fixture(scope="module")
def mixed_page(tmp_path_factory, empty_store):
    """The page of one run over all classes, and of a learning curve with three seeds."""
    with new_project(tmp_path_factory, empty_store):
        run("data=digits", "task=ovo", "model=regression")
        sizes = ["train_size=[20,40,80]", "repeats=3", "iterations=20"]
        run(*PAIRS, "pair=4v9", "model=pocket", *sizes)
        return report().page


def test_runs_over_all_classes_have_a_section_of_their_own(mixed_page):
    headings = re.findall("<h[23].*?>(.*?)<", mixed_page)
    assert len(headings) == len(set(headings)) == 2


def test_a_run_over_all_classes_shows_its_mistakes(mixed_page):
    assert "confusion. Most confused: " in mixed_page
    assert ": misclassified" in mixed_page


def test_a_learning_curve_shows_e_in_too(mixed_page):
    assert "E_in against train_size" in mixed_page


def test_a_picture_of_one_seed_of_several_says_so(mixed_page):
    assert "seed 0 alone, of 3" in mixed_page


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
        report(*arguments)


AWKWARD_LABELS = [
    "<script>alert(1)</script>",
    "$x_$",
    "=1+1",
    "../../up",
    'it\'s "so"',
    "[red]${oc.env:HOME}",
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory, empty_store):
    """Runs whose classes, columns and experiment are named like markup, formulas and paths."""
    with new_project(tmp_path_factory, empty_store) as project:
        with (project.root / "t.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["$\\frac{$", "<b>", "label"])
            for position, label in enumerate(AWKWARD_LABELS):
                writer.writerows([position + row / 9, row, label] for row in range(8))
        name = "<script>x' OR 1=1 ../"
        table = ["data=table", "data.train=t.csv", "model=pocket", f'tracking.experiment="{name}"']
        pairs = run(*table)
        all_classes = run(*table, "task=ovo")
        return SimpleNamespace(
            root=project.root,
            pairs=pairs,
            results=pairs + all_classes,
            report=report("--experiment", name),
        )


def test_users_text_is_no_path(awkward):
    assert {result.folder.parent for result in awkward.results} == {awkward.root / "outputs/runs"}


def test_users_text_survives_in_a_runs_command(awkward):
    with chdir(awkward.root):
        for result in awkward.pairs:
            overrides = shlex.split(result.tags["command"])[1:]
            assert run(*overrides, until="evaluate")[0].folder == result.folder


def test_users_text_is_no_query(awkward):
    assert len(awkward.report.rows) == 16


def test_users_text_is_no_html(awkward):
    assert "<script" not in awkward.report.page
    assert html.escape(AWKWARD_LABELS[0]) in awkward.report.page


def test_users_text_is_no_spreadsheet_formula(awkward):
    for file in awkward.root.glob("outputs/**/*.csv"):
        with file.open(encoding="utf-8") as lines:
            assert not any(cell.startswith("=") for row in csv.reader(lines) for cell in row)


@pytest.fixture(scope="module")
def narrow_output(tmp_path_factory, empty_store):
    """What a terminal of 70 columns shows of a table whose names are not in Latin script."""
    with new_project(tmp_path_factory, empty_store) as project:
        rows = "".join(f"{row},{row % 7},{'猫' if row > 20 else 'पक्षी'}\n" for row in range(60))
        project.write("t.csv", "体重,身長,label\n" + rows)
        env = {"FORCE_COLOR": "1", "COLUMNS": "70"}
        return project.pocketline("data=table", "data.train=t.csv", "validation=0.2", env=env)


def test_a_narrow_terminal_gets_whole_numbers(narrow_output):
    assert len(re.findall(r"pocket +(\S+% \(\d+/\d+\) +){3}", narrow_output)) == 1


def test_a_narrow_terminal_loses_the_vc_bound(narrow_output):
    assert "VC bound" not in narrow_output


def test_other_scripts_give_no_font_warnings(narrow_output):
    assert "Warning" not in narrow_output
