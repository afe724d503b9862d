"""The check on thumbnails, for models whose features miss tones and extent."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from imgsweep import load
from imgsweep.dataset.look import Look
from imgsweep.decisions import glance
from imgsweep.decisions.glance import SIDE, Glance
from imgsweep.matrix import Matrix
from imgsweep.pipeline.extraction import Extractor

LOOK = Look(count=1, width=SIDE, height=SIDE, same_size=True, colour=False)
PIXELS = Extractor.settle("pixels", {"size": SIDE, "deskew": False, "sqrt": True}, LOOK)


def fitted(rows, specimens):
    return Glance.fit(Matrix.of(np.float32(rows)), np.arange(len(rows)) % 2, specimens, PIXELS, checks=1)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_score_is_the_distance_to_the_nearest_thumbnail(channels):
    rows, queries = np.random.default_rng(0).integers(0, 256, (2, 300, SIDE * SIDE * channels), np.uint8)
    stage = fitted(rows, np.arange(300))
    views = zip(glance._views(queries), glance._views(rows), strict=True)
    squares = sum(cdist(own, known, "sqeuclidean") / known.var(axis=0).sum() for own, known in views)
    assert stage.apply(Matrix.of(queries)) * stage.params["limit"] == pytest.approx(squares.min(axis=1), rel=1e-3)


def test_repeat_shots_do_not_narrow_the_limit():
    shots, new = np.random.default_rng(0).integers(0, 256, (2, 200, SIDE * SIDE), np.uint8)
    stage = fitted(shots.repeat(4, axis=0), np.arange(200).repeat(4))
    assert (stage.apply(Matrix.of(new)) > 1).mean() <= 0.01


@pytest.mark.parametrize("specimens", [np.zeros(4, int), np.arange(4)])
def test_equal_thumbnails_still_give_a_limit(specimens):
    stage = fitted(np.full((4, SIDE * SIDE), 7), specimens)
    assert (stage.apply(Matrix.of(np.float32([[7] * SIDE**2, [200] * SIDE**2]))) > 1).tolist() == [False, True]


DIGITS = load_digits()
IMAGES = np.uint8(8 * DIGITS.images).repeat(2, axis=1).repeat(2, axis=2)


@pytest.mark.parametrize("count", [100, 1000])
def test_it_costs_well_under_a_hundredth_of_ordinary_images(count):
    rows, shares = PIXELS.apply(IMAGES[..., np.newaxis]), []
    for seed in range(10):
        known, new = np.split(np.random.default_rng(seed).permutation(rows), [count])
        shares.append((fitted(known, np.arange(count)).apply(Matrix.of(new)) > 1).mean())
    assert np.mean(shares) < 0.007


def test_it_tells_a_change_of_tone_that_gradients_cannot(run, tmp_path):
    run((IMAGES[:1200], DIGITS.target[:1200]), "hog", "knn k=1")
    model = load(tmp_path / "out")
    assert (model.unknown_scores(IMAGES[1200:]) > 1).mean() < 0.03  # by other writers
    assert set(model.predict(IMAGES[1200:] + 100)) == {"(unknown)"}


def test_spans_are_measured_band_by_band():
    planes = np.random.default_rng(0).integers(0, 256, (3, 5, SIDE, SIDE), np.uint8)
    spans = glance._views(planes.reshape(3, -1), bands=5)[2]
    expected = [[np.ptp(plane, axis=axis) for axis in (0, 1) for plane in image] for image in planes]
    np.testing.assert_array_equal(spans, np.reshape(expected, (3, -1)))
