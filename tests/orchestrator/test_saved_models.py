"""predict, evaluate and export, and the model in Python."""

import csv
import io
import json
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgsweep as library
from imgsweep import sweep
from imgsweep.errors import InputError
from imgsweep.features import FEATURES
from imgsweep.pipeline.rows import Classifier
from tests.support import imgsweep, read_csv, read_results, write_class_folders

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
MODELS = ["bernoulli", "knn k=3", "gaussian", "logistic", "ridge", "svm C=10", "svm C=1 kernel=poly degree=2"]
FEATURE_SPECS = [
    *(name for name in FEATURES if name not in ("dino", "values")),
    "color+lbp+hog hog.deskew=true",
    "pixels scale=standard pca=8",
]


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("trained")
    write_class_folders(home / "photos")
    sweep(home / "photos", "pixels", ["svm C=1,10", "knn k=1,9"], out=home / "run", store=home / "store")
    return home


@pytest.mark.parametrize("feature", FEATURE_SPECS)
def test_a_fresh_process_repeats_the_test_predictions_without_the_store(tmp_path, feature):
    if feature == "embedding" and not find_spec("transformers"):
        pytest.skip("the extra 'embed' is not installed")
    photos = write_class_folders(tmp_path / "photos", each=8 if feature == "embedding" else 25)
    for number, model in enumerate(MODELS[:1] if feature == "embedding" else MODELS):
        sweep(photos, feature, model, test_size=0.4, out=tmp_path / str(number), store=tmp_path / "store", jobs=1)
    shutil.rmtree(tmp_path / "store")
    for folder in tmp_path.glob("[0-9]"):
        expected = {
            row["image"]: row["predicted"] for row in read_csv(folder / "predictions.csv") if row["split"] == "test"
        }
        rows = table(imgsweep("predict", folder / "model.imgsweep", *expected, "--always-answer", cwd=photos).stdout)
        assert {row["image"]: row["predicted"] for row in rows} == expected
        assert all(0 < float(row["confidence"]) < 1 for row in rows)


def test_many_files_go_through_the_pool_in_order_and_bad_ones_are_reported(trained, tmp_path):
    photos = write_class_folders(tmp_path / "new", each=70, side=180)  # four shards or more, wherever they are cut
    (photos / "cat" / "3.png").write_bytes(b"not a picture")
    done = imgsweep("predict", trained / "run", "new", "--out", "labels.csv", cwd=tmp_path)
    rows = read_csv(tmp_path / "labels.csv")
    names = [f"new/{kind}/{n}.png" for kind in ("cat", "dog", "owl") for n in range(70) if (kind, n) != ("cat", 3)]
    assert [row["image"] for row in rows] == names
    assert [row["predicted"] for row in rows] == library.load(trained / "run").predict(
        [tmp_path / name for name in names]
    )
    assert "Skipped new/cat/3.png: not an image" in done.stderr and "Predicting: " in done.stderr
    imgsweep("predict", trained / "run", "new/cat/3.png", cwd=tmp_path, status=1)

    (tmp_path / "mine.csv").write_text("image,label\n")
    imgsweep("predict", trained / "run", "new/dog", "--out", "mine.csv", cwd=tmp_path, status=2)
    assert (tmp_path / "mine.csv").read_text() == "image,label\n"


def test_without_cross_validation_there_is_no_confidence(trained, tmp_path):
    sweep(trained / "photos", "pixels", "knn k=1", folds=0, out=tmp_path / "run", store=trained / "store")
    [row] = table(imgsweep("predict", "run", trained / "photos" / "owl" / "1.png", cwd=tmp_path).stdout)
    assert row["confidence"] == ""


def test_python_takes_paths_and_arrays_alike(trained):
    model = library.load(trained / "run" / "model.imgsweep")
    paths = [trained / "photos" / kind / "0.png" for kind in ("owl", "cat", "dog", "cat")]
    arrays = [np.asarray(Image.open(path)) for path in paths]
    expected = ["owl", "cat", "dog", "cat"]
    for images in (paths, arrays, np.stack(arrays), np.stack(arrays) / 255, [paths[0], arrays[1], *paths[2:]]):
        assert model.predict(images) == expected
    assert model.predict(str(paths[0])) == model.predict(arrays[0]) == ["owl"]
    with pytest.raises(InputError, match=r"cannot read .*sweep\.toml"):
        model.predict([paths[0], trained / "run" / "sweep.toml"])


def test_evaluate_matches_classes_by_name(trained, tmp_path):
    new = write_class_folders(tmp_path / "new", classes=["cat", "dog", "ant"], each=10, seed=3)
    shutil.rmtree(new / "cat")
    imgsweep("evaluate", trained / "run", "new", "--out", "out", cwd=tmp_path)
    results, expected = read_results(tmp_path / "out"), library.load(trained / "run").predict(new)
    assert results["classes"] == ["cat", "dog", "owl", "ant"]
    assert [row["predicted"] for row in read_csv(tmp_path / "out" / "predictions.csv")] == expected
    assert results["trials"][0]["test"]["errors"] == 20 - expected[10:].count("dog")
    assert (tmp_path / "out" / "report.html").stat().st_size


def test_export_saves_any_trial_even_without_the_store(trained, tmp_path):
    shutil.copytree(trained / "run", tmp_path / "run")
    imgsweep("export", "run", "--out", "best.imgsweep", cwd=tmp_path)
    assert (tmp_path / "best.imgsweep").read_bytes() == (tmp_path / "run" / "model.imgsweep").read_bytes()
    for flags, rows in (([], 48), (["--all-images"], 60)):
        model = library.load(tmp_path / imgsweep("export", "run", "--trial", 3, *flags, cwd=tmp_path).stdout.strip())
        classifier = model.only(Classifier)
        assert (classifier.params["k"], len(classifier.arrays["labels"])) == (9, rows)
    assert "exists" in imgsweep("export", "run", "--trial", 3, cwd=tmp_path, status=2).stderr
    assert "from 0 to 3" in imgsweep("export", "run", "--trial", 4, cwd=tmp_path, status=2).stderr


def test_export_notices_changed_images(tmp_path, photos):
    sweep(photos, "pixels", "knn k=1", out=tmp_path / "run", store=tmp_path / "store")
    (photos / "cat" / "0.png").unlink()
    assert "have changed" in imgsweep("export", "run", cwd=tmp_path, status=2).stderr


def rewritten(model, target, change):
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(target, "w") as copy:
        members = {name: source.read(name) for name in source.namelist()}
        change(members)
        for name, content in members.items():
            copy.writestr(name, content)
    return target


def with_manifest(**fields):
    return lambda members: members.update({"manifest.json": json.dumps(json.loads(members["manifest.json"]) | fields)})


def test_a_damaged_or_newer_model_gets_a_clear_error(trained, tmp_path):
    model = trained / "run" / "model.imgsweep"
    content = model.read_bytes()
    middle = len(content) // 2
    for damaged in (b"", content[:middle], content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]):
        (tmp_path / "damaged").write_bytes(damaged)
        assert "is damaged" in imgsweep("predict", "damaged", trained / "photos", cwd=tmp_path, status=2).stderr
    for change, message in (
        (with_manifest(format=3), "needs a newer imgsweep"),
        (with_manifest(stages=[{"name": "os.system", "version": 1, "params": {}}]), "needs a newer imgsweep"),
        (with_manifest(classes=["one"]), "is damaged"),
        (
            lambda members: members.pop(
                next(name for name in members if name.endswith("/bias.npy") or name.endswith("/labels.npy"))
            ),
            "is damaged",
        ),
    ):
        with pytest.raises(InputError, match=message):
            library.load(rewritten(model, tmp_path / "changed", change)).predict(trained / "photos")


def test_a_pickle_in_a_model_is_never_run(trained, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.save(buffer := io.BytesIO(), np.array([Trap()], object))
    trap = {"calibration.npy": buffer.getvalue()}
    with pytest.raises(InputError, match="is damaged"):
        library.load(rewritten(trained / "run" / "model.imgsweep", tmp_path / "trap", lambda m: m.update(trap)))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ["bernoulli", "knn", "gaussian", "logistic", "svm"])
def test_models_of_format_1_still_give_their_answers(name):
    expected = read_csv(FIXTURES / f"{name}.csv")
    labels, confidence = library.load(FIXTURES / f"{name}.imgsweep").predict_with_confidence(
        np.load(FIXTURES / "images.npz")["images"]
    )
    assert labels == [row["predicted"] for row in expected]
    np.testing.assert_allclose(confidence, [float(row["confidence"]) for row in expected], atol=0.01)


def test_evaluate_is_not_stopped_by_losses_in_the_training_part(trained, tmp_path):
    write_class_folders(tmp_path / "split" / "train")
    write_class_folders(tmp_path / "split" / "test", each=4, seed=1)
    for number in range(6):
        (tmp_path / "split" / "train" / "cat" / f"empty-{number}.png").touch()
    (tmp_path / "split" / "test" / "dog" / "0.png").write_bytes(b"cut")
    imgsweep("evaluate", trained / "run", "split", "--out", "out", cwd=tmp_path)
    assert read_results(tmp_path / "out")["images"]["test"] == 11


def test_evaluate_counts_copies_in_different_groups_once(trained, tmp_path):
    for path in list(write_class_folders(tmp_path / "new", seed=1).glob("*/*")):
        shutil.copy(path, path.with_stem(f"copy-{path.stem}"))
    imgsweep("evaluate", trained / "run", "new", "--out", "plain", cwd=tmp_path)
    imgsweep("evaluate", trained / "run", "new", "--group", ".*", "--out", "grouped", cwd=tmp_path)
    plain, grouped = (read_results(tmp_path / name)["trials"][0]["test"] for name in ("plain", "grouped"))
    assert grouped["interval"] == plain["interval"]


@pytest.mark.parametrize("count", [1, 500])  # without Numba, and with it
def test_a_knn_of_format_1_with_sketches_answers_as_it_did(count):
    pinned = np.load(FIXTURES / "large-knn.npz")
    labels, confidence = library.load(FIXTURES / "large-knn.imgsweep").predict_with_confidence(pinned["images"][:count])
    assert labels == pinned["labels"][:count].tolist()
    np.testing.assert_allclose(confidence, pinned["confidence"][:count], rtol=1e-6)
