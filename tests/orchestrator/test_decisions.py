"""Unknown images, probabilities, --normal, --fail-under, the model's memory and ONNX, through the commands."""

import csv
import io
import json
import shutil
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

import imgsweep as library
from imgsweep.errors import InputError
from imgsweep.pipeline.model import Model
from imgsweep_orchestrator.cli.run import Request
from tests.support import ENVIRONMENT, imgsweep, read_csv, read_results, striped_image, write_class_folders

QUICK = ["--jobs", 1]


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """`run` tells three classes apart, and `inspection` tells cats from the rest."""
    home = tmp_path_factory.mktemp("decisions")
    write_class_folders(home / "photos", each=50)
    (home / "dead").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    for name, frame in {"black": 0 * noise, "noise": noise, "white": 0 * noise + 255}.items():
        Image.fromarray(frame).save(home / "dead" / f"{name}.png")
    grid = ["run", "photos", "--feature", "pixels size=8", "--model", "svm C=1,10", "--model", "knn k=1", *QUICK]
    done = imgsweep(*grid, "--out", "run", "--fail-under", 1, cwd=home, status=3)
    assert "is below --fail-under 1" in done.stderr
    imgsweep(*grid, "--out", "inspection", "--normal", "cat", "--max-miss", 0.1, "--fail-under", 0.5, cwd=home)
    return home


@pytest.mark.parametrize("run", ["run", "inspection"])
def test_predict_repeats_the_sweeps_answers_and_confidences(home, run):
    tested = [row for row in read_csv(home / run / "predictions.csv") if row["split"] == "test"]
    model, paths = library.load(home / run), [home / "photos" / row["image"] for row in tested]
    labels, confidence = model.predict_with_confidence(paths, always_answer=True)
    assert labels == [row["predicted"] for row in tested]
    np.testing.assert_allclose(confidence, [float(row["confidence"]) for row in tested], atol=2e-4)
    unknown = [label == "(unknown)" for label in model.predict(paths)]
    assert unknown == [row["unknown"] == "True" for row in tested]
    assert sum(unknown) == read_results(home / run)["unknown"] <= 1


def test_predict_adds_probabilities_and_says_what_is_unknown(home):
    flags = ["--top", 9, "--probabilities", "--exclude", "*white*"]
    done = imgsweep("predict", "run", "photos/dog/1.png", "dead", *flags, cwd=home)
    dog, *dead = table(done)
    leaders = [f"{column}_{place}" for place in (1, 2, 3) for column in ("label", "probability")]
    assert list(dog) == ["image", "predicted", "confidence", *leaders, "p_cat", "p_dog", "p_owl"]
    assert dog["predicted"] == dog["label_1"] == "dog" and dog["probability_1"] == dog["p_dog"]
    expected = library.load(home / "run").predict_proba(home / "photos" / "dog" / "1.png")[0]
    np.testing.assert_allclose([float(dog[f"p_{name}"]) for name in ("cat", "dog", "owl")], expected, atol=1e-6)
    assert [row["predicted"] for row in dead] == ["(unknown)"] * 2 and "Unknown: 2 of 3" in done.stderr
    forced = table(imgsweep("predict", "run", "dead", "--always-answer", "--include", "*black*", cwd=home))
    assert [row["predicted"] in ("cat", "dog", "owl") for row in forced] == [True]


def test_a_failed_prediction_leaves_the_earlier_file(home, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"no picture")
    (tmp_path / "p.csv").write_text("image,predicted,confidence\nold.png,cat,0.9\n")
    imgsweep("predict", home / "run", "bad.png", "--out", "p.csv", cwd=tmp_path, status=1)
    assert "old.png" in (tmp_path / "p.csv").read_text()


def test_a_list_of_arrays_is_one_batch(home):
    model, rng = library.load(home / "run"), np.random.default_rng(0)
    images = [striped_image(rng, number % 3, side=24 + number % 2) for number in range(40)]
    with patch.object(Model, "classify", autospec=True, side_effect=Model.classify) as classify:
        labels = model.predict(images)
    assert classify.call_count == 1 and labels == [model.predict(image)[0] for image in images]
    assert model.predict([]) == [] and model.predict_proba([]).shape == (0, 3)


def test_the_decision_counts_the_test_set(home):
    results = read_results(home / "inspection")
    decision = results["decision"]
    tested = [row for row in read_csv(home / "inspection" / "predictions.csv") if row["split"] == "test"]
    missed = [row["predicted"] == "cat" for row in tested if row["label"] == "other"]
    alarms = [row["predicted"] == "other" for row in tested if row["label"] == "cat"]
    assert results["classes"] == ["cat", "other"] and decision["supported"] and decision["specimens"] == 80
    for name, wrong in (("miss_rate", missed), ("false_alarm_rate", alarms)):
        low, high = decision[f"{name}_interval"]
        assert low <= decision[name] == np.mean(wrong) < high
    assert [(one["name"], one["images"]) for one in decision["by_class"]] == [("dog", 10), ("owl", 10)]
    assert 'normal = "cat"' in (home / "inspection" / "sweep.toml").read_text()


def test_an_unknown_image_never_passes(home):
    model = library.load(home / "inspection")
    assert model.predict(home / "dead") == ["(unknown)"] * 3
    assert model.predict(home / "dead", always_answer=True) == ["other"] * 3
    assert not model.predict_proba(home / "dead")[:, 0].any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"normal": "cats"}, "no such class; choose from 'cat'"),
        ({"max_miss": 0.1}, "needs --normal"),
        ({"normal": "cat", "max_miss": 2}, "max-miss cannot be 2"),
        ({"normal": "cat", "folds": 0}, "--folds 0"),
    ],
)
def test_a_wrong_normal_is_refused_before_any_work(home, flags, message):
    with pytest.raises(InputError, match=message):
        Request.of({"data": home / "photos", **flags}, None).open_data(None)


@pytest.mark.parametrize("run", ["run", "inspection"])
def test_evaluate_leaves_out_training_images_and_their_copies(home, tmp_path, run):
    swept = read_results(home / run)
    for number, row in enumerate(read_csv(home / run / "predictions.csv")):
        target = tmp_path / "all" / row["image"]
        target.parent.mkdir(parents=True, exist_ok=True)
        if row["split"] == "train" and number % 2:
            Image.open(home / "photos" / row["image"]).save(target.with_suffix(".jpg"), quality=95)
        else:
            shutil.copy(home / "photos" / row["image"], target)
    imgsweep("evaluate", home / run, "all", "--out", "out", "--fail-under", 1, *QUICK, cwd=tmp_path, status=3)
    results = read_results(tmp_path / "out")
    [trial] = results["trials"]
    assert results["model"] == {"path": str(home / run / "model.imgsweep"), "trained_on": 120}
    assert trial["test"]["confusion"] == swept["trials"][swept["best"]]["test"]["confusion"]
    assert np.sum(trial["test_as_given"]["confusion"]) == 150
    assert results.get("decision", {}).get("missed") == swept.get("decision", {}).get("missed")


def test_the_onnx_file_needs_only_its_runtime(home, tmp_path):
    done = imgsweep("export", "inspection", "--out", tmp_path / "model.onnx", *QUICK, cwd=home)
    assert "Saved trial" in done.stderr and "on pixels size=8" in done.stderr
    script = """
import json, sys
import numpy as np, onnxruntime
from PIL import Image
session = onnxruntime.InferenceSession(sys.argv[1])
labels = [session.run(["label"], {"image": np.asarray(Image.open(path))})[0][0] for path in sys.argv[2:]]
print(json.dumps([json.loads(session.get_modelmeta().custom_metadata_map["classes"]), labels]))
"""
    paths = [*home.glob("photos/*/*"), *home.glob("dead/*")]
    command = [sys.executable, "-c", script, tmp_path / "model.onnx", *paths]
    classes, labels = json.loads(subprocess.check_output(command, env=ENVIRONMENT | {"ORT_DISABLE_TELEMETRY": "1"}))
    assert classes == ["cat", "other"] and labels == library.load(home / "inspection").predict(paths)


@pytest.mark.parametrize(
    ("features", "saved"), [(["color+hog", "pixels size=1"], "trial 1"), (["color+hog"], "a combination outside")]
)
def test_a_winner_with_no_onnx_form_gives_way(tmp_path, features, saved):
    write_class_folders(tmp_path / "photos", each=15, side=16)  # too small for the network
    library.sweep(tmp_path / "photos", features, "knn k=3", out=tmp_path / "run", store=tmp_path / ".imgsweep", jobs=1)
    done = imgsweep("export", "run", "--out", "model.onnx", *QUICK, cwd=tmp_path)
    assert f"Saved {saved}" in done.stderr and "color has no ONNX form" in done.stderr and "in place of" in done.stderr
    assert (
        "cannot be exported"
        in imgsweep("export", "run", "--trial", 0, "--out", "0.onnx", cwd=tmp_path, status=2).stderr
    )
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["model.onnx"]


def test_training_images_alone_give_no_headline(home, tmp_path):
    trained = [row for row in read_csv(home / "run" / "predictions.csv") if row["split"] == "train"]
    for row in trained[:50]:  # of two classes
        (tmp_path / "old" / row["label"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(home / "photos" / row["image"], tmp_path / "old" / row["image"])
    done = imgsweep(
        "evaluate", home / "run", "old", "--out", "out", "--fail-under", 0.1, *QUICK, cwd=tmp_path, status=3
    )
    assert read_results(tmp_path / "out")["trials"][0]["test"] is None
    assert "All of these images are training images" in done.stdout and "owl" not in done.stdout


def test_strangers_that_the_feature_cannot_see_are_unknown(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    images = np.stack([striped_image(rng, kind) // 2 + 32 for kind in labels])
    results = library.sweep((images, labels), "hog", "knn k=3", out=tmp_path / "run", store=tmp_path / "store", jobs=1)
    model = library.load(tmp_path / "run")
    assert results["unknown"] == model.predict(images).count("(unknown)") == 0
    assert set(model.predict(images + 96)) == {"(unknown)"}  # with the very same gradients
