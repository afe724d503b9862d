import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from imgsweep.reading.sources import open_dataset
from tests.dataset.relatives.making import KINDS, SHARED, images_sharing, related_images, scene, view
from tests.dataset.relatives.searching import search, share_found, with_strangers
from tests.making import encode


def assert_sets_are(sets, specimens, *, found=0.98, mixed=0.0):
    assert share_found(sets, specimens) >= found
    assert with_strangers(sets, specimens).mean() <= mixed


def joined(sets):
    """The share of images that are not alone."""
    return (np.bincount(sets)[sets] > 1).mean()


def noisy(random, images, noise):
    return (images + random.normal(0, noise, np.shape(images))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_relative_is_found(kind, side):
    images, specimens = related_images(kind, 10, 4, side, seed=1)
    kinship = search(images)
    assert_sets_are(kinship.relative_of, specimens)
    assert (kinship.relative_of[kinship.copy_of] == kinship.relative_of).all()


@pytest.mark.parametrize("kind", ["flips", "tiles", "panning_camera"])
def test_such_relatives_are_not_copies(kind):
    assert joined(search(related_images(kind, 6, 4, 48, seed=2)[0]).copy_of) == 0


@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize("shared", SHARED)
def test_what_all_images_share_joins_no_strangers(shared, side):
    images, specimens = images_sharing(shared, 30, 2, side, seed=1)
    shifted = [np.roll(image, row % 2, axis=1) for row, image in enumerate(images)]  # so that they are not copies
    assert_sets_are(search(shifted).relative_of, specimens, found=0.9, mixed=0.1)


def test_a_few_specimens_with_many_shots_each_stay_whole():
    images, specimens = related_images("turns", 4, 30, 48, seed=1)
    assert_sets_are(search(images).relative_of, specimens, found=1)


def test_near_copies_do_not_hide_a_farther_relative():
    images, specimens = related_images("tiles", 12, 2, 48, seed=1)
    assert_sets_are(
        search(noisy(np.random.default_rng(0), np.repeat(images, 9, 0), 9)).relative_of, specimens.repeat(9)
    )


def test_a_large_photo_meets_its_small_crop_and_a_thin_strip_its_neighbour():
    random = np.random.default_rng(0)
    photos = [cv2.resize(scene(random, 300, 200), (2400, 1600)) for _ in range(3)]
    crops = [cv2.resize(photo[200:1400, 300:2000], (170, 150), interpolation=cv2.INTER_AREA) for photo in photos]
    strips = random.uniform(0, 255, (3, 14, 900, 3))
    images = [*photos, *strips[:, :, :600], *crops, *strips[:, :, 300:]]
    assert search([image.clip(0, 255).astype(np.uint8) for image in images]).relative_of.tolist() == [*range(6)] * 2


def test_blurred_images_under_noise_are_found():
    random = np.random.default_rng(0)
    fields = [
        cv2.resize(random.uniform(0, 255, (10, 10)), (192, 192), interpolation=cv2.INTER_CUBIC) for _ in range(20)
    ]
    images = [view(field, 96, span=0.8, degrees=degrees) for field in fields for degrees in (0, 15)]
    assert_sets_are(search(noisy(random, images, 4)).relative_of, np.arange(20).repeat(2), found=0.9)


def test_the_black_corners_of_turned_images_join_no_strangers():
    random = np.random.default_rng(0)
    pictures = noisy(random, [150 + view(scene(random, 128), 32, span=0.3) / 3 for _ in range(40)], 1)
    turned = [np.asarray(Image.fromarray(picture).rotate(20, Image.Resampling.BILINEAR)) for picture in pictures]
    assert_sets_are(search([*pictures, *turned]).relative_of, np.tile(np.arange(40), 2), found=0.95)


@pytest.mark.parametrize("side", [32, 64])
def test_simple_shapes_are_not_one_specimen(side):
    random = np.random.default_rng(0)
    images = np.full((150, side, side, 3), 50, np.uint8)
    for row, image in enumerate(images):
        centre, radius = random.integers(side // 3, 2 * side // 3, 2), int(random.integers(side // 8, side // 3))
        colour = random.integers(130, 255, 3).tolist()
        if row % 2:
            cv2.circle(image, centre.tolist(), radius, colour, -1)
        else:
            cv2.rectangle(image, (centre - radius).tolist(), (centre + radius).tolist(), colour, -1)
    sets = search(noisy(random, images, 6)).relative_of
    assert np.bincount(sets).max() <= 4  # a few have the same size, place and hue by chance


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (8, 8, 3), (1, 40), (3, 300)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_tiny_images_meet_their_flips_and_nothing_else(shape, dtype):
    images = np.random.default_rng(0).uniform(0, 256, (1500, *shape)).astype(dtype)
    sets = search(np.concatenate([images, images[:100, :, ::-1]]), shard=1000).relative_of
    assert joined(sets[:1500]) < 0.005
    assert (sets[1500:] == sets[:100]).mean() >= 0.95


def test_single_pixels_are_related_only_when_equal():
    assert search(np.uint8([3, 4, 3, 200]).reshape(4, 1, 1)).relative_of.tolist() == [0, 1, 0, 3]


def test_a_drawing_meets_itself_shifted_on_its_plain_ground():
    drawings = np.pad(np.random.default_rng(0).integers(0, 256, (30, 8, 8), np.uint8), ((0, 0), (10, 10), (10, 10)))
    images = np.concatenate([drawings, np.roll(drawings, (3, -2), axis=(1, 2))])
    assert search(images).relative_of.tolist() == [*range(30)] * 2


def test_digits_stay_apart():
    assert joined(search(open_dataset("digits").images, shard=1000).relative_of) < 0.005


@pytest.mark.parametrize("bands", [1, 2, 5, 200])
def test_hot_pixels_gaps_and_any_range_hide_no_relative(bands):
    images, specimens = related_images("crops", 6, 2, 48, seed=1)
    deep = np.float64(images)[..., np.arange(bands) % 3] * 1e-3 + 1e6
    deep[::2, 5, 7] = 1e300
    deep[1::2, 30:33, 20:23] = np.nan
    assert_sets_are(search(deep).relative_of, specimens, found=1)


@given(
    arrays.arrays(
        st.sampled_from([np.uint8, np.int16, np.uint64, np.float16, np.float32, np.float64]),
        st.tuples(st.just(3), *[st.sampled_from([1, 2, 12, 33])] * 2, st.sampled_from([1, 3])),
    ).filter(lambda images: np.isfinite(images).any(axis=(1, 2, 3)).all())
)
@pytest.mark.filterwarnings("error")
def test_any_image_is_a_copy_of_itself(images):
    kinship = search(np.concatenate([images, images]))
    assert (kinship.copy_of[:3] == kinship.copy_of[3:]).all()
    assert (kinship.relative_of[kinship.copy_of] == kinship.relative_of).all()


def test_shards_do_not_matter_even_without_a_readable_image():
    images = related_images("crops", 10, 3, 32, seed=1)[0]
    files = [encode(image) for image in images]
    in_pieces = search([*files[:4], b"", b"", *files[4:]], [""] * 30, shard=2)
    assert in_pieces.relative_of.tolist() == search(np.stack(images)).relative_of.tolist()


def test_names_and_points_join_into_one_set():
    images = related_images("crops", 4, 2, 32, seed=1)[0]
    names = [f"{row}.png" for row in range(8)]
    names[1], names[6] = "a_jpg.rf.01.jpg", "a_jpg.rf.02.jpg"
    assert search(images, names).relative_of.tolist() == [0, 0, 2, 2, 4, 4, 0, 0]


def real_sets(path):
    dataset = open_dataset(path)
    images = dataset.images if isinstance(dataset.images, np.ndarray) else [file.read() for file in dataset.images]
    return dataset, search(images, dataset.names, shard=500)


def test_the_exposures_of_a_tile_are_one_set(real_data):
    dataset, kinship = real_sets(real_data / "tile" / "by-tile.csv")
    assert share_found(kinship.relative_of, dataset.groups) > 0.98
    assert np.bincount(kinship.relative_of).max() < 25


@pytest.mark.parametrize(("name", "most"), [("corel1k", 0.08), ("leaf", 0.03), ("mnist", 0.005), ("orl", 1)])
def test_real_look_alikes_stay_apart(real_data, name, most):
    dataset, kinship = real_sets(real_data / name)
    assert joined(kinship.copy_of) == 0
    assert joined(kinship.relative_of) < most
    assert with_strangers(kinship.relative_of, dataset.labels).mean() < 0.005


def test_trashnet_has_few_relatives_and_three_conflicting_copies(real_data):
    dataset, kinship = real_sets(real_data / "trashnet")
    assert joined(kinship.relative_of) < 0.03
    conflicting = np.flatnonzero(dataset.labels != dataset.labels[kinship.copy_of])
    assert [[dataset.names[kinship.copy_of[row]], dataset.names[row]] for row in conflicting] == [
        ["glass/glass115.jpg", "metal/metal91.jpg"],
        ["glass/glass176.jpg", "plastic/plastic152.jpg"],
        ["glass/glass389.jpg", "plastic/plastic332.jpg"],
    ]
