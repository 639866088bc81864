"""MLflow's UI in a real browser. SCREENSHOT=docs/images/mlflow.png keeps the manual's picture."""

import json
import os
import re
import shutil
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from pipeline import run
from pipeline.commands.ui import VIEW
from tests.project import REPO, free_port, need

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def test_a_sweep_can_be_selected_sorted_grouped_and_compared(project, capsys):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    need(chromium, "needs Chromium on the PATH")
    run("data=digits", "pair=2v3", "model=pla")
    results = run(
        "data=digits", "pair=[0v1,4v6,2v8]", "model=pocket", "iterations=200", "plots.replay=4"
    )
    sweep = re.search("tags.sweeps LIKE .*", capsys.readouterr().out)[0]
    runs = project.runs()[:3]
    experiment, ids, port = runs[0].info.experiment_id, [r.info.run_id for r in runs], free_port()

    with (
        project.serving("pocketline", "ui", "--port", port, port=port) as url,
        sync_playwright() as p,
    ):
        page = p.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_viewport_size({"width": 1500, "height": 760})
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        expect.set_options(timeout=60_000)

        def visit(path, **query):
            page.goto("about:blank")
            page.goto(f"{url}/#/{path}{VIEW}&{urlencode(query)}")

        table = f"experiments/{experiment}/runs"
        visit(table, searchFilter=sweep, orderByKey="metrics.`E_out`", orderByAsc="true")
        ranked = sorted(results, key=lambda result: result.metrics["E_out"])
        expect(page.get_by_role("link", name=re.compile(r"^\dv\d "))).to_have_text(
            [r.name for r in ranked]
        )
        page.get_by_role("button", name="Close", exact=True).click()  # MLflow's assistant

        visit(table, searchFilter=sweep, compareRunsMode="CHART")
        curves = page.locator(".js-plotly-plot").first.locator(".scatterlayer .trace")
        expect(curves).to_have_count(2 * 3)  # MLflow draws each run raw and smoothed
        if screenshot := os.environ.get("SCREENSHOT"):
            page.wait_for_timeout(2000)
            page.screenshot(path=REPO / screenshot)

        visit(table)
        page.get_by_role("button", name="Group by").click()
        page.get_by_role("menuitemcheckbox", name="model", exact=True).click()
        expect(page.locator(".ag-row", has_text="Group: pocket").first).to_be_visible()

        visit("compare-runs", runs=json.dumps(ids), experiments=json.dumps([experiment]))
        expect(page.locator(".parcoords .y-axis").first).to_be_attached()
        page.get_by_text("boundary.png").first.dispatch_event("click")
        expect(page.locator("img[src^='blob:']:visible")).to_have_count(3)

        page.set_viewport_size({"width": 1500, "height": 2600})
        visit(f"{table}/{ids[0]}/model-metrics")
        expect(page.locator("img[src^='blob:']")).to_have_count(1)
        with page.expect_response(re.compile(r"step(%2B|\+)200")) as last_frame:
            slider = page.get_by_role("slider").last
            box = slider.bounding_box()
            slider.hover()
            page.mouse.down()
            page.mouse.move(box["x"] + 400, box["y"], steps=10)
            page.mouse.up()
        assert last_frame.value.ok
