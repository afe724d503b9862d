"""IDX, .npz and arrays from Python."""

import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.errors import InputError
from imgsweep.reading.dataset import TEST, TRAIN
from imgsweep.reading.files import File
from imgsweep.reading.idx import read_idx
from imgsweep.reading.memory import from_images
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import idx, labelled, write

IMAGES = np.arange(4 * 5 * 6, dtype=np.uint8).reshape(4, 5, 6)
LABELS = np.array([10, 2, 2, 10], np.uint8)


@pytest.mark.parametrize(("joint", "ending"), [("-", ""), (".", ""), ("-", ".gz")])
def test_idx_folders(tmp_path, joint, ending):
    pack = gzip.compress if ending else bytes
    for prefix, count in (("train", 4), ("t10k", 1)):
        write(tmp_path, f"{prefix}-images{joint}idx3-ubyte{ending}", content=pack(idx(IMAGES[:count])))
        write(tmp_path, f"{prefix}-labels{joint}idx1-ubyte{ending}", content=pack(idx(LABELS[:count])))
    dataset = open_dataset(tmp_path)
    assert labelled(dataset)[2:] == [("train/2", "2"), ("train/3", "10"), ("test/0", "10")]
    assert (dataset.classes, dataset.parts.tolist()) == (["2", "10"], [TRAIN] * 4 + [TEST])
    np.testing.assert_array_equal(dataset.images, IMAGES[[0, 1, 2, 3, 0]])
    np.testing.assert_array_equal(open_images([tmp_path / f"train-images{joint}idx3-ubyte{ending}"]).images, IMAGES)
    assert open_images([tmp_path]).labels.tolist() == [-1] * 5


@pytest.mark.parametrize(("code", "dtype"), [(0x09, "i1"), (0x0B, "i2"), (0x0C, "i4"), (0x0D, "f4"), (0x0E, "f8")])
def test_idx_is_read_as_its_header_says(tmp_path, code, dtype):
    values = IMAGES.astype(dtype) - 50
    write(tmp_path, "a", content=idx(values, code))
    np.testing.assert_array_equal(read_idx(File(str(tmp_path / "a")), "a"), values, strict=True)


@pytest.mark.parametrize(
    ("images", "labels", "problem"),
    [
        (idx(IMAGES)[:-1], LABELS, "declares 4 x 5 x 6 values .* holds 119"),
        (idx(IMAGES) + b"\0", LABELS, "holds more"),
        (gzip.compress(idx(IMAGES), mtime=0)[:-20], LABELS, "download it again"),
        (b"<html>", LABELS, "not an IDX file"),
        (idx(IMAGES), LABELS[:3], "4 images but labels of shape"),
    ],
    ids=["short", "long", "cut gzip", "other", "few labels"],
)
def test_idx_sizes_are_checked(tmp_path, images, labels, problem):
    write(tmp_path, "train-images-idx3-ubyte", content=images)
    write(tmp_path, "train-labels-idx1-ubyte", content=idx(labels))
    with pytest.raises(InputError, match=problem):
        open_dataset(tmp_path)


@given(st.dictionaries(st.integers(0, 17), st.integers(0, 255), max_size=2), st.integers(0, 200), st.booleans())
def test_any_idx_gives_a_data_set_or_our_error(tmp_path_factory, changes, length, zipped):
    content = bytearray(gzip.compress(idx(IMAGES), mtime=0) if zipped else idx(IMAGES))
    for position, value in changes.items():
        content[position] = value
    folder = write(tmp_path_factory.mktemp("idx"), "images-idx3-ubyte", content=content[: 200 - length])
    try:
        assert open_dataset(folder).images.nbytes == IMAGES.nbytes
    except InputError as error:
        assert "images-idx3-ubyte" in str(error)


def test_npz_keeps_its_order(tmp_path):
    np.savez(path := tmp_path / "a.npz", images=IMAGES, labels=["b", "a", "b", "a"], groups=[7, 7, 1, 7])
    dataset = open_dataset(path)
    assert labelled(dataset) == [("0", "b"), ("1", "a"), ("2", "b"), ("3", "a")]
    assert dataset.groups.tolist() == [0, 0, 2, 0]


def test_npz_with_parts(tmp_path):
    np.savez(path := tmp_path / "a.npz", x_train=IMAGES, y_train=LABELS[:, None], x_test=IMAGES[:1], y_test=[2.0])
    dataset = open_dataset(path)
    assert (labelled(dataset)[-1], dataset.parts.tolist()) == (("test/0", "2"), [TRAIN] * 4 + [TEST])


def test_npz_is_never_unpickled(tmp_path):
    np.savez(path := tmp_path / "a.npz", images=IMAGES, labels=np.array([{}, 1, 2, 3], object))
    with pytest.raises(InputError, match="plain arrays"):
        open_dataset(path)


def test_channels_first_and_booleans():
    assert from_images(np.zeros((2, 3, 8, 9))).images.shape == (2, 8, 9, 3)
    assert from_images(IMAGES > 3).images.max() == 255


@pytest.mark.parametrize(
    ("images", "labels", "problem"),
    [
        (np.zeros((4, 784)), None, r"shape \(4, 784\)"),
        (np.zeros((0, 5, 5)), None, "shape"),
        ([[[0, 0], [0]]], None, "differ in size"),
        (IMAGES, np.eye(4), "one for each image"),
        (IMAGES, [0, 1, np.nan, 1], "nan among its labels"),
    ],
)
def test_wrong_arrays_are_explained(images, labels, problem):
    with pytest.raises(InputError, match=problem):
        from_images(images, labels)


def test_a_folder_with_one_npz_is_filtered_like_the_file(tmp_path):
    np.savez(tmp_path / "set.npz", images=np.zeros((12, 2, 2), np.uint8), labels=np.arange(12) % 2)
    assert open_dataset(tmp_path, include=["1*"]).names == ["1", "10", "11"]


@pytest.mark.parametrize("damage", [b"{'descr': '|u1', (((", b"{'descr': '|u1', 1:\0", b"{[]:1,'descr': '|u1'"])
def test_an_npz_with_a_damaged_header(tmp_path, damage):
    stream = io.BytesIO()
    np.save(stream, IMAGES)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("images.npy", stream.getvalue()[:10] + damage + stream.getvalue()[10 + len(damage) :])
    with pytest.raises(InputError, match=r"Cannot read .*a\.npz"):
        open_dataset(tmp_path / "a.npz")
