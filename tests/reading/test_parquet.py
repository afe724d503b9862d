import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

from imgsweep.errors import InputError
from imgsweep.reading import parquet as reader
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import encode, labelled, photo, surveyed, write, write_parquet

IMAGES = [encode(photo(seed, (8, 8))) for seed in range(3)]
NAMES = ["dog", "cat"]


def test_a_hugging_face_repository(tmp_path):
    for name in ("train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"):
        write_parquet(tmp_path / f"data/{name}.parquet", IMAGES, [0, 1, 1], NAMES, source=["a", "b", "c"])
    write_parquet(tmp_path / "data/test-00000-of-00001.parquet", IMAGES, [-1] * 3, NAMES, source=["a", "b", "c"])
    dataset, _, _ = surveyed(open_dataset(write(tmp_path, "preview.png")))
    assert labelled(dataset)[0] == ("data/train-00000-of-00002.parquet/0/0.png", "dog")
    assert (dataset.labels.tolist(), dataset.parts.tolist()) == ([1, 0, 0] * 3, [0] * 6 + [1] * 3)
    assert [file.read() for file in dataset.images] == IMAGES * 3
    assert dataset.notes == ["Left out the 3 images in data/test-00000-of-00001.parquet: they have no labels."]
    assert open_dataset(tmp_path, label_column="source").classes == ["a", "b", "c"]
    assert len(open_images([tmp_path / "data"])) == 12


def test_one_file_with_text_labels_groups_and_a_gap(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", [*IMAGES, None], list("xyxx"), group=[1, 2, 1, 3])
    dataset = open_dataset(path)
    assert (dataset.classes, dataset.groups.tolist()) == (["x", "y"], [0, 1, 0])
    assert [(image.path, image.reason) for image in dataset.skipped] == [
        ("a.parquet/3/3.png", "the row holds no image")
    ]


def test_a_label_table(tmp_path):
    parquet.write_table(pa.table({"file": ["1.png", "2.png"], "label": [3.0, 4.0]}), tmp_path / "labels.parquet")
    assert labelled(open_dataset(write(tmp_path, "1.png", "2.png"))) == [("1.png", "3"), ("2.png", "4")]


def test_what_cannot_be_read_is_named(tmp_path, monkeypatch):
    for home in ("small", "large"):
        path = write_parquet(tmp_path / home / "train.parquet", IMAGES, [0, 1, 1], NAMES)
    with pytest.raises(InputError, match="--include 'large' or --include 'small'"):
        open_dataset(tmp_path)
    assert len(open_dataset(tmp_path, include=["small"])) == 3
    with pytest.raises(InputError, match="multi-label data or detection"):
        open_dataset(write_parquet(tmp_path / "boxes.parquet", IMAGES, [{"bbox": [1, 2]}] * 3))
    with pytest.raises(InputError, match=r"Cannot read cut\.parquet"):
        open_dataset(write(tmp_path, "cut.parquet", content=path.read_bytes()[:-9]) / "cut.parquet")
    monkeypatch.setattr(reader, "MAX_ARRAY_BYTES", 20_000)
    with pytest.raises(InputError, match="limit of 20,000 bytes"):
        open_dataset(write_parquet(tmp_path / "same.parquet", [bytes(1000)] * 30, [0] * 30))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install 'imgsweep\[parquet\]'"):
        open_dataset(path)
