import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.reading.decode import read_shard
from imgsweep.reading.memory import from_images
from tests.making import encode, labelled, photo, write


def decoded(dataset):
    shard = dataset.images if isinstance(dataset.images, np.ndarray) else [file.read() for file in dataset.images]
    return [image for batch in read_shard(shard, {}) for image in batch.pixels]


def test_any_mix_gives_the_pixels_of_the_same_files(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    monkeypatch.chdir(write(tmp_path, "turned.png", content=encode(photo(0, (9, 7)), exif=exif)))
    expected = np.rot90(photo(0, (9, 7)), -1)
    with Image.open("turned.png") as opened:
        images = [
            "turned.png",
            tmp_path / "turned.png",
            opened,
            expected,
            np.moveaxis(expected, 2, 0),
            encode(expected),
        ]
        dataset = from_images(images, list("abbaab"), groups=[5, 5, 6, 6, 7, 5])
    monkeypatch.chdir("/")
    assert_array_equal(decoded(dataset), [expected] * 6)
    assert labelled(dataset)[::2] == [("turned.png", "a"), ("2", "b"), ("4", "a")]
    assert dataset.groups.tolist() == [0, 0, 2, 2, 4, 0]


def test_arrays_of_any_size_type_and_bands():
    images = [np.full((6, 6, 13), 0.5, np.float32), np.full((6, 7), 999, ">u2"), np.ones((2, 2), bool)]
    pixels = decoded(from_images(images))
    assert [(own.shape, own.max()) for own in pixels] == [((6, 6, 13), 0.5), ((6, 7, 1), 999), ((2, 2, 1), 255)]


def test_images_of_one_size_become_one_array():
    assert from_images(iter([photo(0, (4, 5)), photo(1, (4, 5))]), [0, 1]).images.shape == (2, 5, 4, 3)
    for shape in [(2, 13, 8, 8), (2, 8, 8, 13), (2, 13, 20, 30), (2, 20, 30, 13)]:
        assert from_images(np.zeros(shape)).images.shape[3] == 13


def test_a_missing_file_is_skipped_with_its_label_and_group(tmp_path):
    paths = np.array([str(write(tmp_path, "1.png") / name) for name in ("gone.png", "1.png", "1.png")])
    dataset = from_images(paths, [1, 1, 2], [0, 1, 2])
    assert (dataset.labels.tolist(), dataset.groups.tolist()) == ([0, 1], [1, 2])
    assert dataset.skipped[0].reason in (
        "no such file or directory",
        "file not found",
        "the system cannot find the file specified",
    )


@pytest.mark.parametrize(
    ("images", "labels", "problem"),
    [
        ("a.png", None, "one str"),
        ([], None, "empty"),
        ([photo(0), None], None, "item 1"),
        ([photo(0), "a.png"], [1], "2 images but labels"),
        ([photo(0), "a.png"], ["a", None], "gap among its labels"),
    ],
)
def test_wrong_lists_are_explained(images, labels, problem):
    with pytest.raises(InputError, match=problem):
        from_images(images, labels)
