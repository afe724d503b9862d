"""Unusual data, through the whole command."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

import imgsweep as library
from tests.making import encode, tiff, write
from tests.support import imgsweep, read_csv, read_results, write_class_folders

QUICK = ["--feature", "pixels", "--model", "knn k=1", "--jobs", 1]


def write_tiles(folder, seed):
    """Thirteen bands of noise. The class is a stripe in band 9, whose values are a hundredth of the others'."""
    random = np.random.default_rng(seed)
    for kind, name in enumerate(("field", "lake", "town")):
        for number in range(20):
            tile = random.integers(0, 20000, (16, 16, 13)).astype(np.uint16)
            tile[..., 8] = random.integers(0, 100, (16, 16))
            tile[4 * kind : 4 * kind + 4, :, 8] += 110
            write(folder, f"{name}/{number}.tif", content=tiff(tile, photometric="minisblack", planarconfig="contig"))
    return folder


def test_a_class_that_shows_in_one_band_of_thirteen(tmp_path):
    imgsweep("run", write_tiles(tmp_path / "tiles", 0), "--out", "out", "--jobs", 1, cwd=tmp_path)
    results = read_results(tmp_path / "out")
    assert results["trials"][results["best"]]["test"]["accuracy"] == 1
    predicted = library.load(tmp_path / "out").predict(write_tiles(tmp_path / "new", 1))
    assert predicted == ["field"] * 20 + ["lake"] * 20 + ["town"] * 20


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_odd_bytes_in_paths_and_a_thin_image(tmp_path):
    home = tmp_path / os.fsdecode(b"caf\xe9")
    data = write_class_folders(home / os.fsdecode(b"d\xff"), each=10)
    (data / "cat/0.png").rename(data / "cat/x\r=1+1.png")
    write(data, "dog/thin.png", content=encode(np.zeros((1, 1_000_001), np.uint8)))
    imgsweep("run", data.name, *QUICK, "--exclude", os.fsdecode(b"\xfe"), "--out", data / "out", cwd=home)
    names = [row["image"] for row in read_csv(data / "out/predictions.csv")]
    assert len(names) == 30 and "cat/x\r=1+1.png" in names
    [skipped] = read_results(data / "out")["skipped"]
    assert skipped == {"path": "dog/thin.png", "reason": "1,000,001x1, over the limit of 1,000,000 pixels a side"}

    imgsweep("export", data / "out", "--jobs", 1, "--store", home / ".imgsweep", cwd=tmp_path)
    assert "holds a sweep" in imgsweep("evaluate", data / "out", data, "--out", data / "out", cwd=home, status=2).stderr
    assert (data / "out/model-trial-0.imgsweep").read_bytes() == (data / "out/model.imgsweep").read_bytes()


def test_predict_never_loses_earlier_answers(tmp_path):
    model = Path(__file__).parents[1] / "fixtures/format-1/knn.imgsweep"
    write(write(tmp_path, "good.png"), "bad.png", content=b"not a picture")
    edited = b"image,predicted,confidence\nold.png,my own correction,\n"
    write(tmp_path, "p.csv", content=edited)
    imgsweep("predict", model, "bad.png", "--out", "p.csv", cwd=tmp_path, status=1)
    assert [path.read_bytes() for path in tmp_path.glob("*.csv")] == [edited]
    imgsweep("predict", model, "good.png", "--out", "p.csv", cwd=tmp_path)
    assert [row["image"] for row in read_csv(tmp_path / "p.csv")] == ["good.png"]
    assert (tmp_path / "p.earlier-1.csv").read_bytes() == edited
    assert "is a folder" in imgsweep("predict", model, "good.png", "--out", ".", cwd=tmp_path, status=2).stderr
