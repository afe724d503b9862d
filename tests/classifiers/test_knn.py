from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from imgsweep.classifiers import byte_products
from imgsweep.classifiers.knn import index, searching
from imgsweep.errors import FitError
from imgsweep.matrix import Matrix, Part, ShardWriter
from tests.classifiers.cases import CASES, blobs, fast, joined, slow

FLOATS = {name: case for name, case in CASES.items() if name != "bytes"}  # scikit-learn breaks equal distances its way


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_agrees_with_scikit_learn(name, weights):
    case, path = FLOATS[name], [1, 2, 4, 7, 40]  # an even k ties votes
    for k, answers in zip(path, fast("knn", case, path, weights=weights), strict=True):
        model = KNeighborsClassifier(k, weights=weights, algorithm="brute")
        expected = slow(lambda x, y, queries, model=model: model.fit(x, y).predict(queries), case)
        np.testing.assert_array_equal(joined(case, *answers), expected)


def assert_search_is_exact(x, queries, depth, among=None, stored=Matrix.of):
    built = index.build_index(stored(x))
    expected = cdist(queries.astype(float), x.astype(float), "sqeuclidean")
    if among is not None:
        expected[:, ~among] = np.inf
    for few in (0, np.inf):  # with Numba and without
        with patch.multiple(searching, FEW_NEIGHBOURS=few, FEW_PRODUCTS=few):
            rows, distances = searching.search(built, Matrix.of(queries), depth, among=among)
        np.testing.assert_array_equal(rows, np.argsort(expected, axis=1, kind="stable")[:, :depth])
        np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :depth], rtol=1e-12)
    return built


@given(st.integers(2, 1500), st.integers(1, 6), st.integers(1, 40), st.sampled_from([2, 4, 256]), st.integers(0, 99))
def test_of_equal_distances_the_lowest_row_wins(rows, width, depth, levels, seed):
    values = np.random.default_rng(seed).integers(0, levels, (rows + 10, width)).astype(np.uint8)
    assert_search_is_exact(values[10:], values[:10], min(depth, rows))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(("width", "rank"), [(200, 12), (200, 3), (60, 60), (2, 2), (1, 1)])
def test_sketches_lose_no_neighbour(dtype, width, rank):
    case = blobs([1500] * 3, width, rank=rank, dtype=dtype)
    case.x[::50] = case.x[1]
    assert "axes" in assert_search_is_exact(case.x, np.vstack([case.unseen, case.x[:20]]), 32, case.fold != 1)


@pytest.mark.parametrize("shape", ["far outliers", "tight clusters", "far from zero", "all equal", "tiny"])
def test_codes_lose_no_neighbour_that_a_byte_cannot_place(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4300, 40))
    x = {
        "far outliers": x * np.where(rng.random((4300, 1)) < 0.02, 1000, 1),
        "tight clusters": x + 1e4 * rng.integers(0, 2, (4300, 1)),
        "far from zero": x + 1e5,
        "all equal": np.ones_like(x),
        "tiny": x * 1e-12,
    }[shape].astype(np.float32)
    assert "codes" in assert_search_is_exact(x[100:], np.vstack([x[:100], 50 * x[:5]]), 5)


def as_sparse(x):
    writer = ShardWriter(sparse=True)
    writer.add(x)
    return Matrix([Part([writer.shard()], x.shape[1])], np.arange(len(x)))


@given(st.integers(2, 300), st.sampled_from([0, 0.02, 0.5]), st.booleans(), st.integers(0, 99))
def test_sparse_rows_stay_sparse_and_lose_no_neighbour(rows, density, skips, seed):
    rng = np.random.default_rng(seed)
    x = np.float32(rng.integers(1, 4, (rows + 100, 50)) * (rng.random((rows + 100, 50)) < density))
    among = np.arange(rows) % 3 != 1 if skips else None
    with patch.multiple(searching, TILE_REFERENCES=64, TILE_QUERIES=64):
        built = assert_search_is_exact(x[100:], x[:100], min(5, rows // 2), among, as_sparse)
    assert len(built["values"]) == np.count_nonzero(x[100:])


def test_without_instructions_for_bytes_the_search_is_the_same(monkeypatch):
    monkeypatch.setattr(byte_products, "AVAILABLE", False)
    case = blobs([1500] * 3, 200, rank=12, dtype=np.uint8)
    assert_search_is_exact(case.x, case.unseen, 32)


def test_distances_past_float32_are_exact():
    rng = np.random.default_rng(0)
    x = np.tile(rng.choice([0, 254], 3000), (60, 1)).astype(np.uint8)
    x[np.arange(60), rng.integers(0, 3000, 60)] += 1
    assert_search_is_exact(x, 255 - x[:5], 10)


def test_too_large_a_k_fails_alone():
    answers = fast("knn", CASES["more features than images"], [3, 60])
    assert (next(answers)[0].predicted >= 0).all()
    with pytest.raises(FitError, match="k=60 is more than the 50 images"):
        next(answers)
