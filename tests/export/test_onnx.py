from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

from imgsweep.classifiers import FAMILIES
from imgsweep.errors import InputError
from imgsweep.export import features
from imgsweep.export.whole import to_onnx
from imgsweep.features.dino.builder import Builder
from tests.decisions.making import extractors, model_of
from tests.features import tiny_dino
from tests.support import striped_image

OTHERS = [
    "knn k=4",
    "knn k=5 weights=distance",
    "svm C=1 kernel=poly degree=2",
    "svm C=0.001 kernel=linear",
    "sklearn.RandomForestClassifier n_estimators=8",
    "sklearn.LinearDiscriminantAnalysis",
    "sklearn.KNeighborsClassifier",
]


def session(graph):
    import onnxruntime  # after the features, which turn its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def pictures(count, seed, classes=3):
    """Of mixed sizes, some lower than the features' own."""
    rng, y = np.random.default_rng(seed), np.arange(count) % classes
    sizes = rng.integers([20, 4], 60, (count, 2)).tolist()
    return [cv2.resize(striped_image(rng, kind), size) for kind, size in zip(y, sizes, strict=True)], y


def assert_same_answers(model, seen, *, tolerance=0.05):
    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} <= {"", "ai.onnx.ml"}
    noise = np.random.default_rng(0).integers(0, 256, (40, 30, 3), np.uint8)
    images = [*pictures(60, seed=1)[0], seen, noise, np.zeros_like(noise), np.full((1, 1, 3), 255, np.uint8)]
    run = session(graph).run
    probabilities, labels, novelty = map(np.array, zip(*(run(None, {"image": image}) for image in images), strict=True))
    assert labels[-3:].ravel().tolist() == ["(unknown)"] * 3
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(novelty.ravel(), model.unknown_scores(images), rtol=0.05, atol=0.01)
    # Where OpenCV enlarges, it rounds a few pixels the other way, which may tip one image.
    assert (labels.ravel() != model.predict(images)).sum() <= 1
    assert (np.abs(probabilities - model.predict_proba(images)).max(axis=1) > tolerance).sum() <= 2


@pytest.mark.parametrize("spec", [*FAMILIES, *OTHERS])
def test_every_family_gives_the_models_answers(spec):
    images, y = pictures(90, seed=0)
    assert_same_answers(model_of(images, y, extractors("pixels size=6"), spec), images[0])


@pytest.mark.parametrize("spec", ["svm C=1", "gaussian", "sklearn.LinearDiscriminantAnalysis"])
@pytest.mark.parametrize("keys", [{"components": 9}, {"channels": (3, 1, 1)}, {"channels": (2,)}, {"max_miss": 0.2}])
def test_the_other_stages_are_exported_too(spec, keys):
    images, y = pictures(60, seed=0, classes=2)
    model = model_of(images, y, extractors("pixels size=6 sqrt=true"), spec, **keys)
    assert_same_answers(model, images[0])


def test_the_network_joined_with_pixels():
    images, y = pictures(45, seed=0)
    network, pixels = extractors("dino+pixels dino.size=28 pixels.size=2", colour=False)
    network = replace(network, arrays=tiny_dino.weights())
    assert_same_answers(model_of(images, y, [network], "ridge"), images[0], tolerance=1e-4)
    assert_same_answers(model_of(images, y, [network, pixels], "logistic"), images[0])


def test_classes_whose_images_are_all_alike():
    images, _ = pictures(2, seed=0)
    for spec in ("gaussian c=100", "knn k=3 weights=distance"):
        model = model_of(images * 10, np.arange(20) % 2, extractors("pixels size=4"), spec)
        run = session(to_onnx(model)).run
        found = [run(["probabilities"], {"image": image})[0] for image in images]
        np.testing.assert_allclose(found, model.predict_proba(images), atol=0.01)


@pytest.mark.parametrize("colour", [False, True])
def test_pixels_are_resized_as_opencv_does(colour):
    [extractor], add = extractors("pixels size=12", colour=colour), Builder()
    row = features.row(add, "image", extractor)
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", 3])
    run = session(add.model([image], {row: helper.make_tensor_value_info("row", TensorProto.FLOAT, [1, "n"])})).run
    sides = st.integers(1, 100) | st.sampled_from([12, 24, 36])

    @settings(max_examples=150)
    @given(sides, sides)
    def check(height, width):
        picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        gaps = np.abs(run(None, {"image": picture})[0] - extractor.apply(picture[np.newaxis]))
        assert gaps.max() <= 1 and gaps.mean() < (0.1 if min(height, width) >= 12 else 0.5)

    check()


@pytest.mark.parametrize("spec", ["hog", "pixels deskew=true"])
def test_a_feature_with_no_onnx_form_is_refused(spec):
    images, y = pictures(30, seed=0)
    with pytest.raises(InputError, match="has no ONNX form"):
        to_onnx(model_of(images, y, extractors(spec), "knn k=1"))
