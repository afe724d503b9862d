from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from imgsweep.reading import decode
from imgsweep.reading.bare import read_bare
from tests.making import encode, photo

KINDS = [
    *((mode, "PNG", options) for mode in ("L", "RGB", "RGBA") for options in ({}, {"dpi": (300, 300)})),
    *((mode, "JPEG", options) for mode in ("L", "RGB") for options in ({}, {"progressive": True}, {"subsampling": 0})),
]


def assert_agrees_with_open(data):
    if (pixels := read_bare(data)) is not None:
        with patch.object(decode, "read_bare", lambda data: None):
            np.testing.assert_array_equal(pixels, decode.read_raw(data, side=512)[0], strict=True)
    return pixels is not None


@given(st.sampled_from(KINDS), st.integers(1, 256), st.integers(1, 256))
def test_the_pixels_are_those_of_image_open(kind, width, height):
    mode, format, options = kind
    assert assert_agrees_with_open(encode(photo(0, (width, height)).convert(mode), format, **options))


@settings(max_examples=1000)
@given(
    st.sampled_from(KINDS), st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=2), st.integers(0, 30)
)
def test_no_damaged_file_is_let_through(kind, changes, cut):
    mode, format, options = kind
    data = bytearray(encode(photo(0, (16, 16)).convert(mode), format, **options))
    for position, value in changes.items():
        data[position % len(data)] = value
    assert_agrees_with_open(bytes(data[: len(data) - cut]))


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_file_with_an_orientation_is_not_bare(format):
    exif = Image.Exif()
    exif[274] = 6
    assert read_bare(encode(photo(0), format, exif=exif)) is None


def test_real_samples_agree(real_data):
    paths = [path for folder in ("formats", "trashnet/trash") for path in (real_data / folder).rglob("*.*")]
    assert sum(assert_agrees_with_open(path.read_bytes()) for path in paths if path.is_file()) > 100
