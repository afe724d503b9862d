"""Rows measured from a kernel's origin, and their dot products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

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

    def nearness(self, columns: Self, out: np.ndarray | None = None) -> np.ndarray:
        """Minus half the squared distances."""
        return nearness_of(self.dots(columns, out), self.squares, columns.squares)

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
        return self._products(columns, self.shifts, columns.shifts, out)

    def nearness(self, columns: Self, out: np.ndarray | None = None) -> np.ndarray:
        """The squares are taken off as the products are made, at no cost."""
        return self._products(columns, self.shifts - self.squares / 2, columns.shifts - columns.squares / 2, out)

    def _products(self, columns: Self, own: np.ndarray, theirs: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        """With a term added for each row, and one for each column."""
        from imgsweep.classifiers.byte_products import products

        out = np.empty((len(self.values), len(columns.values)), np.float32) if out is None else out
        products(self.values, own, columns.panels, theirs, out)
        return out

    @cached_property
    def panels(self) -> np.ndarray:
        from imgsweep.classifiers.byte_products import as_panels

        return as_panels(self.values)


def nearness_of(dots: np.ndarray, row_squares: np.ndarray, column_squares: np.ndarray) -> np.ndarray:
    """In place."""
    dots -= column_squares / 2
    dots -= row_squares[:, np.newaxis] / 2
    return dots


def kind_of_points(rows: float, columns: np.ndarray, *, are_bytes: bool) -> type[Points]:
    """The quicker way to multiply so many rows, which may be bytes, by these."""
    if not are_bytes or columns.dtype != np.uint8 or rows * columns.size < MANY_PRODUCTS:
        return Points
    from imgsweep.classifiers import byte_products

    return BytePoints if byte_products.AVAILABLE and columns.shape[1] <= byte_products.MOST_WIDTH else Points
