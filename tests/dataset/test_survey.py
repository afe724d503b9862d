import numpy as np
import pytest

from imgsweep.dataset.look import Look
from imgsweep.dataset.survey import survey_shard
from imgsweep.reading.sources import from_arrays, open_images
from tests.making import encode, photo, surveyed, write


def test_arrays_and_files_are_surveyed_alike():
    rows = np.stack([photo(seed) for seed in range(5)])
    together, one_by_one = survey_shard(rows)[0], survey_shard([encode(row) for row in rows])[0]
    for name, values in together.items():
        np.testing.assert_allclose(values, one_by_one[name], atol=1e-3, err_msg=name)


def test_grey_saved_as_rgb_is_grey_until_one_image_has_colour(tmp_path):
    for kind, size in [("JPEG", (400, 300)), ("WEBP", (30, 20)), ("PNG", (700, 600))]:
        write(tmp_path, f"{kind}.{kind}", content=encode(photo(0, size).convert("L").convert("RGB"), kind))
    look = surveyed(open_images([tmp_path]))[2]
    assert (look.colour, look.same_size, look.width, look.height) == (False, False, 400, 300)
    assert surveyed(open_images([write(tmp_path, "colour.png")]))[2].colour


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float64])
def test_bytes_in_any_type_are_not_stretched(dtype):
    look = surveyed(from_arrays(np.arange(1, 13).reshape(2, 2, 3).astype(dtype)))[2]
    assert look == Look(count=2, width=3, height=2, same_size=True, colour=False, scale=(0, 255), peak=12)
