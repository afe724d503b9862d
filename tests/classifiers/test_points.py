import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from imgsweep.classifiers import byte_products, points, svm
from imgsweep.classifiers.points import BytePoints, Points
from tests.classifiers.cases import blobs, fast, joined

pytestmark = pytest.mark.skipif(not byte_products.AVAILABLE, reason="this processor has no instructions for bytes")


@given(st.integers(1, 20), st.integers(1, 200), st.integers(1, 70), st.integers(0, 99), st.sampled_from([0, 250]))
def test_products_of_bytes_are_exact_until_their_one_rounding(rows, columns, width, seed, lowest):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(lowest, 256, (count, width), np.uint8) for count in (rows, columns))
    origin = rng.uniform(lowest, 255, width).astype(np.float32)
    exact_a, exact_b = a - origin.astype(float), b - origin.astype(float)
    ours = BytePoints.of(a, origin)
    np.testing.assert_allclose(ours.dots(BytePoints.of(b, origin)), exact_a @ exact_b.T, rtol=1e-7, atol=1e-6)
    np.testing.assert_allclose(ours.squares, (exact_a**2).sum(axis=1), rtol=1e-7, atol=1e-6)
    theirs = BytePoints.of(b, origin)
    rounding = 1e-7 * (ours.squares.max() + theirs.squares.max()) + 1e-6
    np.testing.assert_allclose(ours.nearness(theirs), -cdist(exact_a, exact_b, "sqeuclidean") / 2, atol=rounding)


@pytest.mark.parametrize("other", [0, 255])
def test_the_widest_rows_do_not_overflow(other):
    width = byte_products.MOST_WIDTH
    full, others = (BytePoints.of(np.full((1, width), value, np.uint8), np.zeros(width)) for value in (255, other))
    assert full.dots(others) == np.float32(255 * other * width) and full.squares == np.float32(255**2 * width)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_an_svm_gives_the_same_answers_either_way(kernel, monkeypatch):
    monkeypatch.setattr(svm, "GRAM_ROWS", 100)
    case = blobs([300, 200, 60], 37, dtype=np.uint8)
    with monkeypatch.context() as without_instructions:
        without_instructions.setattr(byte_products, "AVAILABLE", False)
        [in_floats] = fast("svm", case, [3], kernel=kernel)
    monkeypatch.setattr(points, "MANY_PRODUCTS", 0)
    monkeypatch.delattr(Points, "dots")
    [in_bytes] = fast("svm", case, [3], kernel=kernel)
    assert (joined(case, *in_bytes) == joined(case, *in_floats)).mean() >= 0.998


def test_the_products_are_as_exact_with_avx2_alone():
    """Numba compiles for one processor a process."""
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "exact_until or widest"]
    done = subprocess.run(command, env=os.environ | haswell, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout + done.stderr
