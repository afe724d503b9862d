import numpy as np
import pytest

from imgsweep.decisions import novelty
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.novelty import RIDGE, Novelty
from imgsweep.decisions.vitals import vitals
from imgsweep.matrix import Matrix
from tests.decisions.making import extractors, model_of
from tests.support import striped_image


def novelty_of(x, specimens=None):
    specimens = np.arange(len(x)) if specimens is None else specimens
    return Novelty.fit(Matrix.of(x.astype(np.float32)), specimens % 2, specimens, np.arange(x.shape[1]))


def distances(known, queries, ridge):
    centred, away = known - known.mean(axis=0), queries - known.mean(axis=0)
    return ridge * np.vecdot(away @ np.linalg.inv(centred.T @ centred + ridge * np.eye(known.shape[1])), away)


@pytest.mark.parametrize("width", [5, 80])
def test_it_is_the_mahalanobis_distance_with_each_specimen_left_out(width, monkeypatch):
    rng, specimens = np.random.default_rng(0), np.arange(40) // 4
    x, queries = np.split(rng.normal(3, 2, (50, width)), [40])
    roots = []
    monkeypatch.setattr(novelty, "limit_of", lambda values, checks: roots.append(values) or 1.0)
    ridge = RIDGE * x.var(axis=0).sum()
    found = novelty_of(x, specimens).apply(Matrix.of(queries.astype(np.float32)))
    np.testing.assert_allclose(found, distances(x, queries, ridge), rtol=1e-2)
    left_out = np.concatenate([distances(x[specimens != one], x[specimens == one], ridge) for one in range(10)])
    np.testing.assert_allclose(roots[0] ** 2, left_out + ridge / 36, rtol=1e-3)  # with the doubt about the mean


@pytest.mark.parametrize(("specimens", "each", "runs"), [(10, 1, 60), (60, 1, 30), (40, 8, 10), (1500, 1, 2)])
def test_it_costs_under_a_hundredth_of_new_specimens_and_finds_strangers(specimens, each, runs):
    rng, costs, found = np.random.default_rng(0), [], []
    axes = rng.normal(size=(6, 40))

    def draw(count, each):
        own = rng.standard_t(8, (count, 6)) @ axes + rng.normal(0, 0.3, (count, 40))
        return own.repeat(each, axis=0) + rng.normal(0, 0.05, (count * each, 40))

    for _ in range(runs):
        stage = novelty_of(draw(specimens, each), np.arange(specimens).repeat(each))
        costs.append((stage.apply(Matrix.of(draw(2000, 1))) > 1).mean())
        strangers = rng.normal(0, 6**0.5, (100, 40))  # no further from the mean
        found.append((stage.apply(Matrix.of(strangers)) > 1).mean())
    assert np.mean(costs) < 0.01
    assert specimens < 40 or np.mean(found) > 0.95


@pytest.mark.parametrize("x", [np.ones((6, 3)), np.eye(2), np.eye(2, 5000).repeat(20, axis=0)])
def test_degenerate_rows_are_known(x):
    for specimens in (None, np.zeros(len(x), int)):
        stage = novelty_of(x, specimens)
        assert 0 < stage.params["limit"] < np.inf and stage.arrays["axes"].shape[1] <= novelty.MOST_COLUMNS
        assert specimens is not None or (stage.apply(Matrix.of(x)) <= 1).all()


@pytest.mark.parametrize("feature", ["pixels size=2", "hog", "color", "lbp"])
def test_dead_frames_are_unknown_whatever_the_feature(feature):
    rng = np.random.default_rng(0)
    images = [striped_image(rng, kind % 2, side=32) for kind in range(80)]
    model = model_of(images[:60], np.arange(60) % 2, extractors(feature), "knn k=3")
    frames = [rng.normal(level, noise, (32, 32, 3)) for level in (0, 128, 255) for noise in (0, 3, 60)]
    frames = [frame.clip(0, 255).astype(np.uint8) for frame in frames]
    assert set(model.predict(frames)) == {"(unknown)"}
    assert set(model.predict(frames, always_answer=True)) <= set(model.classes)
    assert "(unknown)" not in model.predict(images[60:])


def test_frames_like_the_training_images_are_not_dead():
    noise = np.random.default_rng(0).integers(0, 256, (40, 16, 16, 1), np.uint8)
    blank = np.zeros((1, 16, 16, 1), np.uint8)
    assert not FrameCheck.fit(vitals(noise[:20])).apply(vitals(noise[20:])).any()
    assert FrameCheck.fit(vitals(noise)).apply(vitals(blank)).all()
    assert not FrameCheck.fit(vitals(np.concatenate([noise, blank]))).apply(vitals(blank)).any()


def test_vitals_bear_any_values():
    odd = np.array([np.nan, np.inf, -1e300, 1]).reshape(1, 2, 2, 1)
    assert np.isfinite(vitals(odd)).all() and np.isfinite(vitals(np.ones((1, 1, 1, 5), np.int32))).all()
