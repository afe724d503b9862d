"""A caller's own functions and estimators."""

import threading
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import imgsweep
from imgsweep.classifiers import FAMILIES
from imgsweep.errors import InputError
from imgsweep.features import FEATURES
from tests.inline import winner
from tests.support import read_csv


def test_closures_and_objects_reach_real_processes_and_the_model_asks_for_its_function(digits, tmp_path):
    step = 2

    def coarse(image):
        return image[::step]

    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    results = imgsweep.sweep(digits, coarse, pipeline, out=tmp_path, store=tmp_path / "store", folds=2, jobs=1)
    assert (results.table[0]["feature"], results.table[0]["model"]) == ("coarse", "Pipeline")
    assert not (FEATURES.own or FAMILIES.own or hasattr(pipeline, "classes_"))
    x, train = (
        digits[0][:, ::2].reshape(240, -1),
        [row["split"] == "train" for row in read_csv(tmp_path / "predictions.csv")],
    )
    expected = list(map(str, pipeline.fit(np.float32(x[train]), digits[1][train]).predict(x)))
    assert imgsweep.load(tmp_path, coarse).predict(digits[0], always_answer=True) == expected
    with pytest.raises(InputError, match="needs your function 'coarse'"):
        imgsweep.load(tmp_path)
    with pytest.raises(InputError, match="'coarse' has changed"):
        imgsweep.load(tmp_path, {"coarse": lambda image: image[1::2]})
    step = 4
    assert results.model.predict(digits[0], always_answer=True) == expected


def test_a_function_that_changes_only_for_real_images_is_not_served_from_the_cache(run, digits, tmp_path):
    gain = tmp_path / "gain"

    def scaled(image):
        return image if image.min() > 0 or image.max() % 15 else image * float(gain.read_text())

    scores = []
    for text in "10":
        gain.write_text(text)
        scores.append(winner(run(digits, scaled, "knn k=1", folds=2))["cv"]["accuracy"])
    assert scores[0] > 0.9 and scores[1] < 0.4
    assert (tmp_path / "out" / "earlier-1" / "model.imgsweep").exists()


def test_a_changed_estimator_is_not_served_from_the_cache(run, digits):
    forests = [ExtraTreesClassifier(10, max_depth=depth) for depth in (1, None)]
    shallow, deep = (winner(run(digits, "pixels", forest, folds=2))["cv"]["accuracy"] for forest in forests)
    assert shallow < deep - 0.05


def test_objects_take_names_keys_and_joins(run, digits):
    def hog(image, axis=0):
        return image.sum(axis=axis)

    features = [hog, partial(hog, axis=1), {"sums axis=0,1 pca=4": hog, "pixels+ink": np.count_nonzero}]
    results = run(digits, features, {"Trees n_estimators=2,3": ExtraTreesClassifier()}, folds=2)
    table = sorted(results.table, key=lambda row: row["trial"])
    assert [row["feature"] for row in table[::2]] == [
        "hog_2",
        "hog_3",
        "sums axis=0 pca=4",
        "sums axis=1 pca=4",
        "pixels+ink",
    ]
    assert [row["model"] for row in table[:2]] == ["Trees n_estimators=2", "Trees n_estimators=3"]
    assert {row["status"] for row in table} == {"ok"} and table[0]["cv"] != table[2]["cv"]


def test_an_object_needs_no_more_than_fit_and_predict(run, digits):
    class Nearest:
        def fit(self, x, y):
            self.x, self.y = x, y

        def predict(self, x):
            return self.y[np.square(x[:, None] - self.x).sum(axis=2).argmin(axis=1)]

    own, knn = run(digits, "pixels", [Nearest(), "knn k=1"], folds=2)["trials"]
    assert (own["cv"], own["test"]) == (knn["cv"], knn["test"])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: image[image > 200], "as many for every image"),
        (lambda image: np.nan if image[0, 0] == 0 else 1, "NaN or infinity"),
        (lambda image: 1 / int(image[0, 0]), "ZeroDivisionError"),
    ],
)
def test_a_function_that_fails_on_an_image_spoils_no_other_feature(run, digits, function, message):
    good, bad = run(digits, ["pixels", function], "knn k=1", folds=2)["trials"]
    assert good["status"] == "ok" and message in bad["error"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": lambda image: np.random.default_rng().random(3)}, "other numbers each time"),
        ({"features": lambda image: "round"}, "failed on a made-up test image"),
        ({"features": 7}, "a SPEC or a function"),
        ({"features": {"hog": np.mean}}, "one new name"),
        ({"features": partial(np.mean, out=threading.Lock())}, "cannot be sent"),
        ({"models": LinearRegression()}, "a SPEC or a classifier"),
        ({"features": np.mean, "broker": "redis://127.0.0.1:1"}, "workers never run"),
    ],
)
def test_what_cannot_work_is_refused(run, digits, given, message):
    with pytest.raises(InputError, match=message):
        run(digits, **given)
    assert not (FEATURES.own or FAMILIES.own)
