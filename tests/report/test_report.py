from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_fscore_support

from imgsweep import sweep
from imgsweep_orchestrator.output import naming, words
from imgsweep_orchestrator.output.results import Results
from tests.report.browser import pixels_of, texts
from tests.report.sweeps import HOSTILE, rewritten, run
from tests.support import imgsweep, read_csv, read_results, write_class_folders


def check_cells(page, folder, split, original):
    """Every cell counts and opens the very images that predictions.csv puts in it."""
    classes, expected = read_results(folder)["classes"], defaultdict(list)
    for row in read_csv(folder / "predictions.csv"):
        if row["split"] == split:
            name, label, predicted = (row[key].removeprefix("'") for key in ("image", "label", "predicted"))
            expected[label, predicted].append(name)
    assert page.locator(".cell").count() == len(expected)
    assert any(label != predicted for label, predicted in expected)
    for (label, predicted), names in expected.items():
        cell = page.locator(f'[data-cell="{classes.index(label)},{classes.index(predicted)}"]')
        assert cell.inner_text() == str(len(names))
        cell.click()
        shown = page.eval_on_selector_all("dialog img", "(images) => images.map((i) => [i.alt, i.src])")
        assert [name for name, _ in shown] == (names[:8] if label == predicted else names)
        assert (f"8 of {len(names)} images" in page.inner_text("dialog")) == (len(shown) < len(names))
        assert texts(page, "dialog bdi") == [label, predicted] * len(shown)
        for name, uri in shown:
            assert np.array_equal(pixels_of(uri), original(name))
        page.keyboard.press("Escape")
        page.wait_for_selector("dialog", state="detached")


def test_the_first_screen_answers_in_words(open_report, usual):
    page = open_report(usual)
    results = Results(**read_results(usual))
    best = results.winner
    assert (
        page.inner_text("h1")
        == {"knn": "Nearest neighbours", "gaussian": "A Gaussian model"}[best.model["name"]] + " on raw pixels"
    )
    assert texts(page, ".settings code") == [words.spec(best.model), "pixels"]
    assert page.inner_text(".verdict strong") == f"{best.test.balanced_accuracy:.2%}"
    said = [*words.performance(results), *words.rivals(results), *words.data_problems(results, examples=False)]
    for line in [*said, naming.metric_meaning(results.metric), words.class_score(results.weakest[0])]:
        assert line in page.text_content("header")
    for figure in (best.test.balanced_accuracy, *best.test.interval, results.corrected):
        assert f"{figure:.2%}" in page.inner_text("#methods")
    assert page.locator("#learning .point").count() == len(results.learning_curve) > 1
    assert page.locator("#families tr").count() == 3
    assert page.locator("#curves .scatterlayer .point").count() == 6
    assert page.locator("#timeline .barlayer .point").count() == len(results.timeline) > 0


def test_a_cell_opens_its_images(open_report, usual, home):
    check_cells(open_report(usual), usual, "test", lambda name: np.asarray(Image.open(home / "<b>data" / name)))


def test_hostile_names_stay_text(open_report, usual):
    page = open_report(usual, phone=True, scheme="dark")
    assert sorted(texts(page, "#classes h3 bdi")) == sorted(HOSTILE)
    assert f"{HOSTILE[2]}/<u>cut.png" in page.inner_text("#skipped")
    assert f"{HOSTILE[1]}/<i onclick=x>copy.png" in page.inner_text("#duplicates")
    assert "2 copies with 2 different labels" in page.inner_text("#duplicates")
    assert page.title().startswith("<b>data")
    assert page.locator("main script, main u, [onerror], [onclick]").count() == 0


def test_tables_and_galleries_agree_with_the_files(open_report, usual, home):
    page, classes = open_report(usual), read_results(usual)["classes"]
    tested = [row for row in read_csv(usual / "predictions.csv") if row["split"] == "test"]
    truth, predicted = ([row[key].removeprefix("'") for row in tested] for key in ("label", "predicted"))
    for column, values in enumerate(precision_recall_fscore_support(truth, predicted, labels=classes), start=2):
        shown = [float(text.rstrip("%")) for text in texts(page, f"#by-class td:nth-child({column})")]
        assert shown == pytest.approx(values * (100 if column < 5 else 1), abs=0.06)
    suspects = [row["image"].removeprefix("'") for row in read_csv(usual / "suspects.csv")][:24]
    assert texts(page, "#suspects figcaption > .small") == suspects != []
    mean = np.mean([Image.open(path) for path in (home / "<b>data" / classes[0]).glob("[0-9]*.png")], axis=0)
    assert np.abs(pixels_of(page.locator("img.mean").first.get_attribute("src")) - mean).max() <= 0.51


def test_the_keyboard_reaches_every_family_and_the_cells(open_report, usual):
    page = open_report(usual)
    page.focus("#family button:last-child")
    page.keyboard.press("Enter")
    assert page.inner_text("#mistakes h3").startswith(page.inner_text("#family button:last-child"))
    for key in ["Tab", *["ArrowDown"] * 2, *["ArrowRight"] * 2]:
        page.keyboard.press(key)
    assert page.get_attribute(":focus", "data-cell") == "2,2"
    page.keyboard.press("Enter")
    assert page.locator("dialog img").count() > 0
    page.keyboard.press("Escape")
    assert page.get_attribute(":focus", "data-cell") == "2,2"


def test_charts_follow_the_colour_scheme(open_report, usual):
    page, colour = open_report(usual), "getComputedStyle(document.querySelector('.xtick text')).fill"
    light = page.evaluate(colour)
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"(light) => {colour} !== light", arg=light)


def test_dim_arrays_of_two_classes_with_no_test_set(open_report, home):
    images = np.random.default_rng(0).integers(0, 17, (60, 8, 8), np.uint8)
    folder = run(home, "arrays", (images, ["</script>", "b"] * 30), test_size=0, metric="mcc")
    page = open_report(folder)
    assert "there is no test set" in page.inner_text(".verdict")
    assert "scored once" not in page.inner_text("main")
    assert "with no test set" in page.inner_text("#methods")
    check_cells(page, folder, "train", lambda name: np.rint(images[int(name)] * (255 / 16)))
    assert page.eval_on_selector("#classes img", "(image) => getComputedStyle(image).imageRendering") == "pixelated"


def test_rows_of_ready_features_are_listed_without_pictures(open_report, home):
    rows = np.random.default_rng(0).normal(size=(40, 5))
    page = open_report(run(home, "ready", (rows, ["a", "b"] * 20), features="values", models="knn k=1"))
    assert page.locator("#suspects figure").count() > 0
    assert page.locator("img, .absent").count() == 0


def test_no_folds_and_a_cached_run(open_report, home):
    for _ in range(2):
        folder = run(home, "no-folds", models=["knn k=1", "gaussian c=100"], folds=0)
    page = open_report(folder)
    assert "no winner is chosen" in page.inner_text("header")
    assert "cross-validation on" not in page.inner_text("#ranking")
    assert "no timeline" in page.inner_text("#run")
    assert page.locator("#curves, #suspects, #learning, .chart").count() == 0
    assert page.locator(".cell").count() > 0


@pytest.mark.parametrize("features", [["pixels", "pixels pca=500"], ["pixels pca=500"]])
def test_failed_trials(open_report, home, features):
    results = sweep(home / "<b>data", features, "knn k=1", out=home / "failed", store=home / "store", jobs=1)
    page = open_report(home / "failed")
    assert results["trials"][-1]["error"] in page.inner_text("#failures")
    assert results["trials"][-1]["error"] in page.inner_text("#ranking")
    assert (page.inner_text("h1") == "No combination succeeded.") == (len(features) == 1)


def test_shortcuts_are_set_beside_the_winner(open_report, usual, tmp_path):
    page = open_report(rewritten(usual, tmp_path, shortcuts=[{"property": "size", "score": 0.875}]))
    assert "size alone scores 87.50%" in page.inner_text("#warnings")
    assert texts(page, "#shortcuts tr:last-child td")[1].strip() == "87.50%"


def test_misses_and_false_alarms(open_report, home):
    folder = run(home, "normal", models="gaussian c=1000", normal=HOSTILE[0], max_miss=0.01)
    page = open_report(folder)
    decision = read_results(folder)["decision"]
    assert texts(page, ".verdict strong") == [f"{decision[rate]:.1%}" for rate in ("miss_rate", "false_alarm_rate")]
    assert f"Missed: {decision['missed']} of {decision['other_images']} other images" in page.inner_text("header")
    assert "cannot support a miss rate of 1%" in page.inner_text("#warnings")
    assert page.locator("#weakest, #learning, [onerror]").count() == 0
    curve, tested = page.eval_on_selector("#decision .chart", "(plot) => plot.data.map(({x, y}) => [x, y])")
    assert np.transpose(curve).tolist() == decision["curve"]
    assert tested == [[decision["false_alarm_rate"]], [decision["miss_rate"]]]


def test_an_evaluation(open_report, usual, home):
    data = write_class_folders(home / "new", [*HOSTILE[:2], "unknown"], each=6, side=16, seed=1)
    imgsweep("evaluate", usual, data, "--out", "evaluation", "--jobs", 1, cwd=home)
    page = open_report(home / "evaluation")
    assert "never learnt" in page.inner_text("header")
    assert page.locator("#ranking, #families").count() == 0
    assert "model.imgsweep" in page.inner_text("header .lead")
    assert "in 3 classes (6 each)" in page.inner_text("header")
    assert sorted(texts(page, "#by-class td:first-child")) == sorted([*HOSTILE[:2], "unknown"])
    check_cells(page, home / "evaluation", "test", lambda name: np.asarray(Image.open(data / name)))


def test_many_classes_of_noise_stay_within_the_size(open_report, home):
    images = np.random.default_rng(0).integers(0, 256, (2500, 32, 32, 3), np.uint8)
    folder = run(home, "many", (images, np.arange(2500) % 250), models="knn k=1", test_size=0, folds=2)
    page = open_report(folder, phone=True)
    page.locator(".pairs button").first.click()
    assert page.locator("dialog img").count() > 0
    page.keyboard.press("Escape")
    page.click("#classes .controls button")
    page.click("#classes .controls button")
    assert page.locator("#classes .class:has(img:not(.mean))").count() == 250
