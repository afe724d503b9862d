"""A feature matrix that stays in its shards, and is made dense only piece by piece."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_64_intdigest

Arrays = Mapping[str, np.ndarray]

CHUNK_CELLS = 1 << 22  # 16 MB of float32


def runs(count: int, length: int) -> list[slice]:
    """Cut range(count) into near-equal runs of at most `length`."""
    pieces = -(-count // max(length, 1))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def rows_by_label(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """For each label in range(count), the positions that hold it."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=count))[:-1])


def hashes(rows: np.ndarray, *, seed: int) -> np.ndarray:
    """Of each row's bytes."""
    flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
    contents: Any = flat.view(f"V{flat[0].nbytes}").ravel().tolist() if len(rows) > 1 else flat  # bytes are quicker
    return np.fromiter(map(xxh3_64_intdigest, contents, repeat(seed)), np.uint64)


class ShardWriter:
    """Gathers batches of rows into one shard: `values`, or the three arrays of compressed sparse rows."""

    def __init__(self, *, sparse: bool) -> None:
        self.sparse = sparse
        self.values: list[np.ndarray] = []
        self.columns: list[np.ndarray] = []

    def add(self, batch: np.ndarray) -> None:
        if not self.sparse:
            self.values.append(batch)
            return
        for row in batch:
            columns = np.flatnonzero(row != 0)
            self.values.append(row[columns])
            self.columns.append(columns.astype(np.int32))

    def shard(self) -> Arrays:
        values = np.concatenate(self.values)
        if not self.sparse:
            return {"values": values}
        starts = np.cumsum([0, *map(len, self.columns)], dtype=np.int32)
        return {"values": values, "columns": np.concatenate(self.columns), "starts": starts}


@dataclass(frozen=True)
class Part:
    """The columns of one feature."""

    shards: Sequence[Arrays]
    width: int
    weight: float = 1.0
    places: np.ndarray | None = None  # where each row lies in the shards, if not in order

    @property
    def sparse(self) -> bool:
        return "starts" in self.shards[0]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *(len(s["starts"]) - 1 if self.sparse else len(s["values"]) for s in self.shards)])

    def copy_rows(self, rows: np.ndarray, out: np.ndarray) -> None:
        """Write the rows into `out`, which holds zeros if the part is sparse."""
        rows = rows if self.places is None else self.places[rows]
        owner = np.searchsorted(self.bounds, rows, side="right") - 1
        order = np.argsort(owner, kind="stable")
        ends = np.searchsorted(owner[order], np.arange(len(self.bounds)))
        for index in np.flatnonzero(np.diff(ends)).tolist():  # of the shards that hold any
            shard, places = self.shards[index], order[ends[index] : ends[index + 1]]
            own = rows[places] - self.bounds[index]
            if not self.sparse:
                out[places] = shard["values"][own]
                continue
            for place, row in zip(places, own, strict=True):
                cells = slice(*shard["starts"][row : row + 2])
                out[place][shard["columns"][cells]] = shard["values"][cells]
        if self.weight != 1:
            out *= np.float32(self.weight)


@dataclass(frozen=True)
class Matrix:
    """Chosen rows of features that lie side by side. Indexing chooses rows and copies nothing."""

    parts: Sequence[Part]
    rows: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Matrix":
        return cls([Part([{"values": values}], values.shape[1])], np.arange(len(values)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matrix":
        return replace(self, rows=self.rows[rows])

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def dtype(self) -> DTypeLike:
        """The smallest type that holds the values exactly."""
        bytes_only = all(p.weight == 1 and s["values"].dtype == np.uint8 for p in self.parts for s in p.shards)
        return np.uint8 if bytes_only else np.float32

    def dense(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        """A new array of the rows. Values are float32 numbers whatever the type that holds them."""
        allocate = np.zeros if any(part.sparse for part in self.parts) else np.empty
        out, column = allocate((len(self), self.width), self.dtype if dtype is np.float64 else dtype), 0
        for part in self.parts:
            part.copy_rows(self.rows, out[:, column : column + part.width])
            column += part.width
        return out.astype(dtype, copy=False)

    def chunks(self, dtype: DTypeLike = np.float32, cells: int = CHUNK_CELLS) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in runs(len(self), max(cells // self.width, 128)):
            yield rows, self[rows].dense(dtype)

    def rough_centre(self) -> np.ndarray:
        """A point among the rows. Measuring from it keeps float32 products precise."""
        return self[:: len(self) // 256 + 1].dense().mean(axis=0)

    def above(self, threshold: float) -> Any:
        """Which values exceed the threshold, in float32: a boolean array, sparse if the matrix is."""
        limit, part = np.float32(threshold), self.parts[0]
        if len(self.parts) > 1 or not part.sparse or part.places is not None or limit < 0:
            is_above = np.empty((len(self), self.width), bool)
            for rows, chunk in self.chunks(self.dtype, CHUNK_CELLS // 8):
                np.greater(chunk, limit, out=is_above[rows])
            return is_above
        from scipy.sparse import csr_array

        columns = []
        owner = np.searchsorted(part.bounds, self.rows, side="right") - 1
        for index, row in zip(owner.tolist(), (self.rows - part.bounds[owner]).tolist(), strict=True):
            shard = part.shards[index]
            cells = slice(shard["starts"][row], shard["starts"][row + 1])
            columns.append(shard["columns"][cells].compress(shard["values"][cells] > limit))
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        return csr_array((np.ones(starts[-1], bool), np.concatenate(columns), starts), shape=(len(self), self.width))


@dataclass(frozen=True)
class Spread:
    """Label-free scalars of a matrix, from which grids, kernel widths and block weights are set."""

    width: int
    mean: float  # of all values
    variance: float  # of all values, as in scikit-learn's gamma="scale"
    total_variance: float  # the columns' variances added up: half the mean squared distance between rows

    @classmethod
    def of(cls, x: Matrix) -> "Spread":
        return cls.of_columns(*column_moments(x))

    @classmethod
    def of_columns(cls, means: np.ndarray, variances: np.ndarray) -> "Spread":
        return cls(len(means), float(means.mean()), float(variances.mean() + means.var()), float(variances.sum()))

    @classmethod
    def joined(cls, parts: Sequence["Spread"], weights: Sequence[float]) -> "Spread":
        weighted = list(zip(parts, weights, strict=True))
        width = sum(part.width for part in parts)
        mean = sum(w * p.mean * p.width / width for p, w in weighted)
        variance = sum((w * w * p.variance + (w * p.mean - mean) ** 2) * p.width / width for p, w in weighted)
        total_variance = sum(w * w * p.total_variance for p, w in weighted)
        return cls(width, mean, variance, total_variance)


def column_moments(x: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    first = x[:1].dense()[0]  # measured from a row, a constant column has a variance of exactly zero
    sums, squares = np.zeros(x.width), np.zeros(x.width)
    for rows in runs(len(x), min(256, (1 << 20) // x.width)):  # so few rows that float32 sums of bytes are exact
        chunk = x[rows].dense()
        chunk -= first
        sums += np.ones(len(chunk), np.float32) @ chunk
        squares += np.einsum("ij,ij->j", chunk, chunk)
    shift = sums / len(x)
    return first + shift, np.maximum(squares / len(x) - shift**2, 0)
