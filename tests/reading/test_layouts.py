"""Layouts that folder names alone would get wrong."""

import json
import re
import shlex

import numpy as np
import pytest

from imgsweep.errors import InputError
from imgsweep.reading.layouts import label_advice
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import dicom, labelled, scan, surveyed, write

PETS = ["cat/1.png", "cat/2.png", "dog/1.png", "dog/2.png"]


def offered(text):
    """The patterns in a message, as a shell would hand them over."""
    return [shlex.split(quoted)[0] for quoted in re.findall(r"""--label ('[^']*'|"[^"]*")""", text)]


def stop(folder):
    with pytest.raises(InputError) as error:
        open_dataset(folder)
    return str(error.value)


@pytest.mark.parametrize("others", [[], ["sample/9.jpg"], ["sampleSubmission.csv"]])
def test_labels_in_file_names(tmp_path, others):
    names = [f"train/{pet}.{number}.jpg" for pet in ("cat", "dog") for number in (2, 10)]
    write(tmp_path, *names, "test1/1.jpg", "test1/2.jpg", *others)
    dataset = open_dataset(tmp_path, label=offered(stop(tmp_path))[0])
    assert (labelled(dataset), dataset.parts) == ([(name, name[6:9]) for name in names], None)
    assert "that --label does not match" in dataset.notes[0]


@pytest.mark.parametrize(
    ("form", "labels"),
    [("{1}_{0}.jpg", ["cat", "great_dane"]), ("{0}_{1}.png", ["cat", "great_dane"]), ("{0}_{1:04}.png", ["3", "7"])],
)
def test_the_advice_finds_the_labels(form, labels):
    names = [form.format(label, 10 * at + number) for at, label in enumerate(labels) for number in range(3)]
    [pattern] = offered(label_advice(names))
    assert [re.search(pattern, name)[1] for name in names] == [label for label in labels for _ in range(3)]


def test_a_pattern_keeps_the_split_and_explains_its_faults(tmp_path):
    write(tmp_path, "train/a_1.png", "train/b_1.png", "test/a_1.png")
    assert open_dataset(tmp_path, label=r"(\w)_\d").parts.tolist() == [2, 0, 0]
    assert open_dataset(tmp_path, label="^([^/]+)/").parts is None
    for pattern, problem in [("(", "not a regular expression"), ("(z)", "matches no path"), ("(z?)", "no text")]:
        with pytest.raises(InputError, match=problem):
            open_dataset(tmp_path, label=pattern)
    with pytest.raises(InputError, match="is neither"):
        open_dataset("digits", label="(a)")


@pytest.mark.parametrize("above", [[""], ["all/"], ["train/", "test/"], ["train/train/", "test/"]])
def test_sites_above_the_classes(tmp_path, above):
    write(tmp_path, *[f"{top}{site}/{name}" for top in above for site in ("north", "south") for name in PETS])
    datasets = [open_dataset(tmp_path, label=pattern) for pattern in offered(stop(tmp_path))]
    assert [dataset.classes for dataset in datasets] == [["cat", "dog"], ["north", "south"]]
    assert all(len(own) == 8 * len(above) and (own.parts is None) == (len(above) == 1) for own in datasets)


@pytest.mark.parametrize("inner", [("p1", "p2", "p3", "p4"), ("train", "test") * 2, ("images", "images2") * 2])
def test_other_folders_inside_the_classes_are_no_stop(tmp_path, inner):
    write(tmp_path, *[name.replace("/", f"/{folder}/") for name, folder in zip(PETS, inner, strict=True)])
    assert open_dataset(tmp_path).classes == ["cat", "dog"]


def test_a_folders_name_is_never_offered_as_shell_code(tmp_path):
    write(tmp_path, *[f"{top}/{site}/{pet}" for top in ("train/a", "test") for site in ("$(x)", "`y`") for pet in PETS])
    assert r"--label '(?:^|/)(\$\(x\)|`y`)/'" in stop(tmp_path)


def test_numbered_splits(tmp_path):
    dataset = open_dataset(write(tmp_path, *[f"{part}/{name}" for part in ("train", "test1") for name in PETS]))
    assert (dataset.classes, dataset.parts.tolist()) == (["cat", "dog"], [2, 2, 0, 0] * 2)


@pytest.mark.parametrize(
    ("images", "name", "content", "format"),
    [
        (["train2017/1.jpg", "val2017/2.jpg"], "annotations/a.json", '{"images": [{"id": 1}]}', "COCO"),
        (["train/images/1.jpg", "valid/images/2.jpg"], "train/labels/1.txt", "3 0.5 0.5 0.25 1\n", "YOLO"),
        (["1.jpg", "2.jpg"], "1.txt", "0 0.5 0.5 0.2 0.2\n", "YOLO"),
        (["JPEGImages/1.jpg", "SegmentationClass/1.png"], "Annotations/1.xml", "<object><bndbox>", "Pascal VOC"),
    ],
)
def test_boxes_are_for_detection(tmp_path, images, name, content, format):
    write(write(tmp_path, *images), name, content=content.encode())
    assert f"{name} holds {format} boxes, which are for object detection" in stop(tmp_path)


def test_boxes_beside_class_folders_do_no_harm(tmp_path):
    assert len(open_dataset(write(write(tmp_path, *PETS), "cat/1.xml", content=b"<bndbox>"))) == 4


def test_an_empty_class_folder_is_named(tmp_path):
    write(tmp_path, *[f"all/{name}" for name in PETS], "all/fox/notes.md")
    (tmp_path / "all/owl").mkdir()
    (tmp_path / "all/cat/later").mkdir()
    assert open_dataset(tmp_path).notes == ["There are no images in 'all/fox/', 'all/owl/'."]
    assert "dog" not in open_dataset(tmp_path, exclude=["dog"]).notes[0]


@pytest.mark.parametrize("home", ["", "out/", "runs/pets-1a2b3c/", "runs/pets-1a2b3c/earlier-1/"])
def test_our_own_results_are_ignored(tmp_path, home):
    files = ["results.csv", "predictions.csv", "report.html", *(["1-k8.png"] if home else [])]
    write(tmp_path, "1.png", "2.png", *[home + name for name in [*files, "model-trial-3.imgsweep"]])
    results = {"format": 1, "imgsweep": "0.1.0", "files": dict.fromkeys(files, "")}
    write(tmp_path, f"{home}results.json", content=json.dumps(results).encode())
    write(tmp_path, "p.csv", content=b"image,predicted,confidence\n1.png,b,0.9\n")
    dataset = open_dataset(write(tmp_path, "labels.csv", content=b"image,label\n1.png,a\n2.png,b\n"))
    assert (labelled(dataset), len(dataset.notes)) == ([("1.png", "a"), ("2.png", "b")], 1)
    for name in ("1.png", "2.png", "labels.csv"):
        (tmp_path / name).unlink()
    dataset = open_dataset(write(tmp_path, *PETS))
    assert (dataset.names, dataset.notes, len(open_images([tmp_path]))) == (PETS, [], 4)


@pytest.mark.parametrize("form", ["{}.dcm", "IM000{}", "1.2.840.{}"])
def test_the_patient_is_the_group(tmp_path, form):
    def write_scans(patients):
        for number, patient in enumerate(patients):
            content = dicom(scan(np.full((4, 4), number, np.uint16), PatientID=patient))
            write(tmp_path, f"{'ab'[number // 3]}/{form.format(number)}", content=content)

    write_scans(["p", "q", "p", "", "q", ""])
    dataset, _, _ = surveyed(open_dataset(tmp_path))
    assert (dataset.groups.tolist(), dataset.labels.tolist()) == ([0, 1, 0, 3, 1, 5], [0, 0, 0, 1, 1, 1])
    assert open_dataset(tmp_path, group=".*").groups.tolist() == list(range(6))
    write_scans(["anonymous"] * 6)
    dataset = open_dataset(tmp_path)
    assert dataset.groups is None and "one PatientID" in dataset.notes[0]


def test_a_picture_stands_for_the_dicom_file_beside_it(tmp_path):
    dataset = open_dataset(write(tmp_path, *PETS, "cat/1.dcm"))
    assert dataset.names == PETS and "--include '*.dcm'" in dataset.notes[0]


def test_unlabelled_images_can_be_chosen(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, *PETS, "cat/1_mask.png"))
    assert open_images(["."], include=["cat"], exclude=["*_mask.png"]).names == PETS[:2]
    assert open_images(PETS, exclude=["cat"]).names == PETS[2:]
    with pytest.raises(InputError, match="--include and --exclude"):
        open_images(["."], include=["owl"])


@pytest.mark.parametrize("path", ["~nobody-here/x", "a\0b", "x" * 5000])
def test_a_path_that_cannot_be_does_not_exist(path):
    for opening in (open_dataset, lambda path: open_images([path])):
        with pytest.raises(InputError, match="does not exist"):
            opening(path)
