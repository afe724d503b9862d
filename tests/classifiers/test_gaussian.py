from functools import partial

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.classifiers.cases import CASES, assert_same_where_clear, blobs, fast, joined, slow

WITH_TINY_CLASS = {**CASES, "a class of two": blobs([60, 2, 50], 6)}


def log_posteriors(c, x, y, queries):
    def one(rows):
        covariance = np.atleast_2d(np.cov(rows.T, bias=True)) if len(rows) > 1 else 0
        normal = multivariate_normal(rows.mean(axis=0), covariance + c * np.eye(x.shape[1]))
        return np.log(len(rows) / len(x)) + normal.logpdf(queries)

    return np.column_stack([one(x[y == label]) for label in np.unique(y)])


@pytest.mark.parametrize("name", WITH_TINY_CLASS)
def test_agrees_with_scipy(name):
    case = WITH_TINY_CLASS[name]
    path = [float(step * case.x.var()) for step in (0.01, 0.3, 5)]
    for c, (verdict, unseen) in zip(path, fast("gaussian", case, path), strict=True):
        scores = slow(partial(log_posteriors, c), case)
        assert_same_where_clear(joined(case, verdict, unseen), scores, gap=1e-3)
        ordered = np.sort(scores[: len(case.y)], axis=1)
        np.testing.assert_allclose(verdict.margin, ordered[:, -1] - ordered[:, -2], rtol=1e-3, atol=0.02)
