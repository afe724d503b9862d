"""What release 0.1.0 stored opens whole, and gives the answers that it gave."""

import json
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from imgsweep import load
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.model_file import save
from imgsweep.pipeline.rows import Classifier
from tests.support import imgsweep, read_csv, read_results

STORED = Path(__file__).parents[1] / "fixtures" / "release-0.1.0" / "stored.zip"
MODELS = [Path(name).stem for name in zipfile.ZipFile(STORED).namelist() if name.endswith(".npz")]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shutil.unpack_archive(STORED, folder := tmp_path_factory.mktemp("stored"))
    results = read_results(folder / "run")
    results["settings"]["data"] = str(folder / "photos")
    (folder / "run" / "results.json").write_text(json.dumps(results))
    return folder


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_rows_answers_and_confidences(stored, tmp_path, request, name):
    if "embedding" in name:
        if not find_spec("transformers"):
            pytest.skip("the extra 'embed' is not installed")
        request.getfixturevalue("model_hub")
    expected, model = np.load(stored / "models" / f"{name}.npz"), load(stored / "models" / f"{name}.imgsweep")
    paths = [stored / path for path in expected["images"]]
    files = [path.read_bytes() for path in paths]
    features = extract(files, model.only(Decoder), model.only(Levels), model.every(Extractor)).shards
    # A network runs in bfloat16 on some processors and in float32 on others.
    tolerance = 0.05 if "embedding" in name else 1e-4
    rows = model.projected(model.joined(features, len(files))).dense()
    np.testing.assert_allclose(rows, expected["rows"], atol=tolerance * np.abs(expected["rows"]).max())
    save(model, tmp_path / "saved again")
    for own in (model, load(tmp_path / "saved again")):
        labels, confidence = own.predict_with_confidence(paths)
        assert labels == expected["labels"].tolist()
        np.testing.assert_allclose(confidence, expected["confidence"], atol=tolerance)


def test_its_sweep_toml_runs(stored, tmp_path):
    imgsweep("run", stored / "photos", "--config", stored / "run" / "sweep.toml", "--out", "out", cwd=tmp_path)
    old, new = (read_results(folder) for folder in (stored / "run", tmp_path / "out"))
    assert [trial["model"] for trial in new["trials"]] == [trial["model"] for trial in old["trials"]]
    assert new["data"]["digest"] == old["data"]["digest"]
    assert old.keys() <= new.keys() and old["data"].keys() <= new["data"].keys()


def test_export_fits_on_the_split_that_the_folder_recorded(stored, tmp_path):
    imgsweep("export", stored / "run", "--trial", 0, "--out", "knn.imgsweep", cwd=tmp_path)
    old, new = (
        load(path).only(Classifier).arrays
        for path in (stored / "run" / "model-trial-0.imgsweep", tmp_path / "knn.imgsweep")
    )
    assert len(new["labels"]) == sum(row["split"] == "train" for row in read_csv(stored / "run" / "predictions.csv"))
    for name, array in old.items():
        np.testing.assert_allclose(np.abs(new[name]), np.abs(array), atol=1e-4, err_msg=name)

    shutil.copytree(stored / "run", tmp_path / "run")
    (tmp_path / "run" / "predictions.csv").unlink()
    assert "records the split" in imgsweep("export", "run", cwd=tmp_path, status=2).stderr
