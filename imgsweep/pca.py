"""Standard scaling and principal components, read chunk by chunk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from imgsweep.errors import FitError
from imgsweep.matrix import Arrays, Matrix, column_moments

EXACT_SIDE = 4096  # the largest matrix to decompose whole
EXACT_CELLS = 100_000_000  # and the most values to hold at once, as fewer rows than columns require


def scatter_axes(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues of a scatter matrix, largest first, and their eigenvectors as rows; those of zero are left out."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > values.max(initial=0) * 1e-12)[::-1]
    return values[kept], vectors.T[kept]


def row_axes(centred: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The same for centred.T @ centred, from the rows' Gram matrix: for fewer rows than columns."""
    values, mixes = scatter_axes(centred @ centred.T)
    return values[:count], (mixes[:count] / np.sqrt(values[:count, None])) @ centred


@dataclass(frozen=True)
class Projection:
    """x -> ((x - mean) / scale) @ axes.T, or scaling alone when there are no axes."""

    mean: np.ndarray
    scale: np.ndarray
    total_variance: np.ndarray  # a scalar: of the scaled columns
    axes: np.ndarray | None = None  # (components, columns)
    variances: np.ndarray | None = None  # along each axis

    def arrays(self) -> Arrays:
        return {name: value for name, value in vars(self).items() if value is not None}

    def first(self, count: int | None) -> "Projection":
        if self.axes is None or self.variances is None:
            return self
        return replace(self, axes=self.axes[:count], variances=self.variances[:count])

    def centre(self, rows: np.ndarray) -> np.ndarray:
        """Centre and scale, in place."""
        rows -= self.mean.astype(rows.dtype)
        rows /= self.scale.astype(rows.dtype)
        return rows

    def scaled(self, x: Matrix, dtype: type = np.float32) -> Iterator[np.ndarray]:
        return (self.centre(chunk) for _, chunk in x.chunks(dtype))

    def apply(self, x: Matrix, *, spare_columns: int = 0) -> np.ndarray:
        width = x.width if self.axes is None else len(self.axes)
        out = np.empty((len(x), width + spare_columns), np.float32)
        for rows, chunk in x.chunks():
            out[rows, :width] = self.centre(chunk) if self.axes is None else self.centre(chunk) @ self.axes.T
        return out


def check_components(count: int, *, rows: int, width: int) -> None:
    if count > min(rows, width):
        raise FitError(f"{count} components are more than {rows} images of {width} features have")


def is_small(x: Matrix) -> bool:
    """Whether all of its axes can be found directly. A larger matrix gets its leading ones by iteration."""
    return min(len(x), x.width) <= EXACT_SIDE and (len(x) >= x.width or len(x) * x.width <= EXACT_CELLS)


def fit_projection(x: Matrix, *, standardize: bool, components: int | None) -> Projection:
    """Fit the scaling and up to `components` axes. Axes beyond the data's rank are zero."""
    mean, variances = column_moments(x)
    scale = np.sqrt(np.where(variances > 0, variances, 1)) if standardize else np.ones(x.width)
    scaling = Projection(mean, scale, np.array((variances / scale**2).sum()))
    if components is None:
        return scaling
    count = min(components, len(x), x.width)
    if not is_small(x):
        values, vectors = _leading_axes(x, scaling, count)
    elif len(x) < x.width:
        values, vectors = row_axes(scaling.centre(x.dense(np.float64)), count)
    else:
        scatter = np.zeros((x.width, x.width))
        for chunk in scaling.scaled(x, np.float64):
            scatter += chunk.T @ chunk
        values, vectors = scatter_axes(scatter)
    axes, spread, found = np.zeros((count, x.width), np.float32), np.zeros(count), min(count, len(values))
    axes[:found], spread[:found] = vectors[:count], values[:count] / len(x)
    axes *= np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]  # one sign on every machine
    return replace(scaling, axes=axes, variances=spread)


def _leading_axes(x: Matrix, scaling: Projection, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration: each pass over the data turns a basis further towards the leading axes."""
    image = np.random.default_rng(0).standard_normal((x.width, min(2 * count + 32, x.width)), np.float32)
    for _ in range(8):
        basis = np.linalg.qr(image)[0]
        image = np.zeros_like(basis)
        for chunk in scaling.scaled(x):
            image += chunk.T @ (chunk @ basis)
    values, turns = scatter_axes(basis.T.astype(np.float64) @ image)
    return values, turns @ basis.T
