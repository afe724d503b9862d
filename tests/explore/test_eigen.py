import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from imgsweep.errors import InputError
from imgsweep.explore import eigen


@given(st.integers(0, 1000), st.integers(6, 80), st.sampled_from([(3, 4), (9, 7), (4, 4, 3)]), st.booleans())
def test_it_is_scikit_learns_pca_up_to_sign(seed, count, shape, standardize):
    images = np.random.default_rng(seed).integers(0, 256, (count, *shape), np.uint8)
    images[:, 0, 0] = 7  # a constant pixel
    x = images.reshape(count, -1).astype(float)
    scaled = StandardScaler(with_std=standardize).fit_transform(x)
    found, reference = eigen(images, 4, standardize=standardize), PCA(4, svd_solver="full").fit(scaled)
    signs = np.sign((found.components.reshape(4, -1) * reference.components_).sum(axis=1))
    assert np.allclose(found.components.reshape(4, -1), signs[:, None] * reference.components_, atol=1e-4)
    assert np.allclose(found.explained_variance_ratio, reference.explained_variance_ratio_, atol=1e-6)
    assert np.allclose(found.project(images), signs * reference.transform(scaled), atol=0.02)
    assert np.allclose([found.mean, found.deviation], [images.mean(axis=0), images.std(axis=0)], atol=1e-3)


@pytest.mark.parametrize("standardize", [False, True])
def test_all_components_give_the_images_back(standardize):
    images = np.random.default_rng(0).random((10, 5, 6))
    found = eigen(images, standardize=standardize)
    assert found.components.shape == (10, 5, 6)
    assert np.allclose(found.reconstruct(found.project(images)), images, atol=1e-5)


def test_identical_images_explain_nothing():
    assert eigen(np.ones((3, 2, 2))).explained_variance_ratio.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("images", "components", "message"),
    [
        (np.zeros((5, 4)), 1, "no set of pictures"),
        (np.zeros((1, 4, 4)), 1, "two or more"),
        (np.zeros((5, 4, 4)), 6, "1 to 5 components"),
        (np.zeros((5, 4, 4)), 0, "1 to 5 components"),
        (np.full((5, 4, 4), np.nan), 2, "not finite"),
    ],
)
def test_bad_input(images, components, message):
    with pytest.raises(InputError, match=message):
        eigen(images, components)
