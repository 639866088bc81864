"""MLflow's UI in a real browser. SCREENSHOTS=FOLDER keeps what it saw."""

import os
import re
import shutil
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from pipeline import run
from pipeline.commands.main import dispatch
from pipeline.results.run_result import RunResult
from tests.project import REPO, SLOW, SMALL, Project, free_port, kill_tree, need, wait_for

pytestmark = pytest.mark.full

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    need(chromium, "needs Chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


def new_page(browser):
    """Return a laptop's window, which can reach only this machine."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.route(
        lambda url: not url.startswith(("http://127.0.0.1", "file:")), lambda route: route.abort()
    )
    return page


@contextmanager
def opened(project, page):
    """Open the one link that `pocketline ui` prints, and check that it prints nothing else."""
    output = project.root / "output.txt"
    with output.open("w+") as file:
        ui = project.start("pocketline", "ui", "--port", free_port(), stdout=file)
        try:
            wait_for(lambda: output.read_text().endswith("\n"))
            link = re.search(r"http\S+", output.read_text())[0]
            page.goto(link)
            close_assistant = page.get_by_role("button", name="Close", exact=True)
            close_assistant.click(timeout=90_000)
            yield link
        finally:
            kill_tree(ui)
    assert len(output.read_text().splitlines()) == 1


def keep(page, name):
    folder = os.environ.get("SCREENSHOTS")
    if folder:
        page.wait_for_timeout(2000)
        page.screenshot(path=REPO / folder / f"{name}.png")


def scroll_to(page, locator):
    page.mouse.move(736, 500)
    for _ in range(40):
        if locator.count() and locator.bounding_box()["y"] + locator.bounding_box()["height"] < 770:
            return expect(locator).to_be_in_viewport(ratio=0.95)
        page.mouse.wheel(0, 60)
        page.wait_for_timeout(150)
    keep(page, "lost")
    pytest.fail("it never came into view")


@dataclass
class LastCommand:
    """The UI of a project that ran two commands, and the results of the second, the best first."""

    page: Page
    link: str
    ranked: list[RunResult]

    def table(self):
        self.page.goto(self.link)
        return self.page

    def charts(self):
        self.table().locator("label:has(input[value=CHART])").click()
        expect(self.page.locator(".js-plotly-plot").first).to_be_visible()
        return self.page


@pytest.fixture(scope="module")
def last_command(tmp_path_factory, empty_store, browser):
    project = Project(tmp_path_factory.mktemp("browser"), store=empty_store)
    with chdir(project.root):
        run(*SMALL, "model=pla")
        results = run(
            *SMALL,
            "model=pocket",
            "features=[textbook,raw]",
            "iterations=200",
            "plots.replay=4",
            "tracking.experiment=later",
            "tracking.log_model=true",
        )
    ranked = sorted(results, key=lambda result: result.metrics["E_out"])
    with new_page(browser) as page, opened(project, page) as link:
        yield LastCommand(page, link, ranked)


def test_the_link_opens_on_the_last_commands_runs_with_the_best_first(last_command):
    names = last_command.table().get_by_role("link", name=re.compile(r"^\dv\d "))
    features = [result.params["features"] for result in last_command.ranked]
    expect(names).to_have_text([f"4v9 pocket {name}" for name in features])


def test_the_table_shows_the_errors_and_the_setting_that_varies(last_command):
    page = last_command.table()
    for column in ("E_in", "E_out", "features"):
        expect(page.get_by_role("columnheader", name=column).first).to_be_in_viewport(ratio=0.9)
    least_error = last_command.ranked[0].metrics["E_out"]
    expect(page.get_by_text(str(least_error)[:5]).first).to_be_in_viewport()
    keep(page, "mlflow_table")


def test_the_charts_show_both_curves_on_a_log_scale(last_command):
    page = last_command.charts()
    for position, key in enumerate(("E_in", "E_out")):
        chart = page.locator(".js-plotly-plot").nth(position)
        expect(chart).to_be_in_viewport(ratio=0.95)
        expect(page.get_by_text(f"4v9 pocket raw ({key})")).to_be_in_viewport()
        assert chart.evaluate("chart => chart.layout.yaxis.type") == "log"
    keep(page, "mlflow")


def test_two_boundaries_stand_side_by_side_and_can_be_read(last_command):
    page = last_command.charts()
    pictures = page.locator("img[src^='blob:']")
    scroll_to(page, pictures.nth(1))
    left = pictures.nth(0).bounding_box()
    right = pictures.nth(1).bounding_box()
    assert left["y"] == right["y"]
    assert left["width"] == right["width"] > 400
    keep(page, "mlflow_boundaries")


def test_the_replays_slider_goes_back_to_the_first_frame(last_command):
    page = last_command.charts()
    scroll_to(page, page.locator("img[src^='blob:']").nth(1))
    slider = page.get_by_role("slider", disabled=False).last
    scroll_to(page, slider)
    with page.expect_response(re.compile(r"replay(%2B|\+)step(%2B|\+)0")) as first_frame:
        slider.hover()
        page.mouse.down()
        page.mouse.move(0, slider.bounding_box()["y"], steps=10)
        page.mouse.up()
    assert first_frame.value.ok


def test_the_logged_models_are_listed(last_command):
    page = last_command.table()
    page.get_by_role("link", name="Models", exact=True).click()
    expect(page.get_by_role("link", name="model", exact=True).nth(1)).to_be_in_viewport()
    keep(page, "mlflow_models")


def test_a_long_run_is_seen_while_it_runs_and_is_finished_once_after_a_kill(project, page):
    for name, text in SLOW.items():
        project.write(name, text)
    (project.root / "hold").touch()
    command = ["pocketline", *SMALL, "model=held"]
    process = project.start(*command)
    try:
        wait_for(lambda: any("progress" in logged.data.tags for logged in project.runs()))
        with opened(project, page):
            expect(page.get_by_role("link", name="4v9 held")).to_be_in_viewport()
            expect(page.get_by_role("gridcell", name="training")).to_be_in_viewport()
            keep(page, "mlflow_live")
    finally:
        process.kill()
    wait_for(lambda: project.runs()[0].info.status == "KILLED")
    (project.root / "hold").unlink()
    start = time.monotonic()
    project.sh(*command)
    (logged,) = project.runs()
    assert (logged.info.status, logged.data.tags["progress"]) == ("FINISHED", "done")
    assert 1000 <= logged.info.end_time - logged.info.start_time < 1000 * (time.monotonic() - start)


def test_the_report_fits_a_phone(project, page):
    run(*SMALL, "pair=[4v9,3v8]", "iterations=[10,30]", "pick=[any,cyclic]", "folds=2")
    dispatch(["report"])
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((project.root / "outputs/report/report.html").as_uri())
    expect(page.get_by_role("columnheader", name="E_out").first).to_be_in_viewport(ratio=1)
    for summary in page.locator("details:not([open]) > summary").element_handles():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
