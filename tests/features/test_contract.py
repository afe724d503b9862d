"""What every feature promises."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsweep.errors import InputError
from imgsweep.features import FEATURES, feature
from tests.features.helpers import DIGITS, PHOTOS, noise, settle

PLAIN = [name for name in FEATURES if name not in ("dino", "embedding", "values")]
VARIANTS = [(name, {}) for name in PLAIN] + [
    ("pixels", {"deskew": True, "sqrt": True}),
    ("pixels", {"deskew": True, "size": 1}),
    ("hog", {"deskew": True, "rescale": True}),
    ("lbp", {"invariant": True}),
    ("histogram", {"channels": "rgb", "bins": 8}),
]
sides = st.sampled_from([1, 2, 7, 28, 33, 300])


@pytest.mark.parametrize(("name", "keys"), VARIANTS)
@settings(max_examples=25)
@given(
    look=st.sampled_from([PHOTOS, DIGITS]),
    shape=st.tuples(st.just(3), sides, sides, st.sampled_from([1, 3])),
    dtype=st.sampled_from([np.uint8, np.float32]),
)
def test_any_image_gives_a_finite_row_that_ignores_its_batch(name, keys, look, shape, dtype):
    settled = json.loads(json.dumps(settle(name, look, **keys)))
    images = noise(*shape).astype(dtype)
    images[1] = 255
    images.flags.writeable = False
    rows = feature(name).extract(images, settled)
    assert rows.shape == (3, feature(name).width(settled))
    assert rows.dtype in (np.uint8, np.float32)
    assert np.isfinite(rows).all()
    np.testing.assert_array_equal(rows, [feature(name).extract(image[None], settled)[0] for image in images])


@pytest.mark.parametrize(("name", "keys"), VARIANTS)
def test_a_long_batch_may_be_cut_anywhere(name, keys):
    images, settled = noise(70, 28, 28, 1), settle(name, DIGITS, **keys)
    parts = [feature(name).extract(part, settled) for part in np.split(images, [1, 24, 45])]
    np.testing.assert_array_equal(np.concatenate(parts), feature(name).extract(images, settled))


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("look", [PHOTOS, DIGITS])
def test_grey_saved_as_rgb_is_still_grey(name, look):
    images, settled = noise(2, 28, 28, 1), settle(name, look)
    rows = feature(name).extract(images, settled)
    np.testing.assert_array_equal(feature(name).extract(images.repeat(3, axis=3), settled), rows)


@pytest.mark.parametrize("name", PLAIN)
def test_one_more_photo_changes_no_setting(name):
    assert settle(name, PHOTOS) == settle(name, replace(PHOTOS, count=1001, width=381, height=259))


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match=r"'sift'.*pixels"):
        feature("sift")


def test_importing_features_loads_nothing_heavy():
    code = "import sys; from imgsweep.features import *; [feature(name) for name in FEATURES]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "imgsweep.features.embedding" in loaded
    assert not {"numba", "torch", "transformers", "sklearn", "scipy"} & set(loaded)
