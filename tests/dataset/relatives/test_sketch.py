import tracemalloc

import numpy as np
import pytest

from tests.dataset.relatives.searching import sketched
from tests.making import encode, photo


def test_arrays_and_files_are_sketched_alike():
    rows = np.stack([photo(seed) for seed in range(5)])
    together, one_by_one = sketched(rows), sketched([encode(row) for row in rows])
    assert together["point_count"].min() > 50
    for name, values in together.items():
        np.testing.assert_allclose(values, one_by_one[name], atol=1 if values.itemsize == 1 else 1e-3, err_msg=name)


def test_the_pattern_is_an_area_average():
    image = np.random.default_rng(0).integers(0, 256, (21, 37), np.uint8)
    slow = np.kron(image, np.ones((16, 16))).reshape(16, 21, 16, 37).mean(axis=(1, 3)).ravel()
    arrays = sketched(image[None])
    np.testing.assert_allclose(arrays["tone"][0], [slow.mean(), slow.std()], rtol=1e-4)
    centred = slow - slow.mean()
    np.testing.assert_allclose(arrays["pattern"][0], centred * 127 / np.abs(centred).max(), atol=0.51)


@pytest.mark.parametrize("shape", [(1, 1_000_000), (1_000_000, 1), (12, 200_000)])
def test_a_very_long_image_takes_little_memory(shape):
    image = np.random.default_rng(0).integers(0, 256, (1, *shape), np.uint8)
    sketched(image[:, :50, :50])  # the imports
    tracemalloc.start()
    sketched(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
