from dataclasses import astuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from imgsweep.matrix import Matrix, Part, ShardWriter, Spread, hashes, runs

PARTS = st.tuples(st.integers(1, 9), st.sampled_from(["bytes", "floats", "sparse"]), st.sampled_from([1.0, 0.37]))


def sharded(values, length, sparse):
    for run in runs(len(values), length):
        writer = ShardWriter(sparse=sparse)
        writer.add(values[run])
        yield writer.shard()


@given(st.lists(PARTS, min_size=1, max_size=3), st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_a_matrix_in_shards_acts_as_the_plain_array(layout, count, length, seed):
    rng, parts, plain = np.random.default_rng(seed), [], []
    for width, kind, weight in layout:
        values = rng.integers(0, 9, (count, width)) * (rng.random((count, width)) < 0.5)
        values = values.astype(np.uint8) if kind == "bytes" else (values / 3).astype(np.float32)
        parts.append(Part(list(sharded(values, length, kind == "sparse")), width, weight))
        plain.append(values * np.float32(weight))
    rows = rng.integers(0, count, 25)
    matrix, expected = Matrix(parts, np.arange(count))[rows], np.hstack(plain)[rows]

    for dtype in (np.float32, np.float64, matrix.dtype):
        np.testing.assert_array_equal(matrix.dense(dtype), expected)
    for threshold in (-1, 0, 1):
        above = matrix.above(threshold)
        np.testing.assert_array_equal(above if isinstance(above, np.ndarray) else above.toarray(), expected > threshold)
    exact = expected.astype(float)
    spread = (exact.shape[1], exact.mean(), exact.var(), exact.var(axis=0).sum())
    alone = [Spread.of(Matrix([Part(part.shards, part.width)], rows)) for part in parts]
    np.testing.assert_allclose(astuple(Spread.of(matrix)), spread, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(astuple(Spread.joined(alone, [p.weight for p in parts])), spread, rtol=1e-4, atol=1e-6)


@given(st.integers(0, 500), st.integers(0, 60))
def test_runs_cover_every_row_once(count, length):
    pieces = [range(count)[run] for run in runs(count, length)]
    assert [row for piece in pieces for row in piece] == list(range(count))
    assert all(0 < len(piece) <= max(length, 1) for piece in pieces)


@given(st.integers(1, 5), st.sampled_from([(), (1,), (3, 4)]), st.sampled_from([np.uint8, np.float32]))
def test_a_rows_hash_is_that_of_its_bytes_whatever_lies_beside_it(count, shape, dtype):
    rows = np.random.default_rng(0).integers(0, 2, (count, *shape)).astype(dtype)  # some end in zeros
    assert hashes(rows, seed=3).tolist() == [xxh3_64_intdigest(row.tobytes(), 3) for row in rows]
