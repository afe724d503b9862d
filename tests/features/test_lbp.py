import numpy as np
import pytest

from tests.features.helpers import extract, noise

RINGS = [
    [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)],
    [(0, 3), (2, 2), (3, 0), (2, -2), (0, -3), (-2, -2), (-3, 0), (-2, 2)],
]


def slow_histogram(plane, ring, stands_out):
    def is_uniform(bits):
        return sum(bits[i] != bits[i - 1] for i in range(8)) <= 2

    uniform = [bits for bits in (f"{code:08b}" for code in range(256)) if is_uniform(bits)]
    counts, last = np.zeros(59), len(plane) - 1
    for (y, x), centre in np.ndenumerate(plane):
        around = [plane[min(max(y + dy, 0), last), min(max(x + dx, 0), last)] for dy, dx in ring]
        bits = "".join(str(int(stands_out(int(value) - int(centre)))) for value in around)
        counts[uniform.index(bits) if is_uniform(bits) else 58] += 1
    return counts / plane.size


def test_the_first_scale_matches_a_loop_over_pixels():
    image = noise(1, 16, 16, 1)
    tests = [lambda step: step > 0, lambda step: step > 40, lambda step: step < -40]
    expected = np.ravel([slow_histogram(image[0, :, :, 0], ring, test) for test in tests for ring in RINGS])
    np.testing.assert_allclose(extract("lbp", image, margin=40)[0, : len(expected)] ** 3, expected, atol=1e-6)


@pytest.mark.parametrize("invariant", [True, False])
def test_only_the_invariant_form_ignores_a_quarter_turn(invariant):
    image = noise(1, 33, 33, 3)  # an odd side halves symmetrically
    rows = [extract("lbp", i, size=33, invariant=invariant) for i in (image, np.rot90(image, axes=(1, 2)))]
    assert np.array_equal(*rows) == invariant
