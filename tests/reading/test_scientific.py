"""TIFF, DICOM, PPM and JPEG 2000 give their true values."""

import gc
import io
import tracemalloc

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_modality_lut

from imgsweep.errors import UnreadableImage
from imgsweep.reading.decode import read_image, read_shard
from tests.making import dicom, scan, tiff

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "f2", "f4", "f8"]


def noise(shape, dtype="u2", bits=None):
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(0, 100, shape).astype(dtype)
    values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return values >> (8 * dtype.itemsize - bits) if bits else values


def batch_of(data, **options):
    errors = {}
    batches = list(read_shard([data], errors, **options))
    assert not errors
    return batches[0]


@settings(max_examples=300, derandomize=True)
@given(
    st.sampled_from(TYPES),
    st.integers(1, 13),
    st.sampled_from(["contig", "separate"]),
    st.sampled_from([None, "lzw", "zlib", "zstd", "packbits", "lzma"]),
    st.sampled_from([{}, {"tile": (16, 16)}, {"rowsperstrip": 3}, {"bigtiff": True}, {"byteorder": ">"}]),
    st.sampled_from([{}, None]),
)
def test_tiff_pixels_are_tifffiles(dtype, bands, layout, compression, options, metadata):
    pixels = noise((21, 18, bands), dtype)
    stored = np.moveaxis(pixels, 2, 0) if layout == "separate" else pixels
    layout = {"planarconfig": layout} if bands > 1 else {}
    data = tiff(
        stored.squeeze(), photometric="minisblack", compression=compression, metadata=metadata, **layout, **options
    )
    assert_array_equal(tifffile.imread(io.BytesIO(data)), stored.squeeze())
    assert_array_equal(batch_of(data).pixels[0], pixels.astype("f4" if dtype == "f2" else dtype), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_fourth_sample_is_a_band_unless_it_is_tagged_as_alpha(dtype):
    pixels = noise((6, 5, 4), dtype)
    batch = batch_of(tiff(pixels, photometric="rgb", extrasamples=["unspecified"]))
    assert_array_equal(batch.pixels[0], pixels)
    assert batch.mode == "4 bands"
    pixels = np.ones((6, 5, 4), dtype)
    pixels[..., 3] = 0
    for kind in ("unassalpha", "assocalpha"):
        batch = batch_of(tiff(pixels, photometric="rgb", extrasamples=[kind]))
        assert_array_equal(batch.pixels[0], np.full((6, 5, 3), {"u1": 255, "u2": 65535, "f4": 1}[dtype]))
        assert batch.mode == "RGBA"


def test_colours_multiplied_by_their_alpha_are_not_darkened_twice():
    data = tiff(np.full((2, 2, 4), (20, 20, 20, 51), "u1"), photometric="rgb", extrasamples=["assocalpha"])
    assert_array_equal(batch_of(data).pixels, 20 + 204)


@pytest.mark.parametrize("writer", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize(
    ("axes", "plane"), [("CYX", ()), ("ZCYX", (2,)), ("TZCYX", (3, 2)), ("ZYX", (2, None)), ("TYX", (3, None))]
)
def test_every_channel_of_the_middle_plane(writer, axes, plane):
    stack = noise([{"T": 6, "Z": 5, "C": 2, "Y": 9, "X": 8}[axis] for axis in axes])
    batch = batch_of(tiff(stack, photometric="minisblack", metadata={"axes": axes}, **writer))
    assert_array_equal(batch.pixels[0], np.moveaxis(stack[plane], 0, 2))
    assert ("middle plane" in batch.note) == bool(plane)


def test_an_array_saved_with_no_axes_has_bands():
    pixels = noise((20, 24, 13))
    for stored in (pixels, np.moveaxis(pixels, 2, 0)):
        assert_array_equal(batch_of(tiff(stored)).pixels[0], pixels)


def test_of_plain_pages_the_first_is_read_and_the_summary_says_so():
    pages = noise((5, 9, 8))
    batch = batch_of(tiff(pages, metadata=None))
    assert_array_equal(batch.pixels[0, ..., 0], pages[0])
    assert "first" in batch.note


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("i2", -1)])
def test_min_is_white(dtype, white):
    pixels = noise((4, 4), dtype)
    assert_array_equal(batch_of(tiff(pixels, photometric="miniswhite")).pixels[0, ..., 0], white - pixels)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", -99.9, "-99.9"),
        ("f4", np.nan, "nan"),
        ("i2", -9999, "-9999"),
        ("u2", 0, "0"),
    ],
)
def test_tagged_no_data_is_nan(dtype, value, text):
    data = tiff(np.array([[value, 7]], dtype), extratags=[(42113, "s", 0, text, True)])
    assert_array_equal(batch_of(data).pixels.ravel(), [np.nan, 7])


def test_version_1_still_reads_as_it_did():
    stack = noise((3, 6, 5))
    assert_array_equal(batch_of(tiff(stack, imagej=True), version=1).pixels[0, ..., 0], stack[0])
    assert_array_equal(batch_of(tiff(stack[0], photometric="miniswhite"), version=1).pixels[0, ..., 0], stack[0])
    assert batch_of(tiff(noise((6, 5, 4)), photometric="rgb", extrasamples=[0]), version=1).pixels.shape[3] == 3


def test_what_a_tiff_may_not_be():
    looped = bytearray(tiff(noise((2, 2)), metadata=None))
    looped[10 + 12 * looped[8]] = 8  # after the first page's tags stands the place of the next page
    try:
        assert read_image(bytes(looped)).pixels.shape[:2] == (2, 2)  # newer releases of tifffile leave the loop
    except UnreadableImage as error:
        assert "loop" in str(error)
    with pytest.raises(UnreadableImage, match="complex64, not real numbers"):
        read_image(tiff(np.ones((2, 2), "c8")))
    with pytest.raises(UnreadableImage, match="300 bands, over the limit of 256"):
        read_image(tiff(noise((2, 2, 300)), photometric="minisblack", planarconfig="contig"))


@pytest.mark.parametrize("bands", [1, 3])
def test_deep_ppm(bands):
    pixels = noise((4, 5, bands), bits=12)
    binary = b"P%d 5 4 4095\n" % (5 + bands // 3) + pixels.astype(">u2").tobytes()
    plain = b"P%d 5 4 4095\n# a comment\n" % (2 + bands // 3) + " ".join(map(str, pixels.ravel())).encode()
    for data in (binary, plain):
        assert_array_equal(batch_of(data).pixels[0], pixels, strict=True)
        with pytest.raises(UnreadableImage, match="truncated"):
            read_image(data[:-9])


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize(("dtype", "bits", "bands"), [("u2", 16, 3), ("u2", 12, 1), ("i2", 16, 1), ("u1", 8, 6)])
def test_deep_jpeg_2000(container, dtype, bits, bands):
    pixels = noise((40, 48, bands), dtype, bits)
    data = imagecodecs.jpeg2k_encode(pixels, codecformat=container, reversible=True, bitspersample=bits, planar=False)
    assert_array_equal(batch_of(data).pixels[0], pixels, strict=True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([("u1", 8), ("i1", 8), ("u2", 12), ("u2", 16), ("i2", 12), ("i2", 16)]),
    st.sampled_from([uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, None]),
    st.sampled_from([{}, *({"RescaleSlope": a, "RescaleIntercept": b} for a in (0.5, 1) for b in (-1024, 0.1))]),
    st.sampled_from([1, 4]),
)
def test_dicom_pixels_are_pydicoms(kind, syntax, rescaling, frames):
    dataset = scan(noise((frames, 9, 8), *kind).squeeze(), bits=kind[1], **rescaling)
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    else:
        dataset.compress(uid.RLELossless)
    data = dicom(dataset)
    again = pydicom.dcmread(io.BytesIO(data))
    expected = apply_modality_lut(again.pixel_array, again).reshape(frames, 9, 8, 1)[frames // 2]
    batch = batch_of(data)
    assert_array_equal(batch.pixels[0], expected)
    is_whole_shift = rescaling == {"RescaleSlope": 1, "RescaleIntercept": -1024}
    assert (batch.pixels.shape[1:], batch.pixels.dtype) == (expected.shape, "f4" if is_whole_shift else expected.dtype)
    assert (batch.format, batch.mode, bool(batch.note)) == ("DICOM", "MONOCHROME2", frames > 1)


@pytest.mark.parametrize("dtype", ["u2", "i2"])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda values: imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_dicom_in_lossless_jpeg(dtype, syntax, encode):
    pixels = noise((40, 48), dtype, 12)
    dataset = scan(pixels, bits=12)
    dataset.PixelData = encapsulate([bytes(encode(pixels.view("u2") & 4095))])
    dataset.file_meta.TransferSyntaxUID = syntax
    assert_array_equal(batch_of(dicom(dataset)).pixels[0, ..., 0], pixels, strict=True)


def test_dicom_monochrome1_colour_and_padding():
    values = np.uint16([[0, 95, 4095]])
    assert batch_of(dicom(scan(values, "MONOCHROME1", 12))).pixels.ravel().tolist() == [4095, 4000, 0]
    rescaled = scan(values, "MONOCHROME1", 12, RescaleSlope=2, RescaleIntercept=-10)
    assert batch_of(dicom(rescaled)).pixels.ravel().tolist() == [8180, 7990, -10]
    colour = noise((4, 5, 3), "u1")
    assert_array_equal(batch_of(dicom(scan(colour, "RGB"))).pixels[0], colour)
    padded = scan(values)
    padded.add_new("PixelPaddingValue", "US", 95)
    assert_array_equal(batch_of(dicom(padded)).pixels.ravel(), [0, np.nan, 4095])


def test_dicom_with_no_preamble_or_no_image():
    dataset = scan(noise((4, 5)))
    assert_array_equal(batch_of(dicom(dataset)[132:]).pixels[0, ..., 0], noise((4, 5)))
    del dataset.PixelData
    with pytest.raises(UnreadableImage, match="no image"):
        read_image(dicom(dataset))


@pytest.mark.parametrize(
    "data",
    [
        tiff(noise((30, 30, 3)), compression="lzw"),
        tiff(noise((30, 30)), rowsperstrip=4),
        tiff(noise((32, 32)), tile=(16, 16)),
        dicom(scan(noise((30, 30)))),
    ],
    ids=len,
)
def test_a_file_cut_anywhere_is_refused_in_silence(data, capfd):
    errors = {}
    assert not list(read_shard([data[:length] for length in range(0, len(data) - 2, 37)], errors))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("make", [tiff, lambda pixels: dicom(scan(pixels))], ids=["tiff", "dicom"])
def test_a_file_is_let_go_without_waiting_for_the_collector(make):
    data = make(noise((1000, 1000)))
    read_image(data)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(5):
            read_image(data + b"\0\0")
        assert tracemalloc.get_traced_memory()[0] < len(data)
    finally:
        tracemalloc.stop()
        gc.enable()
