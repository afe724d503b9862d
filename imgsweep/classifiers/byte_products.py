"""Exact dot products of rows of bytes, on processors that multiply more of them at once than they do floats.

No BLAS in Python has them, and ONNX Runtime's run at a third of this speed. LLVM does not find the instructions in a
plain loop, so the innermost one is written in its own terms.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from imgsweep.compiled import compiled

MOST_WIDTH = 65_000  # sums of more products could overflow
TILE_ROWS = 6


def _features() -> set[str]:
    """Of the processor that Numba compiles for."""
    listed = numba.config.CPU_FEATURES
    if listed is None:
        listed = "" if numba.config.CPU_NAME else binding.get_host_cpu_features().flatten()
    return set(listed.split(","))


_HAS_VNNI = "+avx512vnni" in _features()
AVAILABLE = _HAS_VNNI or ("+avx2" in _features() and "+avx512f" not in _features())  # which is as quick in floats
# A 32-bit word holds four values with VNNI, and else two. A tile's sums and operands fill the registers.
LANES, VECTORS, VALUE = (16, 4, np.uint8) if _HAS_VNNI else (8, 2, np.uint16)
TILE_COLUMNS = LANES * VECTORS


def as_panels(rows: np.ndarray) -> np.ndarray:
    """Rows of bytes as a right operand: words of the values less 128, shaped (tile, word, row of the tile)."""
    words = _words(np.subtract(rows, 128, dtype=VALUE), TILE_COLUMNS)  # it wraps round into a sign
    return words.reshape(-1, TILE_COLUMNS, words.shape[1]).swapaxes(1, 2).copy()


def products(
    rows: np.ndarray, row_terms: np.ndarray, panels: np.ndarray, column_terms: np.ndarray, out: np.ndarray
) -> None:
    """out[i, j] = rows[i] . columns[j] + row_terms[i] + column_terms[j], rounded once."""
    left, padded = _words(rows, TILE_ROWS), np.zeros(len(panels) * TILE_COLUMNS)
    padded[: len(column_terms)] = column_terms
    _products(left, left.view(VALUE), np.ascontiguousarray(row_terms), panels, padded, out)


@compiled(fastmath={"reassoc", "contract"})
def along_and_squares(rows: np.ndarray, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's product with the vector, and with itself."""
    along, squares = np.zeros(len(rows)), np.zeros(len(rows))
    for row in range(len(rows)):
        product = square = 0.0
        for column in range(rows.shape[1]):
            value = np.float64(np.int32(rows[row, column]))
            product += value * vector[column]
            square += value * value
        along[row], squares[row] = product, square
    return along, squares


def _words(rows: np.ndarray, multiple: int) -> np.ndarray:
    """With zeros up to whole words and a multiple of so many rows."""
    count, width = rows.shape
    padded = np.zeros((count + -count % multiple, width + -width % 4), VALUE)
    padded[:count, :width] = rows
    return padded.view(np.int32)


def _multiply_add(builder: ir.IRBuilder, total: ir.Value, unsigned: ir.Value, signed: ir.Value) -> ir.Value:
    """In each lane, the total plus the products of the values in the two words."""

    def call(name: str, *operands: ir.Value) -> ir.Value:
        kind = ir.FunctionType(total.type, [operand.type for operand in operands])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), operands)

    if _HAS_VNNI:
        return call("avx512.vpdpbusd.512", total, unsigned, signed)
    halves = ir.VectorType(ir.IntType(16), 2 * LANES)
    return builder.add(total, call("avx2.pmadd.wd", builder.bitcast(unsigned, halves), builder.bitcast(signed, halves)))


@intrinsic
def _multiply_tile(typing: Any, left: Any, panel: Any, row_terms: Any, column_terms: Any, out: Any) -> Any:
    """out[r, c] = the products of the words left[r, k] and panel[k, c], over all k, plus the terms of r and c."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        left, panel, row_terms, column_terms, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        words, out_stride = builder.extract_value(panel.shape, 0), builder.extract_value(out.strides, 0)
        index = words.type
        integers, doubles, floats = (
            ir.VectorType(one, LANES) for one in (ir.IntType(32), ir.DoubleType(), ir.FloatType())
        )

        def vector_at(data: ir.Value, number: int, kind: ir.Type) -> ir.Value:
            return builder.gep(builder.bitcast(data, kind.as_pointer()), [index(number)])

        def spread(data: ir.Value, place: ir.Value, kind: ir.Type) -> ir.Value:
            first = builder.insert_element(kind(None), builder.load(builder.gep(data, [place])), index(0))
            return builder.shuffle_vector(first, first, integers(None))

        sums = [[cgutils.alloca_once_value(builder, integers(None)) for _ in range(VECTORS)] for _ in range(TILE_ROWS)]
        with cgutils.for_range(builder, words) as loop:
            start = builder.gep(panel.data, [builder.mul(loop.index, index(TILE_COLUMNS))])
            rights = [builder.load(vector_at(start, number, integers), align=4) for number in range(VECTORS)]
            for row, totals in enumerate(sums):
                word = spread(left.data, builder.add(builder.mul(words, index(row)), loop.index), integers)
                for total, right in zip(totals, rights, strict=True):
                    builder.store(_multiply_add(builder, builder.load(total), word, right), total)
        for row, totals in enumerate(sums):
            target = cgutils.pointer_add(builder, out.data, builder.mul(out_stride, index(row)))
            row_term = spread(row_terms.data, index(row), doubles)
            for number, total in enumerate(totals):
                terms = builder.fadd(row_term, builder.load(vector_at(column_terms.data, number, doubles), align=8))
                exact = builder.fadd(builder.sitofp(builder.load(total), doubles), terms)
                builder.store(builder.fptrunc(exact, floats), vector_at(target, number, floats), align=4)

    return numba.void(left, panel, row_terms, column_terms, out), generate


@compiled()
def _products(
    left: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    right: np.ndarray,
    column_terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """`values` are those in the words of `left`."""
    row_terms = np.zeros(len(left))
    for row in range(len(out)):
        total = np.int32(0)
        for value in range(values.shape[1]):
            total = np.int32(total + np.int32(values[row, value]))
        row_terms[row] = terms[row] + 128.0 * total  # which the columns lack
    edge = np.empty((TILE_ROWS, TILE_COLUMNS), np.float32)
    band = max((1 << 16) // right[0].size, 1)  # panels that stay in the second-level cache
    for first in range(0, len(right), band):
        for top in range(0, len(out), TILE_ROWS):
            for panel in range(first, min(first + band, len(right))):
                start = panel * TILE_COLUMNS
                target = out[top : top + TILE_ROWS, start : start + TILE_COLUMNS]
                operands = left[top:], right[panel], row_terms[top:], column_terms[start:]
                if target.shape == edge.shape:
                    _multiply_tile(*operands, target)
                    continue
                _multiply_tile(*operands, edge)
                for row, column in np.ndindex(target.shape):
                    target[row, column] = edge[row, column]
