import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from imgsweep.explore import kernels


def test_lloyd_matches_scikit_learn():
    random = np.random.default_rng(0)
    points, weights = (
        random.uniform(0, 255, (3, 1300)).astype(np.float32),
        random.uniform(1, 9, 1300).astype(np.float32),
    )
    centres = points.T[:7].copy()
    expected = KMeans(7, init=centres, max_iter=5, tol=0).fit(points.T, sample_weight=weights).cluster_centers_
    kernels.lloyd(points, weights, centres, 5, 0.0)
    np.testing.assert_allclose(centres, expected, atol=1e-2)


def test_superpixels_match_a_search_of_every_centre():
    random = np.random.default_rng(0)
    lab = random.integers(0, 20, (23, 31, 3), np.uint8)
    centres = np.dstack([random.uniform(0, 20, (4, 5, 3)), *(np.indices((4, 5)) + 0.5)]).astype(np.float32)
    y, x = np.indices((23, 31)) + 0.5
    points, scale = np.dstack([lab, y * 4 / 23, x * 5 / 31]).reshape(-1, 5), [1, 1, 1, 25, 25]
    expected = cdist(points * scale, centres.reshape(-1, 5) * scale).argmin(axis=1)
    np.testing.assert_array_equal(kernels.nearest_superpixel(lab, centres, 25.0).ravel(), expected)
