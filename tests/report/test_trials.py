"""The ranking and the curves."""

import shlex
import shutil

import pytest
from PIL import Image

from imgsweep import load
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.results import Results
from tests.report.browser import texts
from tests.report.sweeps import rewritten, with_more_trials
from tests.support import imgsweep, read_results

KNN = '#curves .panel:has(h3:text-matches("^knn"))'
GAUSSIAN = '#curves .panel:has(h3:text-matches("^gaussian"))'


def listed(page):
    return [int(text.removeprefix("trial ")) for text in texts(page, "#ranking td:last-child")]


def drawn(page, panel, fields):
    """These fields of each line, by name."""
    lines = page.eval_on_selector(f"{panel} .chart", "(plot) => plot.data.filter((trace) => trace.name)")
    return {line["name"]: fields(line) for line in lines}


def test_the_ranking_sorts_and_filters(open_report, usual):
    page = open_report(usual)
    assert listed(page) == words.ranking(Results(**read_results(usual)))
    page.click("#ranking th:last-child button")
    queries = {
        "": range(6),
        "KNN pix": range(3),
        "k=1": [0],
        "k = 1,15": [0, 2],
        "c=1e3": [4],
        "trial 4": [4],
        "15": [2],
    }
    for query, trials in queries.items():
        page.fill("#ranking [type=search]", query)
        assert listed(page) == list(trials), query
    page.fill("#ranking [type=search]", "nothing")
    assert "Nothing matches" in page.inner_text("#ranking")


def test_a_rows_command_exports_that_row_and_never_one_of_another_run(open_report, usual, home, tmp_path):
    def command(page):
        page.fill("#ranking [type=search]", "c=10000")
        page.click("#ranking td:last-child button")
        return shlex.split(page.inner_text("dialog pre"), posix=True)[1:]

    model = tmp_path / "model.imgsweep"
    imgsweep(*command(open_report(usual)), "--out", model, "--store", home / "store", "--jobs", 1, cwd=tmp_path)
    assert load(model).description["model"] == {"name": "gaussian", "c": 10000}
    shutil.copy(usual / "report.html", tmp_path)
    assert command(open_report(tmp_path)) == ["export", ".", "--trial", "5"]


def test_thousands_of_combinations_and_the_keyboard_after_show_more(open_report, usual, tmp_path):
    page = open_report(rewritten(usual, tmp_path, trials=with_more_trials(usual, 6000)))
    assert "of 6,006 are here" in page.inner_text("#ranking")
    page.focus("#ranking >> text=Show more")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == f"trial {listed(page)[10]}"
    page.fill("#ranking [type=search]", "c=4321.5")
    assert listed(page) == [4326]


def test_a_dropped_trial_says_so_and_has_no_command(open_report, usual, tmp_path):
    *trials, last = with_more_trials(usual, 1)
    dropped = last | {"status": "dropped", "cv": None, "folds": None, "tied": False}
    page = open_report(rewritten(usual, tmp_path, trials=[*trials, dropped]))
    assert "dropped" in page.inner_text("#ranking tbody tr:last-child")
    assert page.locator("#ranking tbody tr:last-child button, #failures").count() == 0


def test_any_key_is_plotted_at_its_best_and_a_feature_keeps_its_colour(open_report, wide):
    page = open_report(wide)
    assert sorted(texts(page, f"{KNN} .heading button")) == ["k", "pca", "weights"]
    assert "against pca" in page.inner_text(f"{GAUSSIAN} h3")
    page.click(f"{KNN} .heading >> text='k'")
    colours = drawn(page, KNN, lambda line: line["line"]["color"])
    assert colours["pixels pca=4"] == colours["pixels"] != colours["color"]
    assert drawn(page, GAUSSIAN, lambda line: line["line"]["color"]) == {"pixels": colours["pixels"]}

    page.click(f"{KNN} .heading >> text=pca")
    knn = [trial for trial in read_results(wide)["trials"] if trial["model"]["name"] == "knn"]
    best = [max(t["cv"]["balanced_accuracy"] for t in knn if t["feature"].get("pca") == pca) for pca in (4, 8, 16)]
    assert drawn(page, KNN, lambda line: line["y"]) == {"pixels": pytest.approx(best, abs=1e-4)}


def test_lines_are_hidden_zoomed_and_saved_on_white(open_report, wide, tmp_path):
    page = open_report(wide, scheme="dark")

    def span():
        return page.eval_on_selector(f"{KNN} .chart", "({layout}) => layout.yaxis.range[1] - layout.yaxis.range[0]")

    page.click(f"{KNN} .heading >> text='k'")
    whole = span()
    page.click(f"{KNN} .legend >> text=color")
    assert "color" not in drawn(page, KNN, len)
    before = span()
    page.click(f"{KNN} >> text=Zoom in")
    assert span() == pytest.approx(before / 2)
    for kind in ("SVG", "PNG"):
        with page.expect_download() as saving:
            page.click(f"{KNN} >> text=Save {kind}")
        saving.value.save_as(tmp_path / saving.value.suggested_filename)
    assert "pixels pca=8" in (tmp_path / "knn-against-k.svg").read_text(encoding="utf-8")
    assert Image.open(tmp_path / "knn-against-k.png").convert("RGBA").getpixel((2, 2)) == (255, 255, 255, 255)
    page.click(f"{KNN} >> text=Reset")
    assert "color" in drawn(page, KNN, len)
    assert span() == pytest.approx(whole)
