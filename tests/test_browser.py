"""MLflow's UI in a real browser. SCREENSHOTS=FOLDER keeps what it saw."""

import os
import re
import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline import run
from pipeline.commands.main import dispatch
from tests.project import REPO, SLOW, SMALL, free_port, kill_tree, need, wait_for

pytestmark = pytest.mark.full

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    need(chromium, "needs Chromium on the PATH")
    with sync_playwright() as p:
        browser = p.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1", "file:")), lambda r: r.abort()
        )
        expect.set_options(timeout=60_000)
        yield page


@contextmanager
def opened(project, page):
    """The one link that `pocketline ui` prints, which is all that it prints."""
    with (project.root / "said.txt").open("w+") as said:
        ui = project.start("pocketline", "ui", "--port", free_port(), stdout=said)
        try:
            wait_for(lambda: (project.root / "said.txt").read_text().endswith("\n"))
            page.goto(re.search(r"http\S+", (project.root / "said.txt").read_text())[0])
            page.get_by_role("button", name="Close", exact=True).click(
                timeout=90_000
            )  # its assistant
            yield
        finally:
            kill_tree(ui)
    assert len((project.root / "said.txt").read_text().splitlines()) == 1


def keep(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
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


def test_one_link_opens_on_the_last_commands_table_curves_and_boundaries(project, page):
    run(*SMALL, "model=pla")
    results = run(
        *SMALL, "model=pocket", "features=[textbook,raw]", "iterations=200", "plots.replay=4",
        "tracking.experiment=later", "tracking.log_model=true",
    )  # fmt: skip
    ranked = sorted(results, key=lambda result: result.metrics["E_out"])
    with opened(project, page):
        names = page.get_by_role("link", name=re.compile(r"^\dv\d "))
        expect(names).to_have_text([f"4v9 pocket {r.params['features']}" for r in ranked])
        for column in ("E_in", "E_out", "features"):
            expect(page.get_by_role("columnheader", name=column).first).to_be_in_viewport(ratio=0.9)
        expect(page.get_by_text(f"{ranked[0].metrics['E_out']}"[:5]).first).to_be_in_viewport()
        keep(page, "mlflow_table")

        page.locator("label:has(input[value=CHART])").click()
        for k, key in enumerate(("E_in", "E_out")):
            chart = page.locator(".js-plotly-plot").nth(k)
            expect(chart).to_be_in_viewport(ratio=0.95)
            expect(page.get_by_text(f"4v9 pocket raw ({key})")).to_be_in_viewport()
            assert chart.evaluate("chart => chart.layout.yaxis.type") == "log"
        keep(page, "mlflow")

        pictures = page.locator("img[src^='blob:']")
        scroll_to(page, pictures.nth(1))
        left, right = (pictures.nth(k).bounding_box() for k in (0, 1))
        assert left["y"] == right["y"] and left["width"] == right["width"] > 400
        keep(page, "mlflow_boundaries")

        scroll_to(page, slider := page.get_by_role("slider", disabled=False).last)
        with page.expect_response(re.compile(r"replay(%2B|\+)step(%2B|\+)0")) as first_frame:
            slider.hover()
            page.mouse.down()
            page.mouse.move(0, slider.bounding_box()["y"], steps=10)
            page.mouse.up()
        assert first_frame.value.ok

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
