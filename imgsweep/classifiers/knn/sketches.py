"""Short stand-ins for points, whose distances rule out most references before any is measured.

A point's sketch is its leading principal components and the length of the rest, so sketches are never further apart
than their points. Its code is the sketch in bytes: turned so that all columns vary alike, scaled, clipped and rounded.
Of these only the rounding can part two codes further, and by at most 1 in each column.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.pca import fit_projection

SAMPLE_ROWS = 4096  # to find the components from; fewer rows than this stand for themselves
KEPT_VARIANCE = 0.95
DEVIATIONS = 4  # of a turned column, that a byte spans on either side
BOX_COLUMNS = 12  # a tile's range in this many components can rule all of it out
SLACK = 1e-3  # of the squared lengths, is allowed for in a squared distance: far more than float32 can be off


@dataclass(frozen=True)
class Sketched:
    """Points as a search sees them."""

    codes: np.ndarray | None  # without them, the points stand for themselves
    positions: np.ndarray  # the leading components, if there are any
    squares: np.ndarray  # each point's squared distance from the centre


def is_worth_sketching(x: Matrix) -> bool:
    return len(x) >= SAMPLE_ROWS >= x.width


def fit_codes(x: Matrix, centre: np.ndarray) -> Arrays:
    """What `sketch` needs, and the `codes` and `positions` of these rows."""
    sample = fit_projection(x[:: len(x) // SAMPLE_ROWS], standardize=False, components=x.width)
    assert sample.axes is not None and sample.variances is not None
    enough = np.searchsorted(np.cumsum(sample.variances), KEPT_VARIANCE * sample.total_variance)
    axes = sample.axes[: max(enough + 1, 32)]
    return {"axes": axes, **encode(_sketches(x, centre, axes))}


def encode(sketches: np.ndarray) -> Arrays:
    """The `codes` and `positions` of these sketches, and how to make others."""
    sample = sketches[:: len(sketches) // SAMPLE_ROWS + 1].astype(np.float64)
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((sample.shape[1],) * 2))[0]
    scale = 128 / DEVIATIONS / max(sample.var(axis=0).mean() ** 0.5, 1e-20)
    code = {
        "scale": np.array(scale),
        "turn": (scale * turn).astype(np.float32),
        "middle": sample.mean(axis=0).astype(np.float32),
    }
    return code | {"codes": _codes(code, sketches), "positions": _positions(sketches)}


def sketch(index: Arrays, x: Matrix) -> Sketched:
    if "codes" not in index:
        squares = np.concatenate([np.vecdot(chunk, chunk) for _, chunk in _centred(x, index["centre"])])
        return Sketched(None, np.empty((len(x), 0), np.float32), squares)
    sketches = _sketches(x, index["centre"], index["axes"])
    return Sketched(_codes(index, sketches), _positions(sketches), np.vecdot(sketches, sketches))


def reach_terms(index: Arrays, queries: Sketched) -> np.ndarray:
    """For `reach`, a row a query. A neighbour's squared length is under 2 (the query's + their squared distance)."""
    scale, blur = (float(index["scale"]), math.sqrt(len(index["turn"])) + 1) if "codes" in index else (1, 0)
    base = 3 * SLACK * scale**2 * queries.squares.astype(np.float64)
    return np.column_stack([np.full_like(base, (1 + 2 * SLACK) * scale**2), base, np.full_like(base, blur)])


def reach(squared_distance: float, terms: np.ndarray) -> float:
    """The most that the stand-ins of a query and of a point so far from it can be apart, squared."""
    return (math.sqrt(terms[0] * squared_distance + terms[1]) + terms[2]) ** 2


def _sketches(x: Matrix, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    sketches = np.empty((len(x), len(axes) + 1), np.float32)
    for run, chunk in _centred(x, centre):
        along = chunk @ axes.T
        sketches[run, :-1] = along
        sketches[run, -1] = np.sqrt(np.maximum(np.vecdot(chunk, chunk) - np.vecdot(along, along), 0))
    return sketches


def _centred(x: Matrix, centre: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    for run in runs(len(x), (1 << 18) // x.width):  # within the processor's cache
        chunk = x[run].dense()
        chunk -= centre
        yield run, chunk


def _positions(sketches: np.ndarray) -> np.ndarray:
    return sketches[:, :-1][:, :BOX_COLUMNS].copy()


def _codes(code: Arrays, sketches: np.ndarray) -> np.ndarray:
    turned = ((sketches[run] - code["middle"]) @ code["turn"] for run in runs(len(sketches), 1024))
    return np.concatenate([(values + 128.5).clip(0, 255).astype(np.uint8) for values in turned])
