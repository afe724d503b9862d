"""The three kernels, computed from float32 dot products."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.base import rounded
from imgsweep.classifiers.points import Points, kind_of_points, nearness_of
from imgsweep.errors import FitError
from imgsweep.matrix import Matrix, Spread, runs
from imgsweep.params import Param, Params

GAMMA = Param(default="scale", kind=float, low=1e-30, words=("scale", "auto"))


def origin_of(x: Matrix, *, centred: bool) -> np.ndarray:
    return x.rough_centre() if centred else np.zeros(x.width, np.float32)


def dot_products(x: Matrix, *, centred: bool) -> np.ndarray:
    values = x.dense()
    values -= origin_of(x, centred=centred)
    return values @ values.T


def default_gammas(spread: Spread, multiples: Iterable[float]) -> list[float]:
    """Multiples of one over the mean squared distance between rows."""
    return [rounded([multiple / (2 * spread.total_variance or 1)])[0] for multiple in multiples]


def is_centred(kernel: str) -> bool:
    """Moving the origin changes no rbf or linear model, and spares the products' digits."""
    return kernel != "poly"


def gamma_of(params: Params, spread: Spread) -> float:
    if params["gamma"] == "scale":
        return 1 / (spread.width * spread.variance) if spread.variance else 1.0
    return 1 / spread.width if params["gamma"] == "auto" else params["gamma"]


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    degree: int = 1

    def check(self, squares: np.ndarray) -> None:
        if self.name == "poly" and self.gamma * float(squares.max()) > 1e36 ** (1 / self.degree):
            raise FitError("the polynomial kernel overflows; lower gamma or degree")

    def magnitude(self, squares: np.ndarray) -> float:
        """The size of the largest number that goes into a value, for rows of these squared lengths."""
        longest = float(squares.max())
        if self.name == "rbf":
            return 1 + 2 * self.gamma * longest
        return longest if self.name == "linear" else self.degree * (self.gamma * longest) ** self.degree

    def look_up(self, dots: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The values between these rows and columns of a matrix of all dot products."""
        chosen, squares = dots[rows].take(columns, axis=1), dots.diagonal()
        return self._values(nearness_of(chosen, squares[rows], squares[columns]) if self.name == "rbf" else chosen)

    def between(self, rows: Points, columns: Points, out: np.ndarray | None = None) -> np.ndarray:
        return self._values(rows.nearness(columns, out) if self.name == "rbf" else rows.dots(columns, out))

    def against(
        self, x: Matrix, vectors: np.ndarray, origin: np.ndarray, *, all_rows: int = 0
    ) -> Callable[[slice], np.ndarray]:
        """A function that gives the values between a run of the rows and all the vectors.

        The rows may be a few of `all_rows`, for whose sake the quicker way to multiply has been loaded.
        """
        kind = kind_of_points(all_rows or len(x), vectors, are_bytes=x.dtype == np.uint8)
        columns = kind.of(vectors, origin)
        return lambda run: self.between(kind.of(x[run].dense(x.dtype), origin), columns)

    def _values(self, measures: np.ndarray) -> np.ndarray:
        """From nearnesses for rbf, and else from dot products: in place, a few rows at a time to stay in the cache."""
        if self.name == "linear":
            return measures
        for run in runs(len(measures), (1 << 17) // max(measures.shape[1], 1)):
            block = measures[run]
            if self.name == "poly":
                block *= self.gamma
                base = block.copy() if self.degree > 2 else block
                for _ in range(self.degree - 1):
                    block *= base
            else:
                block *= 2 * self.gamma
                np.exp(block.clip(-50, 0, out=block), out=block)  # smaller values would be slow subnormal numbers
        return measures
