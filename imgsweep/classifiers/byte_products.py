"""Exact dot products of rows of bytes, on processors that multiply and add 64 of them in one instruction (VNNI).

No BLAS in Python has them, and ONNX Runtime's run at a third of this speed. LLVM does not find the instruction in a
plain loop, so the innermost one is written in its own terms.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from imgsweep.compiled import compiled

AVAILABLE = bool(binding.get_host_cpu_features().get("avx512vnni")) and not numba.config.CPU_NAME
MOST_WIDTH = 65_000  # sums of more products could overflow
LANES, VECTORS, TILE_ROWS = 16, 4, 6  # a tile's 24 sums and 4 operands fit the 32 registers
TILE_COLUMNS = LANES * VECTORS


def panels(columns: np.ndarray) -> np.ndarray:
    """These rows of bytes as a right operand: less 128, and in the order (tile, word, row of the tile)."""
    words = _words(columns, TILE_COLUMNS) ^ np.int32(-0x7F7F7F80)
    return words.reshape(-1, TILE_COLUMNS, words.shape[1]).swapaxes(1, 2).copy()


def products(
    rows: np.ndarray, right: np.ndarray, row_terms: np.ndarray, column_terms: np.ndarray, out: np.ndarray
) -> None:
    """out[i, j] = rows[i] . columns[j] + row_terms[i] + column_terms[j], rounded once. `right` is `panels(columns)`."""
    row_terms = row_terms + 128.0 * rows.sum(axis=1, dtype=np.int32)
    _products(_words(rows, TILE_ROWS), right, row_terms, np.ascontiguousarray(column_terms), out)


def _words(rows: np.ndarray, multiple: int) -> np.ndarray:
    """Four bytes to a word, with zeros up to whole words and a multiple of so many rows."""
    return np.pad(rows, ((0, -len(rows) % multiple), (0, -rows.shape[1] % 4))).view(np.int32)


@intrinsic
def _multiply_tile(typing: Any, left: Any, panel: Any, tile: Any) -> Any:
    """tile[r, c] = the sum over words k of the four products of left[r, k], unsigned, and panel[k, c], signed."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        left, panel, tile = (array.data for array in arrays)
        words = builder.extract_value(arrays[1].shape, 0)
        vector, index = ir.VectorType(ir.IntType(32), LANES), words.type
        kind = ir.FunctionType(vector, [vector] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")

        def vector_at(data: ir.Value, offset: ir.Value) -> ir.Value:
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(TILE_ROWS * VECTORS)]
        with cgutils.for_range(builder, words) as loop:
            start = builder.mul(loop.index, index(TILE_COLUMNS))
            rights = [
                builder.load(vector_at(panel, builder.add(start, index(v * LANES))), align=4) for v in range(VECTORS)
            ]
            for row in range(TILE_ROWS):
                word = builder.load(builder.gep(left, [builder.add(builder.mul(words, index(row)), loop.index)]))
                first = builder.insert_element(vector(None), word, index(0))
                spread = builder.shuffle_vector(first, first, vector(None))
                for total, right in zip(sums[row * VECTORS :], rights, strict=False):
                    builder.store(builder.call(multiply_add, [builder.load(total), spread, right]), total)
        for place, total in enumerate(sums):
            builder.store(builder.load(total), vector_at(tile, index(place * LANES)), align=4)

    return numba.void(left, panel, tile), generate


@compiled()
def _products(
    left: np.ndarray, right: np.ndarray, row_terms: np.ndarray, column_terms: np.ndarray, out: np.ndarray
) -> None:
    tile = np.empty((TILE_ROWS, TILE_COLUMNS), np.int32)
    band = max((1 << 16) // right[0].size, 1)  # panels that stay in the second-level cache
    for first in range(0, len(right), band):
        for top in range(0, len(out), TILE_ROWS):
            for panel in range(first, min(first + band, len(right))):
                _multiply_tile(left[top : top + TILE_ROWS], right[panel], tile)
                start = panel * TILE_COLUMNS
                terms = column_terms[start : start + TILE_COLUMNS]
                for row in range(min(TILE_ROWS, len(out) - top)):
                    target, sums, term = out[top + row, start:], tile[row], row_terms[top + row]
                    for column in range(len(terms)):
                        target[column] = sums[column] + term + terms[column]
