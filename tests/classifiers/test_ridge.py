import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.class_weight import compute_sample_weight

from imgsweep.classifiers import ridge
from imgsweep.errors import FitError
from tests.classifiers.cases import CASES, assert_same_where_clear, fast, joined, slow


@pytest.mark.parametrize("class_weight", ["none", "balanced"])
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_scikit_learn(name, class_weight):
    case, path = CASES[name], [0.003, 0.3]
    gamma = 0.5 / float(case.x.var(axis=0).sum())
    for alpha, answers in zip(path, fast("ridge", case, path, gamma=gamma, class_weight=class_weight), strict=True):

        def reference(x, y, queries, alpha=alpha):
            weights = compute_sample_weight("balanced", y) if class_weight == "balanced" else None
            model = KernelRidge(alpha=alpha, kernel="rbf", gamma=gamma)
            return model.fit(x, np.eye(y.max() + 1)[y], sample_weight=weights).predict(queries)

        assert_same_where_clear(joined(case, *answers), slow(reference, case), gap=1e-3)


def test_too_many_images_are_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_ROWS", 100)
    with pytest.raises(FitError, match="up to 100 training images"):
        next(fast("ridge", CASES["bytes"], [1]))
