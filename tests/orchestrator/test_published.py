"""Published results, and every real data set as it lies."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from tests.support import imgsweep, read_csv, read_results

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_mnist(real_data, tmp_path):
    imgsweep("run", real_data / "mnist", "--config", EXAMPLES / "mnist-published.toml", "--out", "out", cwd=tmp_path)
    results = read_results(tmp_path / "out")
    knn, gaussian, svm = (trial["test"]["errors"] for trial in results["trials"])
    assert (knn, gaussian) == (309, 438)
    assert abs(svm - 194) <= 2
    assert (results["images"], results["best"]) == ({"train": 60000, "test": 10000}, 0)


def test_corel(real_data, tmp_path):
    run = ["run", real_data / "corel1k", "--config", EXAMPLES / "corel-published.toml"]
    imgsweep(*run, "--out", "published", cwd=tmp_path)
    imgsweep(*run, "--model", "bernoulli threshold=0 prior=false", "--out", "zero", cwd=tmp_path)
    published, zero = (
        np.array(read_results(tmp_path / name)["trials"][0]["test"]["confusion"]) for name in ("published", "zero")
    )
    assert published.sum(axis=1).tolist() == [31, 31, 26, 29, 32, 34, 30, 26, 31, 30]
    assert (published.trace(), zero.trace()) == (144, 191)


def test_eigenfaces(real_data, tmp_path):
    faces = real_data / "olivetti" / "olivetti.npz"
    imgsweep("run", faces, "--config", EXAMPLES / "eigenfaces.toml", "--out", "out", cwd=tmp_path)
    results = read_results(tmp_path / "out")
    assert [trial["status"] for trial in results["trials"]] == ["ok"] * 15
    assert results["trials"][results["best"]]["test"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("name", "flags", "classes", "images", "conflicts"),
    [("orl", [], 40, 400, 0), ("trashnet", [], 6, 2527, 3), ("leaf", ["--label-column", "species"], 99, 990, 0)],
)
def test_a_set_as_it_lies(real_data, tmp_path, name, flags, classes, images, conflicts):
    grid = ["--feature", "pixels size=16", "--model", "knn k=1"]
    done = imgsweep("run", real_data / name, *flags, *grid, "--out", "out", cwd=tmp_path)
    results = read_results(tmp_path / "out")
    assert (len(results["classes"]), sum(results["images"].values())) == (classes, images)
    assert results["trials"][0]["cv"]["balanced_accuracy"] > 2 / classes
    listed = [row["image"] for row in read_csv(tmp_path / "out" / "duplicates.csv") if row["conflicting"] == "True"]
    assert len(listed) == 2 * conflicts
    assert all(image in done.stderr for image in listed)


def test_copies_do_not_lift_random_labels_above_chance(real_data, tmp_path):
    rng = np.random.default_rng(0)
    for number, path in enumerate(rng.choice(sorted((real_data / "corel1k").glob("*/*.jpg")), 300, replace=False)):
        folder, photo = tmp_path / "photos" / str(rng.integers(10)), Image.open(path)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
        copy = (photo, photo.reduce(2), ImageEnhance.Brightness(photo).enhance(1.08))[number % 3]
        copy.save(folder / f"copy-{number}.jpg", quality=60)
    imgsweep("run", "photos", "--feature", "pixels", "--model", "knn k=1", "--out", "out", cwd=tmp_path)
    [trial] = read_results(tmp_path / "out")["trials"]
    assert trial["cv"]["accuracy"] < 0.16 and trial["test"]["accuracy"] < 0.22  # chance is 0.1
