import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from imgsweep.errors import UnreadableImage
from imgsweep.explore.originals import read_picture
from imgsweep.pipeline.levels import Levels, to_levels
from imgsweep.previews import thumbnail
from imgsweep.reading.decode import read_image, read_raw, read_shard
from imgsweep.reading.memory import from_images
from imgsweep.reading.sources import open_images
from tests.making import decode, encode, in_256_colours, photo, survey_of, surveyed, write

KINDS = ["PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP", "PPM", "AVIF", "JPEG2000"]
HEIC = Path(__file__).parents[1] / "fixtures/photo.heic"  # of photo(0)
PHOTO = in_256_colours(photo(0, (192, 128)))  # few enough colours for a GIF


def error(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_formats(kind):
    pixels = decode(encode(PHOTO, kind))
    assert (pixels.shape, pixels.dtype) == ((128, 192, 3), np.uint8)
    assert error(pixels, PHOTO) < 6


def test_heic_is_read_and_half_of_it_is_not():
    data = HEIC.read_bytes()
    assert error(decode(data), photo(0)) < 6
    with pytest.raises(UnreadableImage):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_file_is_never_padded(kind):
    data = encode(photo(0, (256, 256)), kind)
    with pytest.raises(UnreadableImage):
        decode(data[: len(data) // 2])
    assert len(survey_of([data, data[: len(data) // 2]], errors := {})) == 1 and list(errors) == [1]


@pytest.mark.parametrize(("mode", "channels"), [("CMYK", 3), ("P", 3), ("1", 1), ("L", 1), ("LA", 1), ("RGBA", 3)])
def test_modes(mode, channels):
    image = PHOTO.convert(mode)
    pixels = decode(encode(image, "TIFF"))
    np.testing.assert_array_equal(pixels, np.atleast_3d(image.convert("RGB" if channels == 3 else "L")), strict=True)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "GIF"])
def test_the_first_frame(kind):
    assert error(decode(encode(PHOTO, kind, save_all=True, append_images=[photo(1)])), PHOTO) < 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(kind, orientation):
    image = PHOTO.copy()
    image.getexif()[0x0112] = orientation
    upright, data = ImageOps.exif_transpose(image), encode(image, kind, exif=image.getexif())
    assert error(decode(data), upright) < 6
    assert tuple(survey_of([data]).size[0]) == upright.size


def test_orientation_of_16_bit_colour():
    deep = np.asarray(PHOTO).astype(np.uint16) * 257
    data = cv2.imencode(".tif", deep[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1].tobytes()
    planar, turned = (struct.pack("<HHIH", tag, 3, 1, value) for tag, value in [(284, 1), (274, 6)])
    assert error(decode(data.replace(planar, turned), (0, 65535)), np.rot90(PHOTO, -1)) < 0.01


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_ink_on_a_transparent_background_stays_visible(ink, paper):
    drawing = np.full((8, 8, 4), ink, np.uint8)
    drawing[..., 3] = 255 * np.eye(8)
    expected = np.where(np.eye(8), ink, paper)
    np.testing.assert_array_equal(decode(encode(drawing))[..., 0], expected)
    np.testing.assert_array_equal(next(read_shard(drawing[None], {})).pixels[0, ..., 0], expected)
    np.testing.assert_array_equal(read_picture(encode(drawing)), drawing)


@pytest.mark.parametrize(
    ("ending", "dtype", "top", "channels"),
    [
        (".png", np.uint16, 65535, 1),
        (".png", np.uint16, 4095, 1),
        (".png", np.uint16, 4095, 3),
        (".pgm", np.uint16, 4095, 1),
        (".tif", np.uint16, 4095, 3),
        (".tif", np.float32, 0.5, 1),
    ],
)
def test_deep_images_keep_their_values(tmp_path, ending, dtype, top, channels):
    ramp = np.linspace(0, top, 32 * 32 * channels).reshape(32, 32, channels)
    images = [(ramp * gain).astype(dtype) for gain in (1, 0.05)]
    for name, image in zip("ab", images, strict=True):
        write(tmp_path, name + ending, content=cv2.imencode(ending, image[..., ::-1])[1].tobytes())
    decoded = np.concatenate(
        [b.pixels for b in read_shard([file.read() for file in open_images([tmp_path]).images], {})]
    )
    np.testing.assert_array_equal(decoded, np.stack(images))


def test_values_that_are_not_numbers():
    images = np.array([[[1.5, np.nan, 3.5]], [[np.nan] * 3]])
    dataset, survey, _ = surveyed(from_images(images))
    levels = Levels.fit(survey)
    assert ([image.path for image in dataset.skipped], levels.params["ranges"]) == (["1"], [[1.5, 3.5]])
    assert levels.apply(dataset.images[..., np.newaxis])[0].ravel().tolist() == [0, 0, 255]


def test_only_very_large_jpegs_are_reduced():
    large = encode(photo(0, (2405, 1203)), "JPEG")
    assert decode(large).shape == (602, 1203, 3)
    assert read_picture(large).shape == (1203, 2405, 3)
    assert error(decode(large), photo(0, (1203, 602))) < 2
    assert decode(encode(photo(0, (1500, 1000)), "JPEG")).shape == (1000, 1500, 3)


def test_batches_are_in_order_without_the_unreadable():
    rows = np.random.default_rng(0).integers(0, 256, (9, 600, 600), np.uint8)
    batches = [batch.pixels for batch in read_shard(rows, {})]
    assert len(batches) > 1
    np.testing.assert_array_equal(np.concatenate(batches)[..., 0], rows)
    small, errors = rows[:, :8, :8], {}
    files = [encode(small[0]), b"", encode(small[1]), encode(PHOTO), encode(small[2])]
    batches = list(read_shard(files, errors))
    assert ([batch.positions.tolist() for batch in batches], list(errors)) == ([[0, 2], [3], [4]], [1])
    np.testing.assert_array_equal(batches[0].pixels[..., 0], small[:2])


def test_thumbnails_fit_and_are_stretched():
    small = thumbnail(np.full((40, 80, 1), 8, np.uint8), 20, 16)
    np.testing.assert_array_equal(small, np.full((10, 20, 1), 128, np.uint8), strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(KINDS[:7]), st.dictionaries(st.integers(0, 120), st.integers(0, 255), max_size=3))
def test_a_damaged_file_gives_pixels_or_our_error(kind, changes):
    data = bytearray(encode(photo(0, (16, 16)), kind))
    for position, value in changes.items():
        data[position % len(data)] = value
    try:
        assert decode(bytes(data)).shape[2] in (1, 3)
    except UnreadableImage as reason:
        assert str(reason)


def test_real_formats_agree_with_a_second_decoder(real_data):
    dataset = open_images([real_data / "formats"])
    compared = 0
    for file in dataset.images:
        pixels = raw_bytes(read_raw(file.read(), side=None)[0][np.newaxis])[0]
        opaque = pixels.shape[2] in (1, 3)
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        if opaque and not file.path.endswith((".heic", ".heif", ".avif")) and cv2.haveImageReader(file.path):
            reference = cv2.imread(file.path.replace(".Lab", ""), flags)[..., ::-1]  # OpenCV shifts the colours of Lab
            assert error(pixels, reference / (257 if reference.dtype == np.uint16 else 1)) < 8, file.path
            compared += 1
    assert (len(dataset), compared > 160) == (217, True)


@pytest.mark.parametrize("name", ["Landscape", "Portrait"])
def test_real_exif_samples_are_upright(real_data, name):
    paths = [real_data / f"formats/exif-orientation/{name}_{number}.jpg" for number in range(9)]
    with Image.open(paths[1]) as upright:
        expected = thumbnail(np.asarray(upright), 60)
    assert max(error(thumbnail(decode(path.read_bytes()), 60), expected) for path in paths) < 3


def test_a_png_with_megabytes_of_metadata_is_read():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("history", "edit " * 1_000_000, zip=True)
    np.testing.assert_array_equal(decode(encode(photo(0), "PNG", pnginfo=notes)), photo(0))


def test_batches_say_how_their_images_were_stored():
    files = [encode(PHOTO.convert(mode), kind) for mode, kind in [("P", "PNG"), ("RGB", "PNG"), ("CMYK", "JPEG")]]
    kinds = [(batch.format, batch.mode) for batch in read_shard(files, {})]
    assert kinds == [("PNG", "P"), ("PNG", "RGB"), ("JPEG", "CMYK")]


@pytest.mark.parametrize(
    ("dtype", "channels", "bands", "in_version_1"), [("u1", 4, 3, 3), ("u1", 2, 1, 1), ("u2", 4, 4, 3), ("f4", 2, 2, 1)]
)
def test_of_other_arrays_only_those_of_bytes_have_alpha(dtype, channels, bands, in_version_1):
    rows = np.full((1, 5, 5, channels), 2, dtype)
    batch = next(read_shard(rows, {}))
    assert (batch.pixels.shape[3], bool(batch.note)) == (bands, bands < channels)
    assert next(read_shard(rows, {}, version=1)).pixels.shape[3] == in_version_1


def test_a_very_long_image_is_refused_by_its_header():
    data = bytearray(encode(photo(0)))
    data[16:24] = struct.pack(">II", 8_000_000, 1)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadableImage, match="8,000,000x1, over the limit of 1,000,000 pixels a side"):
        read_image(bytes(data))


UNTOUCHED = """
import logging, sys, warnings
import cv2, imagecodecs, pi_heif, pydicom, tifffile
from PIL import AvifImagePlugin, Image, ImageFile, PngImagePlugin
import imgsweep

def state():
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, ImageFile.LOAD_TRUNCATED_IMAGES
    opencv = getattr(cv2.utils, "logging", cv2)
    others = AvifImagePlugin.DEFAULT_MAX_THREADS, pi_heif.options.DECODE_THREADS, opencv.getLogLevel()
    filters = [entry for entry in warnings.filters if issubclass(Image.DecompressionBombWarning, entry[2])]
    filters += [entry for entry in warnings.filters if "PIL" in str(entry)]
    return limits, others, filters, sorted(Image.OPEN), list(logging.getLogger("PIL").handlers)

Image.init()
before = state()
assert len(imgsweep.load(sys.argv[1]).predict(sys.argv[2:])) == len(sys.argv[2:])
assert state() == before
"""


def test_loading_and_predicting_leave_pillow_alone_and_say_nothing(tmp_path):
    damaged_exif = encode(photo(0), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff")
    write(tmp_path, "a.jpg", content=damaged_exif)
    write(tmp_path, "b.avif", content=encode(photo(0), "AVIF"))
    write(tmp_path, "c.png", content=encode(photo(0, (9, 9)), icc_profile=b"none"))
    arguments = [HEIC.parent / "format-1/knn.imgsweep", HEIC, *tmp_path.iterdir()]
    done = subprocess.run([sys.executable, "-c", UNTOUCHED, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_threads_that_decode_together_restore_the_settings():
    before = PngImagePlugin.MAX_TEXT_CHUNK
    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(read_image, [encode(PHOTO)] * 200))) == 200
    assert before == PngImagePlugin.MAX_TEXT_CHUNK


def raw_bytes(pixels):
    return pixels if pixels.dtype == np.uint8 else to_levels(pixels, [(0, 65535)])


def test_floats_are_rgba_only_if_their_last_channel_is_plainly_opacity():
    measured = np.random.default_rng(0).random((2, 8, 8, 4), np.float32)
    opaque = np.concatenate([measured[..., :3], np.ones((2, 8, 8, 1), np.float32)], axis=3)
    np.testing.assert_array_equal(next(read_shard(measured, {})).pixels, measured)
    np.testing.assert_array_equal(next(read_shard(opaque, {})).pixels, measured[..., :3])
