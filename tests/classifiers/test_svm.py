import threading
from contextvars import copy_context
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from imgsweep.classifiers import svm
from imgsweep.classifiers.svm import follower, smo, solver, voting
from imgsweep.classifiers.svm import pool as pooling
from imgsweep.errors import FitError
from imgsweep.threads import CORES
from tests.classifiers.cases import CASES, blobs, fast, joined, slow

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "rbf", "class_weight": "balanced"},
    {"kernel": "poly", "degree": 2},
    {"kernel": "poly", "degree": 3},
    {"kernel": "linear"},
]


def reference(model, x, y, queries):
    """With every multiplier of a pair at its bound, a range of biases is optimal. Both solvers take its middle, but
    libsvm takes one end if a multiplier misses its bound by 1e-17. Such a pair is given the middle here."""
    model.fit(x, y)
    labels, classes = y[model.support_], len(model.classes_)
    share = np.abs(model.dual_coef_) / (model.C * model.class_weight_[labels])
    sign = -1 if classes == 2 else 1  # scikit-learn turns a lone pair round
    on_fitted, on_queries = (sign * model.decision_function(rows).reshape(len(rows), -1) for rows in (x, queries))
    votes = np.zeros((len(queries), classes), int)
    for pair, (a, b) in enumerate(combinations(range(classes), 2)):
        used = np.zeros(len(y))
        used[model.support_] = np.select([labels == a, labels == b], [share[b - 1], share[a]])
        shift = 0
        if (np.minimum(used, 1 - used) < 1e-12).all():
            side = (y == a).astype(int) - (y == b)
            slack, may_rise = side - on_fitted[:, pair], (side > 0) == (used < 0.5)
            shift = (slack[may_rise & (side != 0)].max() + slack[~may_rise & (side != 0)].min()) / 2
        votes[np.arange(len(queries)), np.where(on_queries[:, pair] + shift > 0, a, b)] += 1
    return votes.argmax(axis=1)


def agreement(case, path, **keys):
    """For each prediction, whether we share it. None is left out."""
    gamma, same = 1 / (case.x.shape[1] * case.x.astype(float).var()), []  # of the whole training part
    for C, answers in zip(path, fast("svm", case, path, **keys), strict=True):
        model = SVC(C=C, gamma=gamma, tol=1e-5, decision_function_shape="ovo", **keys)
        same.append(joined(case, *answers) == slow(partial(reference, model), case))
    return np.concatenate(same)


@pytest.mark.parametrize("keys", KERNELS, ids=lambda keys: " ".join(map(str, keys.values())))
def test_agrees_with_scikit_learn(keys):
    def path(case):
        return [C / (float(case.x.var(axis=0).sum()) if keys["kernel"] == "linear" else 1) for C in (0.3, 3, 30)]

    same = [agreement(case, path(case), **keys) for case in CASES.values()]
    assert np.concatenate(same).mean() >= 0.999
    assert min(each.mean() for each in same) >= 0.995


@pytest.mark.parametrize("keys", KERNELS[1:3])
@pytest.mark.parametrize(("pool", "cache"), [(8000, 1 << 28), (200, 1 << 28), (8000, 1 << 18), (200, 0)])
def test_large_pairs_agree_however_little_room_there_is(keys, pool, cache, monkeypatch):
    monkeypatch.setattr(svm, "GRAM_ROWS", 100)
    monkeypatch.setattr(pooling, "POOL_POINTS", pool)
    monkeypatch.setattr(pooling, "CACHE_BYTES", cache)
    monkeypatch.setattr(follower, "TILE_COLUMNS", 128)
    monkeypatch.setattr(pooling, "SHRUNK_FROM", 200)
    assert agreement(blobs([500, 400, 60], 10, seed=1), [0.5, 5], **keys).mean() >= 0.999


@pytest.mark.parametrize("pool", [8000, 200])
def test_two_large_classes_use_threads_and_no_digit_changes(pool, monkeypatch):
    monkeypatch.setattr(pooling, "POOL_POINTS", pool)
    monkeypatch.setattr(pooling, "CACHE_BYTES", 1 << 18)
    monkeypatch.setattr(follower, "TILE_COLUMNS", 128)
    monkeypatch.setattr(follower, "TILE_ROWS", 20)
    monkeypatch.setattr(svm, "GRAM_ROWS", 100)
    case, threads, real = blobs([500, 400], 10, seed=1), set(), follower.subtract_rows
    [(alone, _)] = fast("svm", case, [5])
    monkeypatch.setattr(follower, "subtract_rows", lambda *args: threads.add(threading.get_ident()) or real(*args))
    context = copy_context()
    context.run(CORES.set, 3)
    [(together, _)] = context.run(list, fast("svm", case, [5]))
    assert len(threads) > 1
    np.testing.assert_equal(vars(together), vars(alone))


@pytest.mark.parametrize("waiting", ["the far", "nearly all"])
def test_points_that_wait_are_checked_in_the_end(waiting, monkeypatch):
    monkeypatch.setattr(svm, "GRAM_ROWS", 100)
    monkeypatch.setattr(pooling, "CACHE_BYTES", 1 << 16)
    if waiting == "nearly all":  # even some that have to become support vectors
        monkeypatch.setattr(pooling, "FAR", -0.3)
    pinned, real = [], pooling.Dual.pinned
    monkeypatch.setattr(pooling.Dual, "pinned", lambda dual, points: pinned.append(points) or real(dual, points))
    assert agreement(blobs([900, 800], 10, seed=1), [0.5, 5], **KERNELS[1]).mean() >= 0.999
    assert pinned


@given(st.integers(1, 6), st.integers(0, 120), st.integers(1, 70), st.integers(0, 99))
def test_subtracting_rows_is_a_matrix_product(fits, moved, width, seed):
    rng = np.random.default_rng(seed)
    rows, places = rng.random((150, width), np.float32), rng.permutation(150)[:moved]
    changes = rng.normal(size=(fits, moved)) * (rng.random((fits, moved)) < 0.6)
    gradient = np.ones((fits, width))
    smo.subtract_rows(gradient, rows, places, changes)
    np.testing.assert_allclose(gradient, 1 - changes @ rows[places], atol=1e-12)


@pytest.mark.parametrize("count", [50, 3000])  # of which not all rows can be kept at once
def test_solving_at_some_places_equals_solving_on_their_matrix(count):
    rng = np.random.default_rng(0)
    kernel = rbf_kernel(rng.normal(size=(count + 100, 20)), gamma=0.1).astype(np.float32)
    places, label = np.sort(rng.permutation(count + 100)[:count]), rng.choice([-1.0, 1.0], count)
    problem = label, np.minimum(10 * label, 0), np.maximum(10 * label, 0), 1e-3, 10**6
    gathered, whole = np.zeros((2, count))
    smo.optimise(kernel, places, gathered, *problem)
    smo.optimise(kernel[np.ix_(places, places)], np.arange(count), whole, *problem)
    assert np.count_nonzero(whole) > 0.9 * count and (gathered == whole).all()


def test_groups_of_small_classes_agree_without_a_shared_gram_matrix(monkeypatch):
    monkeypatch.setattr(svm, "GRAM_ROWS", 300)
    monkeypatch.setattr(svm, "GROUP_ROWS", 100)
    assert agreement(CASES["many classes"], [1, 10]).mean() >= 0.999


@pytest.mark.parametrize("challenges", [1, 8])
@pytest.mark.parametrize("name", CASES)
def test_challenging_gives_what_counting_every_vote_gives(name, challenges, monkeypatch):
    [(counted, unseen)] = fast("svm", CASES[name], [3])
    monkeypatch.setattr(voting, "MANY_CLASSES", 2)
    monkeypatch.setattr(voting, "CHALLENGES", challenges)
    [(challenged, also_unseen)] = fast("svm", CASES[name], [3])
    np.testing.assert_array_equal(also_unseen, unseen)
    for field, values in vars(counted).items():
        np.testing.assert_allclose(getattr(challenged, field), values, atol=1e-4)


def test_margins_are_the_worst_decision_of_a_class():
    case = CASES["two classes"]
    [(verdict, _)] = fast("svm", case, [1], gamma=0.1)
    decisions = slow(lambda x, y, queries: SVC(gamma=0.1).fit(x, y).decision_function(queries), case)[: len(case.y)]
    np.testing.assert_allclose(verdict.label_margin, decisions * (2 * case.y - 1), atol=5e-3)


def test_a_value_that_will_not_converge_fails_alone(monkeypatch):
    monkeypatch.setattr(solver, "max_steps", lambda members: 5000)
    answers = fast("svm", CASES["two classes"], [0.1, 1e6], kernel="linear")
    assert (next(answers)[0].predicted == CASES["two classes"].y).mean() > 0.8
    with pytest.raises(FitError, match="did not converge"):
        next(answers)


def test_an_overflowing_kernel_is_named():
    with pytest.raises(FitError, match="overflows"):
        next(fast("svm", CASES["bytes"], [1], kernel="poly", degree=9, gamma=1))
