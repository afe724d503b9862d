from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from imgsweep import pca
from tests.classifiers.cases import CASES, Case, assert_same_where_clear, fast, joined, slow


def logits_of(C, weight, x, y, queries):
    centre = x.mean(axis=0)  # changes only the intercept, and lets the reference converge
    model = LogisticRegression(C=C, class_weight=weight, solver="newton-cg", tol=1e-9, max_iter=1000)
    logits = model.fit(x - centre, y).decision_function(queries - centre)
    return logits if logits.ndim == 2 else np.column_stack([np.zeros_like(logits), logits])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("weight", [None, "balanced"])
def test_agrees_with_scikit_learn(name, weight):
    case = CASES[name]
    path = [float(step / case.x.var(axis=0).sum()) for step in (0.1, 3, 300)]
    for C, (verdict, unseen) in zip(path, fast("logistic", case, path, class_weight=weight), strict=True):
        scores = slow(partial(logits_of, C, weight), case)
        assert_same_where_clear(joined(case, verdict, unseen), scores, gap=2e-3)
        ordered = np.sort(scores[: len(case.y)], axis=1)
        np.testing.assert_allclose(verdict.margin, ordered[:, -1] - ordered[:, -2], rtol=0.01, atol=0.02)


def test_agrees_when_too_large_to_rotate(monkeypatch):
    monkeypatch.setattr(pca, "EXACT_SIDE", 2)
    case = CASES["uneven classes"]
    [answers] = fast("logistic", case, [1])
    assert_same_where_clear(joined(case, *answers), slow(partial(logits_of, 1, None), case), gap=2e-3)


def test_wide_images_that_are_all_alike_get_the_commonest_class():
    case = Case(
        np.ones((12, 100), np.float32), np.arange(12) // 3 // 3, np.arange(12) % 3, np.ones((2, 100), np.float32)
    )
    [answers] = fast("logistic", case, [1])
    assert not joined(case, *answers).any()
