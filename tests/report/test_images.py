"""Looking at mistakes, suspects and sets."""

from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest
from PIL import Image

from tests.report.browser import pixels_of, texts
from tests.report.sweeps import LONG_NAMES, run
from tests.support import read_csv


@pytest.mark.parametrize("phone", [False, True])
def test_a_mistake_a_suspect_and_a_copy_open_large_with_their_file(open_report, photos, home, phone):
    page = open_report(photos, phone=phone)
    for place in ("#suspects", "#duplicates", "dialog"):
        if place == "dialog":
            page.click(".cell.mistake")
        page.click(f"{place} .enlarge")
        path = Path(page.inner_text(".viewer pre"))
        assert path == home / "photos" / page.get_attribute(".stage img", "alt")
        assert Path(url2pathname(page.get_attribute(".viewer a", "href").removeprefix("file://"))) == path
        shown = pixels_of(page.get_attribute(".stage img", "src"))
        assert shown.shape[1] >= 256 <= page.locator(".stage img").bounding_box()["width"]
        assert np.corrcoef(np.ravel(Image.open(path).resize(shown.shape[1::-1])), shown.ravel())[0, 1] > 0.98
        page.click(".viewer >> text=Copy")
        assert page.evaluate("getSelection().toString()").strip() == str(path)
        page.click(".viewer >> text=Close")


def test_a_conflicting_set_counts_its_labels(open_report, photos):
    page = open_report(photos)
    assert page.inner_text("#duplicates h3") == "7 copies with 2 different labels"
    assert page.inner_text("#duplicates .tally") == "even \N{MULTIPLICATION SIGN} 5, odd \N{MULTIPLICATION SIGN} 2"
    assert page.locator("#duplicates img").count() == 7
    assert "Fix the labels of 1 set of copies" in page.inner_text("#next")


def test_where_pictures_run_out_names_do_not_and_close_stays_in_sight(open_report, photos, home, monkeypatch):
    monkeypatch.setattr("imgsweep_orchestrator.output.report.sweep.MOST_DATA_BYTES", 0)
    folder = run(home, "no-room", home / "photos", features="color", models="knn k=1", test_size=0)
    page = open_report(folder, phone=True)
    page.tap('[data-cell="1,0"]')
    wrong = [
        row["image"]
        for row in read_csv(folder / "predictions.csv")
        if (row["label"], row["predicted"]) == ("odd", "even")
    ]
    assert texts(page, "dialog figcaption > .small") == wrong
    assert page.locator("dialog .absent").count() == len(wrong) > 8
    page.locator("dialog .enlarge").last.scroll_into_view_if_needed()
    assert page.eval_on_selector("dialog .content", "(content) => content.scrollTop") > 0
    assert 0 < page.locator("dialog >> text=Close").bounding_box()["y"] < 100
    page.locator("dialog .enlarge").last.tap()
    assert page.inner_text(".viewer pre").endswith(Path(wrong[-1]).name)


@pytest.mark.parametrize("phone", [False, True])
def test_a_matrix_of_40_long_names_has_them_all_and_a_key(open_report, wide, phone):
    page = open_report(wide, phone=phone)
    for axis in ("rows", "columns"):
        assert len(set(texts(page, f".names.{axis} span"))) == 40
    assert texts(page, ".matrix .axis") == ["predicted class", "true class"]
    assert "share of the true class" in page.inner_text(".shading")
    cell = page.locator(".cell.mistake").last
    box = cell.bounding_box()
    for axis, index, start, length in zip(
        ("rows", "columns"), cell.get_attribute("data-cell").split(","), "yx", ("height", "width"), strict=True
    ):
        name = page.locator(f'.names.{axis} span[title="{LONG_NAMES[int(index)]}"]').bounding_box()
        assert name[start] < box[start] + box[length] / 2 < name[start] + name[length]
