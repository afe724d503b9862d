import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from imgsweep import sweep
from imgsweep_orchestrator.plan import learning
from imgsweep_orchestrator.plan.trials import Training
from tests.support import striped_image

RNG = np.random.default_rng(0)
LABELS = np.arange(150) % 3
IMAGES = np.stack([striped_image(RNG, label, 8) for label in LABELS])


def run(tmp_path, feature, model, **options):
    where = {"out": tmp_path / "out", "store": tmp_path / "store", "jobs": 1, "quiet": True}
    return sweep((IMAGES, LABELS), feature, model, **where, **options)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 25)), min_size=2, max_size=80), st.integers(1, 4))
def test_samples_are_nested_whole_specimens_that_are_never_queried(rows, folds):
    labels, specimens = np.array(rows).T
    fold = specimens % folds if folds > 1 else specimens % 2 - 1
    if fold.max() < 0:
        return
    training = Training.of(np.arange(len(rows)), labels, fold, specimens)
    for side in learning.cut_sides(training, np.arange(len(rows), dtype=np.uint64)):
        assert (training.fold[side.queries] >= 0).all()
        for smaller, sample in zip([[], *side.samples], side.samples, strict=False):
            assert set(smaller) <= set(sample)
            assert np.array_equal(np.flatnonzero(np.isin(specimens, specimens[sample])), sample)
            assert not set(specimens[sample]) & set(specimens[side.queries])
            assert set(labels[side.queries]) <= set(labels[sample])


def test_each_point_is_scikit_learns_on_training_images_alone(tmp_path, monkeypatch):
    cut, seen = learning.cut_sides, []
    monkeypatch.setattr(learning, "cut_sides", lambda *args: seen.append((args[0].rows, cut(*args))) or seen[0][1])
    results = run(tmp_path, "pixels pca=4", "knn k=1")
    [(rows, sides)] = seen
    assert len(rows) == results["images"]["train"]
    x, y = IMAGES.reshape(150, -1)[rows].astype(float), LABELS[rows]
    *points, last = results["learning_curve"]
    assert last == {"images": 96, "score": pytest.approx(results["trials"][0]["cv"]["balanced_accuracy"])}
    assert len(points) == 3
    for share, point in enumerate(points):
        model = make_pipeline(PCA(4, svd_solver="full"), KNeighborsClassifier(1))
        predicted = [model.fit(x[s.samples[share]], y[s.samples[share]]).predict(x[s.queries]) for s in sides]
        truth = np.concatenate([y[side.queries] for side in sides])
        assert point["score"] == pytest.approx(balanced_accuracy_score(truth, np.concatenate(predicted)))
        assert point["images"] == pytest.approx(96 * learning.SHARES[share], abs=2)


@pytest.mark.parametrize(("feature", "model"), [("pixels", "knn k=31"), ("pixels pca=31", "gaussian c=100")])
def test_a_sample_too_small_for_the_winner_is_left_out_for_good(tmp_path, feature, model):
    assert [point["images"] for point in run(tmp_path, feature, model)["learning_curve"]] == [48, 96]
    assert run(tmp_path, feature, model)["tasks"]["computed"] == 0


def test_a_large_training_part_gets_one_side_and_smaller_samples():
    rows = np.arange(40_000)
    [side] = learning.cut_sides(Training.of(rows, rows % 2, rows % 5, rows), rows.astype(np.uint64))
    assert [len(sample) for sample in side.samples] == [1000, 2000, 4000]
    assert len(side.queries) == 3000


def test_under_a_budget_the_curve_waits_for_the_finals_and_is_the_same(tmp_path):
    free, bounded = (
        run(tmp_path / name, "pixels", "knn k=1", budget=b) for name, b in (("free", None), ("bounded", "1h"))
    )
    assert free["learning_curve"] == bounded["learning_curve"] != []
    assert [span["stage"] for span in bounded["timeline"]][-6:] == ["learn"] * 6
