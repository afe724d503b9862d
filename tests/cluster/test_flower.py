"""Flower, started as docker-compose.yml starts it, and read in a browser."""

import os
import shutil
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from flower.utils.search import parse_query
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from imgsweep_orchestrator.engine.runners.cluster import searchable
from tests.cluster.harness import sweep, until
from tests.support import read_results

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())


@pytest.fixture
def page():
    if not shutil.which("chromium") and os.environ.get("CI") != "true":
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])
        yield browser.new_page(viewport={"width": 1800, "height": 900})


def start_flower(cluster):
    port = cluster.other_ports[0]
    command = [word.replace("$$", "$") for word in COMPOSE["services"]["flower"]["entrypoint"]]
    environment = {
        "CELERY_BROKER_URL": cluster.broker,
        "FLOWER_ADDRESS": "127.0.0.1",
        "FLOWER_PORT": str(port),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": "",
    }
    flower = cluster.start("flower", command, environment)

    def knows_a_worker():
        assert flower.poll() is None, flower.output
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/workers?json=1") as answer:
            return b"worker-" in answer.read()

    until(knows_a_worker)
    return f"http://127.0.0.1:{port}"


def test_scores_and_the_reasons_of_failures_are_a_click_away(cluster, page):
    cluster.workers(1, jobs=2)
    address = start_flower(cluster)
    cluster.fault("hog-1")
    cluster.fault("hang-2")
    run = cluster.run(*sweep([0, 1, 2]), "--feature", "pixels pca=8", "--folds", 2, "--time-limit", 4)
    scored = run.findings()[0][0]
    metric = read_results(run.out)["settings"]["metric"]

    page.goto(f"{address}/tasks")
    rows = page.locator("#tasks-table tbody tr")
    expect(rows.first).to_contain_text("digits, run ")
    expect(page.locator("th[aria-sort=descending]").first).to_have_text("Received")

    page.get_by_role("searchbox").fill("name:trial threshold=0")
    expect(rows).to_have_count(2)
    rows.filter(has_not_text="pca").get_by_role("link").first.click()  # a name with the word "on"
    page.wait_for_url("**/tasks?name=*")
    expect(rows.filter(has_not_text="pca")).to_contain_text(f"{round(scored['cv'][metric], 4)}")
    expect(page.locator("#task-search-error")).to_be_hidden()

    for threshold, reason in ((1, "ran out of memory"), (2, "time limit of 4 s")):
        page.goto(f"{address}/tasks?state=FAILURE")
        row = rows.filter(has_text=f"threshold={threshold}").first
        expect(row).to_contain_text(reason)
        row.locator("a[href*='/task/']").click()
        expect(page.locator("#task-page")).to_contain_text(reason)


@given(st.lists(st.sampled_from(["on", "OR", "AND", "NOT", "-1", "(a", '"', "k=3"]) | st.text(min_size=1), max_size=9))
def test_flower_can_search_for_any_name(words):
    parse_query(f"name:{searchable(' '.join(['trial', *words]))}")
    assert searchable("trial knn k=3") == "trial knn k=3"
