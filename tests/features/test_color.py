import colorsys

import numpy as np
import pytest

from imgsweep.features import color
from tests.features.helpers import extract, noise


def test_colours_fall_in_their_bins():
    colours = [(250, 30, 10)] * 3 + [(40, 70, 100)]
    expected = np.zeros((16, 6, 6))
    for colour in colours:
        hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(colour, 255))
        expected[int(hue * 16), int(saturation * 6), int(value * 6)] += 1 / 4
    row = extract("color", np.array(colours, np.uint8).reshape(1, 2, 2, 3))[0]
    np.testing.assert_allclose(row**3, expected.ravel(), atol=1e-6)


def test_a_grey_set_gets_a_histogram_of_brightness():
    image = noise(1, 30, 30, 1)
    np.testing.assert_allclose(extract("color", image)[0] ** 3, np.bincount(image.ravel() // 8) / 900, atol=1e-6)


@pytest.mark.parametrize("side", [5, 28, 100])
@pytest.mark.parametrize("bins", [[1, 1, 32], [1, 1, 7], [16, 6, 6]])
def test_a_grey_image_gives_the_row_of_its_rgb_form(bins, side):
    images = noise(70, side, side, 1)
    rows = (color.extract(one, {"bins": bins}) for one in (images, images.repeat(3, axis=3)))
    np.testing.assert_array_equal(*rows, strict=True)
