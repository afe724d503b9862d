import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from imgsweep import transformer
from imgsweep.errors import InputError
from imgsweep.estimators import ImageFeatures, KNNClassifier
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from tests.support import write_class_folders


@pytest.fixture
def paths(tmp_path):
    return sorted(write_class_folders(tmp_path / "photos", each=10).glob("*/*.png"))


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_scikit_learn_accepts():
    """`check_estimator` has no images to try it on, so those of its checks that need no data are named too."""
    estimator_checks.check_estimator(ImageFeatures())
    for check in (
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
    ):
        getattr(estimator_checks, f"check_{check}")("ImageFeatures", ImageFeatures())


@pytest.mark.parametrize("kind", ["bytes", "deep", "one in colour"])
@pytest.mark.parametrize("spec", ["color+hog", "pixels pca=5 scale=standard", "histogram"])
def test_rows_are_those_of_a_sweeps_model(run, digits, spec, kind):
    images = digits[0][:40, ..., np.newaxis].repeat(3, axis=3)
    images[2, 0, 0, 0] += 99 * (kind == "one in colour")  # no sample shows it
    images = images * np.uint16(16) if kind == "deep" else images
    model = run((images, digits[1][:40]), spec, "knn k=1", test_size=0, folds=2).model
    shards = extract(images, model.only(Decoder), model.only(Levels), model.every(Extractor)).shards
    features, expected = ImageFeatures(spec), model.projected(model.joined(shards, 40))
    np.testing.assert_array_equal(features.fit_transform(images), expected.dense())
    np.testing.assert_array_equal(features.transform(list(images)), expected.dense())
    assert len(features.get_feature_names_out()) == expected.width


def test_processes_give_the_same_rows_for_every_form_of_image(paths, monkeypatch):
    arrays = [np.asarray(Image.open(path)) for path in paths]
    expected = ImageFeatures("lbp").fit_transform(np.stack(arrays))
    monkeypatch.setattr(transformer, "ALONE_BYTES", 0)
    fitted = pickle.loads(pickle.dumps(ImageFeatures("lbp", n_jobs=2).fit(paths)))
    for images in (paths, np.array(paths, str), [Image.fromarray(array) for array in arrays]):
        np.testing.assert_array_equal(fitted.transform(images), expected)
    means = ImageFeatures(lambda image: image.mean(axis=(0, 1)), n_jobs=2).fit(paths).transform(paths)
    np.testing.assert_allclose(means, np.mean(arrays, axis=(1, 2)), rtol=1e-6)


def test_scaling_and_components_are_learnt_from_the_training_images_alone(digits):
    images, flat = digits[0], digits[0].reshape(240, -1)
    ours = ImageFeatures("pixels scale=standard pca=4").fit(images[:100]).transform(images[100:])
    theirs = make_pipeline(StandardScaler(), PCA(4)).fit(flat[:100]).transform(flat[100:])
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-3)


def test_a_grid_search_over_specs_takes_paths(paths):
    grid = {"imagefeatures__spec": ["pixels size=1", "hog"]}
    search = GridSearchCV(make_pipeline(ImageFeatures(), KNNClassifier(1)), grid, cv=2, error_score="raise")
    assert search.fit(paths, [path.parent.name for path in paths]).best_score_ > 0.7


def test_no_image_is_left_out_in_silence(paths):
    paths[5].write_bytes(b"no image")
    for images, message in ((paths, "5.png"), ([*paths[:3], "gone.png"], "gone.png")):
        with pytest.raises(InputError, match=message):
            ImageFeatures().fit(images)
    with pytest.raises(InputError, match="one value a key"):
        ImageFeatures("hog cells=2,3").fit(paths[:3])
