import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from imgsweep.errors import UnreadableImage
from imgsweep.reading.decoders.pictures import read_picture
from imgsweep.reading.decoders.settings import lenient
from imgsweep.reading.decoders.small import read_small
from tests.making import encode, photo

KINDS = [
    *((mode, "PNG", options) for mode in ("L", "RGB", "RGBA") for options in ({}, {"dpi": (300, 300)})),
    *((mode, "JPEG", options) for mode in ("L", "RGB") for options in ({}, {"progressive": True}, {"subsampling": 0})),
]


def assert_agrees_with_pillow(data):
    with lenient:
        if image := read_small(data):
            expected = read_picture(data, side=512, version=1)
            np.testing.assert_array_equal(image.pixels, expected.pixels, strict=True)
            assert (image.format, image.mode, image.alpha) == (expected.format, expected.mode, expected.alpha)
    return image is not None


@given(st.sampled_from(KINDS), st.integers(1, 80), st.integers(1, 80))
@example(("RGB", "JPEG", {}), 601, 403)
def test_the_pixels_are_pillows(kind, width, height):
    mode, format, options = kind
    assert assert_agrees_with_pillow(encode(photo(0, (width, height)).convert(mode), format, **options))


@settings(max_examples=500)
@given(
    st.sampled_from(KINDS), st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=2), st.integers(0, 30)
)
def test_a_damaged_file_never_gives_other_pixels(kind, changes, cut):
    mode, format, options = kind
    data = bytearray(encode(photo(0, (16, 16)).convert(mode), format, **options))
    for position, value in changes.items():
        data[position % len(data)] = value
    try:
        assert_agrees_with_pillow(bytes(data[: len(data) - cut]))
    except UnreadableImage:  # Pillow is stricter about some metadata, but missing pixels must be noticed
        assert format == "PNG" or not cut


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_an_orientation_or_a_large_size_is_left_to_pillow(format):
    exif = Image.Exif()
    exif[274] = 6
    assert read_small(encode(photo(0), format, exif=exif)) is None
    assert read_small(encode(Image.new("L", (1024, 1024)), format)) is None


def test_real_samples_agree(real_data):
    paths = [
        path for folder in ("formats", "trashnet/trash", "corel1k/0") for path in (real_data / folder).rglob("*.*")
    ]
    assert sum(assert_agrees_with_pillow(path.read_bytes()) for path in paths if path.is_file()) > 100
