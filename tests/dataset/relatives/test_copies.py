import time

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from sklearn.neighbors import KNeighborsClassifier

from imgsweep.dataset.relatives import copies
from imgsweep.reading.sources import open_dataset
from tests.dataset.relatives.searching import sketched
from tests.dataset.test_splits import split as split_of
from tests.making import decode, encode, of_labels, photo

COPIES = [
    lambda image: encode(image, "JPEG", quality=50),
    lambda image: encode(image.resize((image.width // 2, image.height // 2)), "JPEG"),
    lambda image: encode(image.resize((image.width * 3 // 4, image.height * 3 // 4), Image.Resampling.NEAREST)),
    lambda image: encode(ImageEnhance.Brightness(image).enhance(1.1), "JPEG"),
    lambda image: encode(image.point(lambda value: min(value + 12, 255)), "JPEG"),
]


def find_duplicates(arrays):
    return copies.find_alike(arrays, [copies.close_pairs(arrays, tree) for tree in range(copies.TREES)]).copy_of


def found(shard):
    return find_duplicates(sketched(shard)).tolist()


def test_copies_join_their_original_and_nothing_else():
    photos = [photo(seed, (192, 128)) for seed in range(40)]
    files = [encode(image, "BMP") for image in photos] + [copy(image) for copy in COPIES for image in photos]
    assert found(files) == list(range(40)) * 6


def test_one_shape_in_other_colours_or_tones_is_not_a_copy():
    shape = np.asarray(photo(0).convert("L"))[..., None] / 255
    colours = [(200, 60, 60), (60, 131, 60), (102, 102, 102), (40, 40, 40)]  # the first three are one grey
    assert found(np.stack([shape * colour for colour in colours]).astype(np.uint8)) == [0, 1, 2, 3]


def test_flat_images_are_copies_only_when_equal():
    assert found(np.uint8([7, 8, 7, 0, 255, 0]).repeat(35).reshape(6, 5, 7)) == [0, 1, 0, 3, 4, 3]


@pytest.mark.parametrize("count", [3, 200])
def test_plain_surfaces_under_one_lamp_stay_apart(count):
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    surfaces = 180 - 40 * (x**2 + y**2) + np.random.default_rng(0).normal(0, 5, (count, 64, 64))
    assert found(surfaces.astype(np.uint8)) == list(range(count))


def test_dim_deep_images_stay_apart():
    images = np.stack([photo(seed).convert("L") for seed in range(10)]).astype(np.uint16) // 8 + 1000
    assert found(images[[*range(10), 3]]) == [*range(10), 3]


def test_digits_stay_apart():
    assert len(set(found(open_dataset("digits").images))) == 1797


def test_the_trees_find_what_comparing_every_pair_finds(monkeypatch):
    random = np.random.default_rng(0)
    originals = random.integers(30, 220, (3500, 16, 16))
    images = np.concatenate([originals, originals[:500] + random.normal(5, 2, (500, 16, 16))]).astype(np.uint8)
    quick = found(images)
    monkeypatch.setattr(copies, "_COMPARED_IN_FULL", len(images))
    assert quick == found(images) == [*range(3500), *range(500)]


def test_many_identical_images_take_no_time():
    arrays = sketched(np.stack([photo(0, (8, 8)), photo(1, (8, 8))] * 25_000))
    start = time.process_time()
    assert find_duplicates(arrays).tolist() == [0, 1] * 25_000
    assert time.process_time() - start < 2


def test_copies_of_real_photos_do_not_leak(real_data):
    originals = [file.read() for file in open_dataset(real_data / "corel1k").images[::3][:300]]
    files = originals + [COPIES[row % 5](Image.fromarray(decode(data))) for row, data in enumerate(originals)]
    labels = np.tile(np.random.default_rng(0).integers(0, 10, 300), 2)
    pixels = np.stack([np.ravel(Image.fromarray(decode(data)).resize((16, 16))) for data in files]).astype(float)

    def accuracies(groups):
        split = split_of(of_labels(labels), groups, test_size=0.3)
        pairs = [(split.train[split.fold != fold], split.train[split.fold == fold]) for fold in range(5)]
        scores = [
            KNeighborsClassifier(1).fit(pixels[fit], labels[fit]).score(pixels[held], labels[held])
            for fit, held in [*pairs, (split.train, split.test)]
        ]
        return np.mean(scores[:5]), scores[5]

    groups = found(files)
    assert groups[:300] == groups[300:]
    assert max(accuracies(groups)) < 0.18
    assert min(accuracies(range(600))) > 0.5
