import math

import numpy as np
import pytest

from imgsweep.features import hog
from tests.features.helpers import DIGITS, PHOTOS, extract, noise, settle


def slow_hog(plane, cells, orientations):
    side, padded = len(plane), np.pad(plane.astype(float), 1, mode="edge")
    pooled = np.zeros((cells, cells, orientations))
    for y, x in np.ndindex(plane.shape):
        dy, dx = padded[y + 2, x + 1] - padded[y, x + 1], padded[y + 1, x + 2] - padded[y + 1, x]
        turn = math.atan2(dy, dx) / (2 * math.pi) * orientations
        off = abs((turn - np.arange(orientations) + orientations / 2) % orientations - orientations / 2)
        for row, column in np.ndindex(cells, cells):
            away = math.dist([(y + 0.5) * cells / side, (x + 0.5) * cells / side], [row + 0.5, column + 0.5])
            pooled[row, column] += math.hypot(dx, dy) * np.maximum(1 - off, 0) * math.exp(-((away / 0.5) ** 2) / 2)
    return np.sqrt(pooled / pooled.sum()).ravel()


@pytest.mark.parametrize(("cells", "orientations"), [(4, 12), (3, 5), (1, 2)])
def test_it_matches_a_loop_over_pixels(cells, orientations):
    image = noise(1, 16, 16, 1)
    row = extract("hog", image, cells=cells, orientations=orientations)[0]
    np.testing.assert_allclose(row, slow_hog(image[0, :, :, 0], cells, orientations), atol=1e-5)


def test_brightness_and_contrast_do_not_matter():
    image = noise(1, 28, 28, 1).astype(np.float32)
    np.testing.assert_allclose(extract("hog", image / 4 + 100), extract("hog", image), atol=1e-6)


def test_deskew_removes_a_shift():
    image = np.pad(noise(1, 8, 8, 1), [(0, 0), (10, 10), (10, 10), (0, 0)])
    shifted = np.roll(image, (3, -4), axis=(1, 2))
    np.testing.assert_allclose(extract("hog", shifted, deskew=True), extract("hog", image, deskew=True), atol=1e-3)


def test_rescale_removes_a_change_of_size():
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    rings = np.stack([255 * np.exp(-((radius / size - 1) ** 2) * 20) for size in (10, 18)]).astype(np.float32)
    plain, rescaled = (extract("hog", rings[..., None], rescale=rescale) for rescale in (False, True))
    assert np.linalg.norm(rescaled[0] - rescaled[1]) < 0.1 * np.linalg.norm(plain[0] - plain[1])


def test_the_grid_suits_the_images():
    assert [hog.width(settle("hog", look)) for look in (DIGITS, PHOTOS)] == [7 * 7 * 12, 5 * 5 * 12]
