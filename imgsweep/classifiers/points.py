"""Rows measured from a kernel's origin, and their dot products."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from imgsweep.classifiers.byte_products import Panels

MANY_PRODUCTS = 1e10  # multiplications: for fewer, loading Numba would not pay, even once a sweep


@dataclass(frozen=True)
class Points:
    values: np.ndarray
    squares: np.ndarray  # their squared lengths

    @classmethod
    def of(cls, values: np.ndarray, origin: np.ndarray) -> Self:
        kind = np.result_type(values, origin)
        if values.dtype != kind or origin.any():  # fresh memory for wide rows takes longer than their products
            values = values.astype(kind)
            values -= origin
        return cls(values, np.einsum("ij,ij->i", values, values))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(array[rows] for array in self._arrays()))

    def __setitem__(self, rows: np.ndarray, others: Self) -> None:
        for own, given in zip(self._arrays(), others._arrays(), strict=True):
            own[rows] = given

    def room_for(self, count: int) -> Self:
        return type(self)(*(np.empty((count, *array.shape[1:]), array.dtype) for array in self._arrays()))

    def dots(self, columns: Self, out: np.ndarray | None = None) -> np.ndarray:
        return np.matmul(self.values, columns.values.T, out=out)

    def _arrays(self) -> list[np.ndarray]:
        return [getattr(self, name) for name in self.__match_args__]


@dataclass(frozen=True)
class BytePoints(Points):
    """The values stay bytes, as (a - o) . (b - o) = a . b + shift(a) + shift(b), where shift(a) = o . o / 2 - a . o."""

    shifts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, origin: np.ndarray) -> Self:
        from imgsweep.classifiers.byte_products import along_and_squares

        centre = origin.astype(np.float64)
        along, lengths = along_and_squares(np.require(values, requirements=("C", "W")), centre)
        shifts = centre @ centre / 2 - along
        return cls(values, (lengths + 2 * shifts).astype(np.float32), shifts)

    def dots(self, columns: Self, out: np.ndarray | None = None) -> np.ndarray:
        from imgsweep.classifiers.byte_products import products

        out = np.empty((len(self.values), len(columns.values)), np.float32) if out is None else out
        products(self.values, self.shifts, columns.panels, out)
        return out

    @cached_property
    def panels(self) -> "Panels":
        from imgsweep.classifiers.byte_products import Panels

        return Panels.of(self.values, self.shifts)


def kind_of_points(rows: float, columns: np.ndarray, *, are_bytes: bool) -> type[Points]:
    """The quicker way to multiply so many rows, which may be bytes, by these."""
    if not are_bytes or columns.dtype != np.uint8 or rows * columns.size < MANY_PRODUCTS:
        return Points
    from imgsweep.classifiers import byte_products

    return BytePoints if byte_products.AVAILABLE and columns.shape[1] <= byte_products.MOST_WIDTH else Points
