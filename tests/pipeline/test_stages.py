"""Versions of stages, and what happens when one fails."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from imgsweep import load
from imgsweep.classifiers import family
from imgsweep.errors import InputError
from imgsweep.features import FEATURES, hog, lbp
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.model_file import save
from imgsweep.pipeline.rows import Classifier
from tests.inline import winner
from tests.support import write_class_folders


@pytest.fixture
def photos(tmp_path):
    return write_class_folders(tmp_path / "photos")


def broken(*args):
    raise TypeError("a bug")


def test_a_second_version_of_a_feature_leaves_models_of_the_first_unchanged(run, photos, tmp_path, monkeypatch):
    first = run(photos, "hog", "knn k=3", out=tmp_path / "first")
    before = load(tmp_path / "first").predict_with_confidence(photos)
    blind = SimpleNamespace(**vars(hog) | {"extract": lambda images, settled: 0 * hog.extract(images, settled)})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "hog_2", blind)
        patch.setitem(FEATURES.modules["hog"], 2, "hog_2")
        second = run(photos, "hog", "knn k=3", out=tmp_path / "second")
        assert winner(second)["cv"]["accuracy"] < 0.4 < winner(first)["cv"]["accuracy"]
        assert [load(tmp_path / name).only(Extractor).version for name in ("first", "second")] == [1, 2]
        np.testing.assert_equal(load(tmp_path / "first").predict_with_confidence(photos), before)
    with pytest.raises(InputError, match=r"needs a newer imgsweep.*version 2 of 'hog'"):
        load(tmp_path / "second")


def test_more_components_of_one_feature_recompute_no_other(run, photos):
    run(photos, "pixels pca=8", "knn k=1")
    timeline = run(photos, ["pixels pca=8", "lbp pca=300"], "knn k=1")["timeline"]
    assert timeline and not [span for span in timeline if "pixels" in span["task"]]


def test_a_feature_that_fails_spoils_no_other_and_keeps_its_traceback(run, photos, monkeypatch):
    monkeypatch.setattr(lbp, "extract", broken)
    results = run(photos, ["lbp", "hog", "hog+lbp"], "knn k=1")
    assert [trial["status"] for trial in results["trials"]] == ["failed", "ok", "failed"] and results["best"] == 1
    assert results["trials"][0]["error"] == "TypeError: a bug"
    assert "in broken" in results["trials"][0]["traceback"]


@pytest.mark.parametrize("step", ["fit", "predict"])
def test_a_winner_whose_refit_or_test_fails_gives_way(run, photos, tmp_path, monkeypatch, step):
    grid = "hog", ["knn k=3", "gaussian c=0.01"]
    best = run(photos, *grid, store=tmp_path / "other")
    monkeypatch.setattr(family(winner(best)["model"]["name"]), step, broken)
    results = run(photos, *grid)
    assert results["best"] == 1 - best["best"] and winner(results)["test"]
    assert results["trials"][best["best"]]["status"] == "failed"
    assert load(tmp_path / "out").description["model"] == winner(results)["model"]


def test_a_bug_while_predicting_is_not_blamed_on_the_file(run, photos, tmp_path, monkeypatch):
    run(photos, "hog", "knn k=1")
    model = load(tmp_path / "out")
    monkeypatch.setattr(hog, "extract", broken)
    with pytest.raises(TypeError, match="a bug"):
        model.predict(photos)


def test_a_model_that_lacks_its_parts_or_holds_nan_is_damaged(run, photos, tmp_path):
    run(photos, "hog", "svm C=1")
    model = load(tmp_path / "out")
    svm = model.only(Classifier)

    def with_arrays(**arrays):
        return [replace(svm, arrays={**svm.arrays, **arrays}) if stage is svm else stage for stage in model.stages]

    for stages in (
        [stage for stage in model.stages if not isinstance(stage, Extractor)],
        with_arrays(vectors=svm.arrays["vectors"][:0], multipliers=svm.arrays["multipliers"][:0]),
        with_arrays(bias=svm.arrays["bias"] * np.nan),
    ):
        save(replace(model, stages=stages), tmp_path / "changed")
        with pytest.raises(InputError, match="is damaged"):
            load(tmp_path / "changed")
