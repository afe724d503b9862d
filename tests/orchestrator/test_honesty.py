"""A score must hold on new specimens, and a weak one must say so."""

import shutil

import numpy as np
import pytest
from PIL import Image

from tests.dataset.relatives.making import KINDS, related_images
from tests.inline import winner
from tests.support import imgsweep, read_csv, striped_image, write_class_folders

METRIC = "balanced_accuracy"


def assert_at_chance(results, classes, specimens):
    """Within three standard errors, counted in specimens."""
    chance = 1 / classes
    for score, share in ((results["corrected"], 0.8), (winner(results)["test"][METRIC], 0.2)):
        assert abs(score - chance) < 3 * np.sqrt(chance * (1 - chance) / (share * specimens))


@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize("kind", KINDS)
def test_relatives_do_not_lift_random_labels_above_chance(run, kind, side):
    images, specimens = related_images(kind, 80, 3, side, 0)
    labels = np.random.default_rng(0).permutation(np.arange(80) % 4)[specimens]
    assert_at_chance(run((np.stack(images), labels)), 4, 80)


def test_taken_one_by_one_the_same_images_would_leak(run):
    images, specimens = related_images("exposures", 80, 3, 32, 0)
    results = run((np.stack(images), np.asarray(specimens) % 4), "hog", "knn k=1", split="sklearn")
    assert winner(results)["test"][METRIC] > 0.8
    assert "not looked for" in " ".join(results["data"]["notes"]) and not results["relatives"]


@pytest.mark.parametrize(
    ("shape", "flat", "features", "models"),
    [
        ((16, 16), True, (), ()),
        ((16, 16), True, "hog", "svm class_weight=balanced"),
        ((1, 1), False, (), ()),
        ((16, 16), False, (), "svm gamma=1e-12 class_weight=balanced"),
    ],
)
def test_degenerate_images_with_random_labels_score_at_chance(run, shape, flat, features, models):
    rng = np.random.default_rng(0)
    levels = rng.permutation(256)[:200, None, None]
    images = np.broadcast_to(levels, (200, *shape)) if flat or shape == (1, 1) else rng.integers(0, 256, (200, *shape))
    results = run((np.uint8(images), rng.permutation(np.arange(200) % 2)), features, models)
    assert_at_chance(results, 2, 200)
    assert "no better than guessing" in " ".join(results["cautions"])


def noise_folders(folder, sizes, endings):
    rng = np.random.default_rng(0)
    for name, size, ending in zip("ab", sizes, endings, strict=True):
        (folder / name).mkdir(parents=True)
        for number in range(30):
            Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)).save(folder / name / f"{number}.{ending}")
    return folder


@pytest.mark.parametrize(
    ("sizes", "endings", "found"),
    [
        ([(32, 48), (128, 192)], ["png", "png"], ["size"]),
        ([(32, 48), (48, 32)], ["png", "png"], ["shape"]),
        ([(32, 32), (32, 32)], ["png", "jpg"], ["format"]),
        ([(32, 32), (32, 32)], ["png", "png"], []),
    ],
)
def test_a_property_of_the_files_that_gives_the_label_away_is_named(run, tmp_path, sizes, endings, found):
    results = run(noise_folders(tmp_path / "data", sizes, endings), "lbp", "knn k=1")
    assert results["shortcuts"] == [{"property": name, "score": 1} for name in found]


def test_a_colour_mode_is_a_shortcut_and_stands_beside_the_headline(tmp_path):
    for path in noise_folders(tmp_path / "data", [(32, 32)] * 2, ["png"] * 2).glob("a/*"):
        Image.open(path).convert("L").save(path)
    done = imgsweep("run", "data", "--feature", "color", "--model", "knn k=1", cwd=tmp_path)
    assert "colour mode" in " ".join(done.stdout.split())


def test_sizes_that_vary_at_random_are_no_shortcut(run, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(120):
        (folder := tmp_path / "data" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, rng.integers(16, 40, 2), np.uint8)).save(folder / f"{number}.png")
    assert run(tmp_path / "data", "hog", "knn k=1")["shortcuts"] == []


def test_a_test_part_made_of_copies_gives_no_headline_until_it_is_drawn_again(run, tmp_path):
    train = write_class_folders(tmp_path / "data" / "train")
    shutil.copytree(train, tmp_path / "data" / "test")
    given = run(tmp_path / "data", "pixels", "knn k=1")
    assert winner(given)["test"] is None and winner(given)["test_as_given"][METRIC] == 1
    assert "--resplit" in " ".join(given["data"]["notes"])
    drawn = run(tmp_path / "data", "pixels", "knn k=1", resplit=True)
    assert drawn["images"] == {"train": 96, "test": 24} and "test_as_given" not in winner(drawn)


def test_a_test_part_unlike_the_training_part_is_pointed_out(run, tmp_path):
    write_class_folders(tmp_path / "data" / "train", each=40)
    write_class_folders(tmp_path / "data" / "test", classes=("owl", "cat", "dog"), seed=1)
    assert "disagree" in " ".join(run(tmp_path / "data", "hog", "knn k=5")["cautions"])
    shutil.rmtree(tmp_path / "data" / "test")
    write_class_folders(tmp_path / "data" / "test", seed=1)
    assert run(tmp_path / "data", "hog", "knn k=5")["cautions"] == []


def test_moving_a_file_to_another_class_keeps_the_test_set(run, tmp_path):
    def tested():
        run(tmp_path / "data", "pixels", "knn k=1")
        rows = read_csv(tmp_path / "out" / "predictions.csv")
        return {row["image"].split("/")[1] for row in rows if row["split"] == "test"}

    rng = np.random.default_rng(0)
    for number in range(600):
        (folder := tmp_path / "data" / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).save(folder / f"{number}.png")
    before = tested()
    for number in range(0, 18, 3):
        (tmp_path / "data" / "0" / f"{number}.png").rename(tmp_path / "data" / "1" / f"{number}.png")
    assert len(before & tested()) >= 0.95 * len(before) == 114


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint8, 1), (np.uint16, 12), (np.float32, 1 / 255)])
def test_no_change_to_the_test_pixels_alters_a_cross_validated_score(run, tmp_path, dtype, gain):
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    grey = (np.stack([striped_image(rng, kind)[..., :1].repeat(3, axis=2) for kind in labels]) * float(gain)).astype(
        dtype
    )
    hot = grey[60:].copy()
    hot[0, 0, 0] = np.iinfo(dtype).max if dtype != np.float32 else 1000
    coloured = (rng.random(hot.shape) * 255 * gain * (1 if dtype == np.uint8 else 5)).astype(dtype)
    found = []
    for test in (grey[60:], hot, coloured):
        np.savez(tmp_path / "data.npz", x_train=grey[:60], y_train=labels[:60], x_test=test, y_test=labels[60:])
        results = run(tmp_path / "data.npz")
        found.append([(trial["feature"], trial["model"], trial["cv"]) for trial in results["trials"]])
    assert found[0] == found[1] == found[2]


def test_tiles_are_tested_on_new_tiles(run, real_data, tmp_path):
    run(real_data / "tile" / "images", "pixels size=8", "knn k=1")
    tile_of = {
        row["image"].removeprefix("images/"): row["group"] for row in read_csv(real_data / "tile" / "by-tile.csv")
    }
    rows = read_csv(tmp_path / "out" / "predictions.csv")
    trained, tested = ([tile_of[row["image"]] for row in rows if row["split"] == part] for part in ("train", "test"))
    assert np.isin(tested, trained).mean() <= 0.03


def test_faces_are_still_learnt_and_the_score_is_said_to_be_for_these_people(run, real_data):
    results = run(real_data / "orl", "lbp+hog", "svm")
    assert winner(results)["test"][METRIC] >= 0.97
    assert "these same specimens" in " ".join(results["data"]["notes"])
