import os
import pickle
import re
import shutil
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.errors import InputError
from imgsweep.names import in_natural_order
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Skipped
from imgsweep.reading.files import File, read_files
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import encode, labelled, photo, surveyed, write
from tests.windows import posix_only

PETS = ["cat/1.png", "cat/2.png", "dog/1.png", "dog/2.png"]


def test_clutter_is_ignored_and_never_a_class(tmp_path):
    write(tmp_path, *PETS, "cat/._1.png", "__MACOSX/cat/1.png", ".ipynb_checkpoints/1.png", "cat/.cache/3.png")
    write(tmp_path, ".DS_Store", "dog/Thumbs.db", "README", "README.md", content=b"x")
    dataset = open_dataset(tmp_path)
    assert (dataset.names, dataset.classes, dataset.skipped, dataset.notes) == (PETS, ["cat", "dog"], [], [])


def test_other_files_and_loose_images_are_reported(tmp_path):
    dataset = open_dataset(write(tmp_path, *PETS, "preview.png", "cat/scan.nii", "dog/scan.nii"))
    assert dataset.skipped == [Skipped("preview.png", "not in a class folder")]
    assert dataset.notes == ["Ignored 2 files of other types (.nii)."]


@posix_only
def test_any_spelling_of_a_name_is_read(tmp_path):
    names = ["a/1.JPG", "a/2.jpeg", "a/with space.jpg", '<script>/é,"q".png', "=1+1/猫.PNG"]
    dataset, _, look = surveyed(open_dataset(write(tmp_path, *names)))  # every one holds a PNG
    assert sorted(dataset.names) == sorted(names)
    assert (dataset.classes, look.count) == (["<script>", "=1+1", "a"], 5)


@posix_only
def test_a_name_that_is_not_utf8_can_be_printed(tmp_path):
    write(tmp_path, *PETS)
    shutil.copy(tmp_path / PETS[0], tmp_path / "cat" / os.fsdecode(b"caf\xe9.png"))
    assert "cat/caf\\xe9.png" in surveyed(open_dataset(tmp_path))[0].names


def test_natural_order(tmp_path):
    names = ["1/2.png", "1/10.png", "2/a.png", "2/B.png", "10/1.png"]
    dataset = open_dataset(write(tmp_path, *names))
    assert (dataset.names, dataset.classes, dataset.labels.tolist()) == (names, ["1", "2", "10"], [0, 0, 1, 1, 2])


@posix_only
def test_wrappers_deep_images_and_links(tmp_path):
    write(tmp_path, "data/all/cat/2024/may/1.png", "data/all/dog/1.png", "elsewhere/1.png")
    (tmp_path / "data/all/owl").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/all/dog/2.png").symlink_to(tmp_path / "elsewhere/1.png")
    (tmp_path / "data/all/dog/loop").symlink_to(tmp_path / "data/all")
    (tmp_path / "data/all/dog/up").symlink_to(tmp_path)
    (tmp_path / "data/all/dog/3.png").symlink_to(tmp_path / "gone.png")
    dataset = open_dataset(tmp_path / "data")
    assert labelled(dataset) == [
        ("all/cat/2024/may/1.png", "cat"),
        ("all/dog/1.png", "dog"),
        ("all/dog/2.png", "dog"),
        ("all/owl/1.png", "owl"),
    ]
    assert dataset.skipped == [Skipped("all/dog/3.png", "broken link")]


@pytest.mark.parametrize(
    "folders",
    [("Train", "valid", "testing"), ("training", "validation", "TEST"), ("seg_train/seg_train", "val", "test_set")],
)
def test_split_folders(tmp_path, folders):
    dataset = open_dataset(write(tmp_path, *[f"{folder}/{name}" for folder in folders for name in PETS]))
    assert dataset.classes == ["cat", "dog"]
    for folder, part in zip(folders, (TRAIN, VAL, TEST), strict=True):
        assert labelled(dataset.subset(dataset.parts == part)) == [(f"{folder}/{name}", name[:3]) for name in PETS]


def test_a_class_may_be_called_train(tmp_path):
    dataset = open_dataset(write(tmp_path, "bus/1.png", "train/1.png", "test tube/1.png"))
    assert (dataset.classes, dataset.parts) == (["bus", "test tube", "train"], None)


def test_splits_match_their_classes_by_name(tmp_path):
    dataset = open_dataset(write(tmp_path, "train/a/1.png", "train/b/1.png", "test/b/1.png", "test/c/1.png"))
    assert [label for _, label in labelled(dataset)] == ["a", "b", "b", "c"]
    assert dataset.parts.tolist() == [TRAIN, TEST, TRAIN, TEST]


@pytest.mark.parametrize("unlabelled", ["test/1.png", "test/unknown/1.png"])
def test_unlabelled_images_are_no_test_set(tmp_path, unlabelled):
    dataset = open_dataset(write(tmp_path, *[f"train/{name}" for name in PETS], unlabelled))
    assert (len(dataset), dataset.classes, dataset.parts) == (4, ["cat", "dog"], None)
    assert dataset.notes == ["Left out the 1 image in test/: they have no labels."]


def test_masks_beside_photos_are_ambiguous(tmp_path):
    write(tmp_path, *PETS, "cat/1.jpg", "dog/1.jpg")
    with pytest.raises(InputError, match=r"'cat/1.jpg', 'cat/1.png'.*--include"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, include=["*.JPG"]).names == ["cat/1.jpg", "dog/1.jpg"]
    assert open_dataset(tmp_path, exclude=["*.jpg", "dog"]).names == PETS[:2]
    with pytest.raises(InputError, match="leave none"):
        open_dataset(tmp_path, include=["*.gif"])


@posix_only
def test_bad_files_are_skipped_with_their_reasons(tmp_path):
    write(tmp_path, *PETS, "cat/3.png", "dog/3.png")
    write(tmp_path, "cat/cut.jpg", content=encode(photo(0, (400, 400)), "JPEG")[:-3000])
    write(tmp_path, "cat/empty.png", content=b"")
    write(tmp_path, "dog/page.jpg", content=b"<html>")
    os.mkfifo(tmp_path / "dog/pipe.png")
    dataset, arrays, _ = surveyed(open_dataset(tmp_path))
    assert {image.path: image.reason for image in dataset.skipped} == {
        "cat/cut.jpg": "truncated JPEG",
        "cat/empty.png": "empty file",
        "dog/page.jpg": "not an image in a known format",
        "dog/pipe.png": "not a regular file",
    }
    assert len(dataset) == len(arrays.size) == 6


def test_losing_most_of_a_class_stops_the_run(tmp_path):
    write(tmp_path, *PETS)
    write(tmp_path, "dog/3.png", "dog/4.png", content=b"")
    write(tmp_path, "dog/5.png", content=b"junk")
    with pytest.raises(InputError, match="3 of the 5 images of class 'dog'"):
        surveyed(open_dataset(tmp_path))


def test_a_file_that_vanishes_reads_as_nothing(tmp_path):
    dataset = open_dataset(write(tmp_path, *PETS))
    (tmp_path / PETS[0]).unlink()
    assert surveyed(dataset)[0].skipped == [Skipped(PETS[0], "empty or unreadable file")]


def test_a_zip_reads_as_its_folder(tmp_path):
    folder = write(tmp_path / "pets", *[f"pets/{name}" for name in PETS], "pets/café/1.png", "__MACOSX/pets/._1.png")
    zipped, plain = open_dataset(shutil.make_archive(tmp_path / "pets", "zip", folder)), open_dataset(folder)
    assert labelled(zipped) == labelled(plain)
    assert [pickle.loads(pickle.dumps(file)).read() for file in zipped.images] == [file.read() for file in plain.images]


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_from_a_mac_or_from_windows(tmp_path, encoding):
    raw = "café".encode(encoding)
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for folder in ("Q" * len(raw), "tea"):
            archive.writestr(f"{folder}\\1.png", b"content")
    path.write_bytes(path.read_bytes().replace(b"Q" * len(raw), raw))
    dataset = open_dataset(path)
    assert (dataset.classes, dataset.images[0].read()) == (["café", "tea"], b"content")


def test_groups_from_the_path(tmp_path):
    write(tmp_path, "a/p1_1.png", "a/p1_2.png", "a/p2_1.png", "b/p1_3.png", "b/other.png")
    dataset = open_dataset(tmp_path, group=r"(p\d+)_\d")
    assert dataset.groups.tolist() == [0, 0, 2, 3, 0]
    assert "does not match 'b/other.png'" in dataset.notes[-1]
    for pattern, problem in [("(", "not a regular expression"), ("patient", "matches no path")]:
        with pytest.raises(InputError, match=problem):
            open_dataset(tmp_path, group=pattern)


def test_what_is_not_data_is_named(tmp_path):
    write(tmp_path, "a.zip", "a.npz", "a.pdf", "empty/notes.txt", content=b"junk")
    problems = {"gone": "does not exist", "a.zip": "zip", "a.npz": "savez", "a.pdf": "not a kind", "empty": "no images"}
    for name, problem in problems.items():
        with pytest.raises(InputError, match=problem):
            open_dataset(tmp_path / name)


def test_unlabelled_images_keep_the_names_they_were_given(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, "new/10.png", "new/2.png", "new/deep/1.png", "no_extension"))
    dataset, _, look = surveyed(open_images(["no_extension", "new"]))
    assert dataset.names == ["no_extension", "new/2.png", "new/10.png", "new/deep/1.png"]
    assert (dataset.labels.tolist(), dataset.classes, look.count) == ([-1] * 4, [], 4)


@pytest.mark.parametrize(
    ("name", "images", "classes"),
    [
        ("corel1k", 1000, 10),
        ("leaf", 990, 99),
        ("leaf/train.csv", 990, 99),
        ("mnist", 70000, 10),
        ("olivetti/olivetti.npz", 400, 40),
        ("orl", 400, 40),
        ("trashnet", 2527, 6),
    ],
)
def test_real_sets_open_as_they_lie(real_data, name, images, classes):
    dataset = open_dataset(real_data / name)
    assert (len(dataset), len(dataset.classes), dataset.skipped) == (images, classes, [])


def test_reading_ahead_gives_what_reading_one_by_one_gives(tmp_path):
    names = [f"{number}.png" for number in range(150)]
    files = [File(str(tmp_path / name)) for name in ("missing.png", *names, ".")]
    write(tmp_path, *names)
    assert list(read_files(files)) == [b"", *((tmp_path / name).read_bytes() for name in names), b""]


@given(st.lists(st.lists(st.text("aAb_ .019é", min_size=1, max_size=4), min_size=1, max_size=3).map("/".join)))
def test_natural_order_compares_numbers_as_numbers_level_by_level(names):
    def slow(part):
        return [int(piece) if piece.isdigit() else piece for piece in re.split(r"(\d+)", part.casefold())], part

    assert in_natural_order(names) == sorted(names, key=lambda name: list(map(slow, name.split("/"))))
