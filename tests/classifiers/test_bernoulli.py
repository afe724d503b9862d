import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB

from imgsweep.matrix import Matrix, Part, ShardWriter
from tests.classifiers.cases import CASES, Case, assert_same_where_clear, fast, joined, slow


def reference(case, threshold, alpha, prior):
    def answer(x, y, queries):
        model = BernoulliNB(binarize=None, alpha=alpha, fit_prior=prior)
        on = [(rows.astype(np.float32) > np.float32(threshold)).astype(float) for rows in (x, queries)]
        return model.fit(on[0], y).predict_joint_log_proba(on[1])

    return slow(answer, case)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("alpha", "prior"), [(1, True), (0.3, False)])
def test_agrees_with_scikit_learn(name, alpha, prior):
    case = CASES[name]
    path = np.quantile(case.x, [0.3, 0.6]).round(2).tolist()
    for threshold, answers in zip(path, fast("bernoulli", case, path, alpha=alpha, prior=prior), strict=True):
        assert_same_where_clear(joined(case, *answers), reference(case, threshold, alpha, prior), gap=1e-9)


def test_sparse_counts_agree_and_a_value_is_not_above_itself():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 180, p=[0.5, 0.3, 0.2])
    x = (rng.choice([0, 0, 0, 1, 51, 52], (180, 300)) * (rng.random((180, 300)) > 0.1 * y[:, None])).astype(
        np.float32
    ) / 255
    x[:120, ::7] = 0  # never on in training
    case, shards = Case(x[:120], y[:120], np.arange(120) % 4, x[120:]), []
    for rows in np.array_split(case.x, 3):
        writer = ShardWriter(sparse=True)
        writer.add(rows)
        shards.append(writer.shard())
    matrix, path = Matrix([Part(shards, 300)], np.arange(120)), [0, 0.1, 0.2, 0.3]
    assert matrix.above(0.2).sum() == (np.rint(case.x * 255) == 52).sum()
    for threshold, answers in zip(path, fast("bernoulli", case, path, matrix), strict=True):
        assert_same_where_clear(joined(case, *answers), reference(case, threshold, 1, True), gap=1e-9)
