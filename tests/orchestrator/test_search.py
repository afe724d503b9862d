"""The default search: its rounds, the network, the budget and Ctrl-C."""

import time

import numpy as np
import pytest
from sklearn.datasets import load_digits

from imgsweep import load
from imgsweep.classifiers import FAMILIES, svm
from imgsweep.features import dino
from imgsweep_orchestrator.plan import networks
from imgsweep_orchestrator.search import allowance, driver
from imgsweep_tasks.steps import models
from tests.features import tiny_dino
from tests.inline import ran, winner
from tests.support import findings, read_results, write_class_folders

DIGITS = load_digits()
SOME_DIGITS = (np.uint8(DIGITS.images[:500]), DIGITS.target[:500])
METRIC = "balanced_accuracy"


@pytest.fixture
def photos(tmp_path):
    return write_class_folders(tmp_path / "photos", each=30)


def notes(results):
    return " ".join(results["search"]["notes"])


def test_a_grid_goes_on_past_its_edges_on_every_key(run, monkeypatch):
    for name in set(FAMILIES) - {"svm"}:
        monkeypatch.delitem(FAMILIES.modules, name)
    monkeypatch.setattr(svm, "default_path", lambda outline: [0.3, 1])
    monkeypatch.setattr(svm, "default_settings", lambda outline: [{"gamma": 5e-5}, {"gamma": 2e-5}])
    results = run(SOME_DIGITS, "pixels")
    assert winner(results)["model"]["C"] > 1 and winner(results)["cv"][METRIC] > 0.97
    assert max(trial["model"]["gamma"] for trial in ran(results)) > winner(results)["model"]["gamma"] >= 5e-5
    assert results["edges"] == []


def test_what_was_dropped_would_not_have_won_and_the_run_repeats(run, tmp_path):
    np.savez(tmp_path / "digits.npz", images=SOME_DIGITS[0], labels=SOME_DIGITS[1])
    results = run(tmp_path / "digits.npz")
    assert len(ran(results)) < len(results["trials"]) / 2
    run(config=tmp_path / "out" / "sweep.toml", out=tmp_path / "again", store=tmp_path / "empty")
    assert findings(tmp_path / "again") == findings(tmp_path / "out")
    (tmp_path / "full.toml").write_text((tmp_path / "out" / "sweep.toml").read_text().replace("dropped = true", ""))
    full = run(config=tmp_path / "full.toml")
    assert len(ran(full)) == len(results["trials"])
    assert winner(full)["cv"][METRIC] - winner(results)["cv"][METRIC] <= 0.005


def test_a_large_set_is_searched_on_a_sample_and_scored_on_all(run, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "SAMPLE_ROWS", 300)
    results = run("digits")
    assert "Lines were screened on" in notes(results)
    assert winner(results)["test"][METRIC] > 0.97
    assert sum(span["stage"] == "trial" for span in results["timeline"]) > len(ran(results))
    run(config=tmp_path / "out" / "sweep.toml", out=tmp_path / "again")
    assert findings(tmp_path / "again") == findings(tmp_path / "out")


def test_without_the_network_the_sweep_goes_on_and_says_so(run, photos, tmp_path):
    results = run(photos)
    assert "network was not tried" in notes(results) and "--offline" in notes(results)
    assert "network was not tried" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert not any("dino" in trial["feature"]["name"] for trial in results["trials"])


def test_a_saved_model_carries_its_network(run, photos, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dino, "weights", lambda settled, offline: tiny_dino.weights())
        run(photos, "dino+color dino.size=28", "ridge")
    tested = {row["image"]: row["predicted"] for row in findings(tmp_path / "out")[3] if row["split"] == "test"}
    model = load(tmp_path / "out")
    assert model.predict([photos / name for name in tested], always_answer=True) == list(tested.values())


@pytest.fixture
def network(monkeypatch):
    """Stands in for the network with one that reads the first pixel, and notes how many images it has seen."""
    seen = []

    def extract(images, settled, weights):
        seen.append(len(images))
        return np.float32(images[:, 0, 0, :1].repeat(dino.width(settled), axis=1))

    monkeypatch.setattr("imgsweep_tasks.steps.decisions.TIMED_SECONDS", 0)
    monkeypatch.setattr(networks, "FEWEST_SCOUTS", 60)
    monkeypatch.setattr(dino, "weights", lambda settled, offline: {})
    monkeypatch.setattr(dino, "width", lambda settled: 4)
    monkeypatch.setattr(dino, "extract", extract)
    return seen


def marked(in_first_pixel):
    """Noise whose class shows in the first pixel, for the network; or else faintly all over, for cheap features."""
    rng, labels = np.random.default_rng(0), np.arange(500) % 2
    images = rng.integers(0, 200, (500, 20, 20, 3), np.uint8)
    if in_first_pixel:
        images[:, 0, 0, 0] = 100 + labels
    else:
        images[:, 1:] += np.uint8(labels * 40 * (rng.random(500) < 0.9))[:, None, None, None]
    return images, labels


def test_a_network_that_pays_on_a_sample_sees_each_image_once(run, network):
    results = run(marked(in_first_pixel=True))
    assert winner(results)["feature"]["name"].startswith("dino") and winner(results)["test"][METRIC] == 1
    assert 500 <= sum(network) <= 504  # and it is timed on one image, twice, for each of its two features
    assert any(trial["feature"]["name"].startswith("dino+") for trial in ran(results))


def test_a_costly_network_that_does_not_pay_sees_only_the_sample(run, network, monkeypatch):
    monkeypatch.setattr(dino, "cost", lambda settled: 1)
    results = run(marked(in_first_pixel=False))
    assert "on a sample, so it was not run" in notes(results) and 0 < sum(network) < 100


def test_a_network_that_would_pay_but_does_not_fit_comes_with_its_command(run, network, monkeypatch):
    monkeypatch.setattr(dino, "cost", lambda settled: allowance.DEFAULT_WORK / 400)
    results = run(marked(in_first_pixel=True), seed=3)
    assert "On a sample it gained" in notes(results) and "--seed 3 --budget " in notes(results)
    assert sum(network) < 100
    budget = notes(results).split("--budget ")[1].split()[0]
    assert winner(run(marked(in_first_pixel=True), seed=3, budget=budget))["test"][METRIC] == 1


def after_so_many_trials(monkeypatch, count, act):
    real, calls = models.trial, iter(range(10**6))

    def trial(workspace, **args):
        if next(calls) == count:
            act()
        return real(workspace, **args)

    monkeypatch.setattr(models, "trial", trial)


def interrupt():
    raise KeyboardInterrupt


def test_after_the_first_round_ctrl_c_leaves_a_report_and_a_model(run, tmp_path, monkeypatch):
    after_so_many_trials(monkeypatch, 60, interrupt)
    with pytest.raises(KeyboardInterrupt, match="best so far"):
        run(SOME_DIGITS)
    results = read_results(tmp_path / "out")
    assert results["search"]["stopped"] == "interrupt" and 50 <= len(ran(results)) <= 60
    assert (tmp_path / "out" / "report.html").exists() and load(tmp_path / "out").predict(SOME_DIGITS[0][:1]) == ["0"]


def test_during_the_first_round_it_leaves_nothing(run, tmp_path, monkeypatch):
    after_so_many_trials(monkeypatch, 3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(SOME_DIGITS)
    assert not (tmp_path / "out").exists()


def test_when_the_budget_runs_out_whole_lines_are_kept_and_the_rest_dropped(run, tmp_path, monkeypatch):
    clock = time.monotonic
    after_so_many_trials(monkeypatch, 60, lambda: monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600))
    np.savez(tmp_path / "digits.npz", images=SOME_DIGITS[0], labels=SOME_DIGITS[1])
    results = run(tmp_path / "digits.npz", budget="1h")
    assert results["search"]["stopped"] == "budget" and winner(results)["test"] and len(ran(results)) <= 61
    again = run(config=tmp_path / "out" / "sweep.toml")
    assert [(trial["model"], trial["cv"]) for trial in again["trials"]] == [
        (t["model"], t["cv"]) for t in results["trials"]
    ]


def test_a_budget_too_short_for_a_named_grid_still_gives_an_answer(run):
    results = run(SOME_DIGITS, "pixels", ["knn k=1,3", "svm C=1,10 kernel=rbf,linear"], budget=0.001)
    assert [trial["status"] for trial in results["trials"]] == ["ok"] * 2 + ["dropped"] * 4
