import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from sklearn.datasets import load_sample_image
from sklearn.metrics import adjusted_rand_score

from imgsweep.errors import InputError
from imgsweep.explore import METHODS, adjusted_rand, draw_contours, draw_regions, segment

every_method = pytest.mark.parametrize("method", METHODS)
PHOTO = load_sample_image("china.jpg")[::3, ::3]


def discs(height, width):
    y, x = np.indices((height, width)) / height
    return (np.hypot(y - 0.4, x - 0.35) < 0.25) + 2 * (np.hypot(y - 0.6, x - 1) < 0.2)


@every_method
@pytest.mark.parametrize("grain", [0, 6])
def test_plain_shapes_are_found(method, grain):
    truth = discs(200, 300)
    colours = np.array([[40, 60, 200], [220, 50, 40], [60, 200, 70]])
    image = (colours[truth] + np.random.default_rng(0).normal(0, grain, (200, 300, 3))).clip(0, 255)
    assert (segment(image, [3], method=method)[3] == truth).mean() > 0.97


def test_ncut_traces_edges_at_full_size():
    truth = discs(900, 1300) > 0
    labels = segment(np.where(truth, 220, 30).astype(np.uint8), [2])[2]
    assert (labels == truth).mean() > 0.998


@every_method
@settings(max_examples=25)
@given(image=arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.integers(1, 4))))
def test_regions_are_numbered_by_area_and_never_outnumber_k_or_the_colours(method, image):
    colours = len(np.unique(image.reshape(-1, image.shape[2]), axis=0))
    for k, labels in segment(image, [1, 2, 5], method=method).items():
        assert (labels.shape, labels.dtype) == (image.shape[:2], np.uint8)
        areas = np.bincount(labels.ravel())
        assert len(areas) <= min(k, colours)
        assert (np.diff(areas) <= 0).all()


@every_method
@pytest.mark.parametrize("shape", [(1, 2), (1, 50000), (9000, 2)])
def test_a_thin_picture_is_cut_at_its_edge(method, shape):
    truth = np.arange(shape[0] * shape[1]).reshape(shape) >= shape[0] * shape[1] / 2
    assert adjusted_rand(segment(truth * 255, [2], method=method)[2], [truth]) > 0.9


@every_method
def test_a_drawing_held_in_alpha_alone_is_seen(method):
    truth = discs(60, 90) == 1
    image = np.dstack([np.zeros((60, 90, 3)), truth * 255])
    assert (segment(image, [2], method=method)[2] == truth).mean() > 0.97


@every_method
def test_the_same_seed_gives_the_same_regions(method):
    first, second = (segment(PHOTO, [2, 5], method=method, seed=3) for _ in range(2))
    assert [first[k].max() + 1 for k in (2, 5)] == [2, 5]
    np.testing.assert_equal(first, second)


def test_a_large_map_is_scored_on_a_sample_to_three_places():
    labels = discs(2100, 2100).astype(np.uint8)
    masks = [labels > 0, np.roll(labels, 200, axis=1)]
    expected = np.mean([adjusted_rand_score(mask.ravel(), labels.ravel()) for mask in masks])
    assert adjusted_rand(labels, masks) == pytest.approx(expected, abs=1e-3)


def test_regions_are_filled_by_area_whatever_their_numbers():
    image = np.full((60, 90), 100, np.uint8)
    labels = discs(60, 90).astype(np.int32)
    drawn = draw_regions(image, labels)
    assert [len(np.unique(drawn[labels == region], axis=0)) for region in range(3)] == [1, 1, 1]
    assert len(np.unique(drawn.reshape(-1, 3), axis=0)) == 3
    np.testing.assert_array_equal(draw_regions(image, 70_000 - labels), drawn)


def test_contours_follow_the_borders_and_spare_the_original():
    image, labels = np.zeros((8, 12, 3), np.uint8), np.array([[0, 1]], np.uint8)
    drawn = draw_contours(image, labels, colour=(9, 9, 9))
    assert not image.any()
    assert np.flatnonzero(drawn.any(axis=(0, 2))).tolist() == [6]


def test_bad_input_is_refused():
    with pytest.raises(InputError, match=r"'slic'.*ncut"):
        segment(PHOTO, [2], method="slic")
    with pytest.raises(InputError, match="from 1 to 64"):
        segment(PHOTO, [65])
    with pytest.raises(InputError, match="shape"):
        adjusted_rand(np.zeros((2, 3)), [np.zeros((3, 2))])
    with pytest.raises(InputError, match="no mask"):
        adjusted_rand(np.zeros((2, 3)), [])


def test_ncut_agrees_with_people(real_data):
    scores = []
    for path in (real_data / "bsds/images").glob("*.jpg"):
        masks = [np.asarray(Image.open(mask)) for mask in (real_data / "bsds/masks").glob(f"{path.stem}_*.png")]
        scores.append(
            [adjusted_rand(labels, masks) for labels in segment(np.asarray(Image.open(path)), [2, 5]).values()]
        )
    assert (np.mean(scores, axis=0) >= [0.23, 0.33]).all()
