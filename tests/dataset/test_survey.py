import numpy as np

from imgsweep.reading.sources import open_images
from tests.making import encode, photo, survey_of, surveyed, write


def test_arrays_and_files_are_surveyed_alike():
    rows = np.stack([photo(seed) for seed in range(5)])
    together, one_by_one = survey_of(rows), survey_of([encode(row) for row in rows])
    for name in vars(together).keys() - {"format"}:
        np.testing.assert_array_equal(getattr(together, name), getattr(one_by_one, name), err_msg=name)


def test_grey_saved_as_rgb_is_grey_until_one_image_has_colour(tmp_path):
    for kind, size in [("JPEG", (400, 300)), ("WEBP", (30, 20)), ("PNG", (700, 600))]:
        write(tmp_path, f"{kind}.{kind}", content=encode(photo(0, size).convert("L").convert("RGB"), kind))
    look = surveyed(open_images([tmp_path]))[2]
    assert (look.colour, look.same_size, look.width, look.height) == (False, False, 400, 300)
    assert surveyed(open_images([write(tmp_path, "colour.png")]))[2].colour
