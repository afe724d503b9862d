import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from imgsweep import pca
from imgsweep.matrix import Matrix
from tests.classifiers.cases import blobs


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("rows", "width", "exact_side"), [(300, 40, 4096), (40, 300, 4096), (300, 200, 50)])
def test_agrees_with_scikit_learn(rows, width, exact_side, standardize, monkeypatch):
    monkeypatch.setattr(pca, "EXACT_SIDE", exact_side)
    case = blobs([rows // 2] * 2, width, rank=15)
    ours = pca.fit_projection(Matrix.of(case.x), standardize=standardize, components=10).first(6)
    scaler = StandardScaler(with_std=standardize).fit(case.x.astype(float))
    theirs = PCA(6, svd_solver="full").fit(scaler.transform(case.x.astype(float)))
    expected = theirs.transform(scaler.transform(case.unseen.astype(float)))
    np.testing.assert_allclose(ours.apply(Matrix.of(case.unseen)), expected, atol=5e-3)
    np.testing.assert_allclose(ours.variances / ours.total_variance, theirs.explained_variance_ratio_, rtol=1e-4)


def test_axes_beyond_the_rank_are_zero():
    x = Matrix.of(np.outer(np.arange(9), [1, 2, 0, 4]).astype(np.float32))
    projected = pca.fit_projection(x, standardize=True, components=3).apply(x)
    assert projected[:, 0].std() > 1
    np.testing.assert_allclose(projected[:, 1:], 0, atol=1e-5)
