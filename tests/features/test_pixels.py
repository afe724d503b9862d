import numpy as np
import pytest

from imgsweep.features import pixels
from tests.features.helpers import PHOTOS, extract, noise, settle


@pytest.mark.parametrize("shape", [(8, 8, 1), (112, 92, 1), (32, 32, 3)])
def test_small_images_stay_as_they_are(shape):
    images = noise(2, *shape)
    rows = extract("pixels", images)
    assert rows.dtype == np.uint8
    np.testing.assert_array_equal(rows, images.reshape(2, -1))


def test_photos_are_reduced_by_averaging():
    assert pixels.width(settle("pixels", PHOTOS)) == 32 * 32 * 3
    images = noise(1, 12, 12, 1)
    np.testing.assert_allclose(
        extract("pixels", images, size=4)[0], images.reshape(4, 3, 4, 3).mean((1, 3)).ravel(), atol=0.5
    )


def test_square_roots_keep_the_range():
    images = np.array([0, 255 / 4, 255], np.float32).reshape(1, 1, 3, 1)
    np.testing.assert_allclose(extract("pixels", images, sqrt=True), [[0, 127.5, 255]])


@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0)])
def test_deskew_stands_a_slanted_stroke_up_in_the_middle(paper, ink):
    slanted, upright = np.full((2, 1, 21, 21, 1), paper, np.uint8)
    slanted[0, np.arange(2, 11), np.arange(4, 13)] = ink
    upright[0, 6:15, 10] = ink
    np.testing.assert_allclose(extract("pixels", slanted, deskew=True), upright.reshape(1, -1), atol=0.01)
