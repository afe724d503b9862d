"""A picture's colours as weighted points, and k-means on them.

This k-means is our own as it takes a tenth of the time of scikit-learn's on the same points (`benchmarks.explore`).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

COARSE_BOXES = 2048  # enough to choose between starts
FINE_BOXES = 16384  # enough to place the centres to within rounding
CHUNK = 1 << 16  # pixels converted to float at a time

# A byte's bits, three places apart. Interleaving the channels' bits makes every cube of colours a run in sorted order.
_SPACED = np.array([int(f"{byte:b}", 8) for byte in range(256)], np.uint32)
_TRIPLES: np.ndarray = np.indices((16, 16, 16), np.uint8).reshape(3, -1)
# The inverse, for half a code: the three channels' four bits.
_UNSPACED = _TRIPLES[:, np.argsort(_SPACED[_TRIPLES[0]] << 1 | _SPACED[_TRIPLES[1]] << 2 | _SPACED[_TRIPLES[2]])]


@dataclass(frozen=True)
class ColourBoxes:
    """Boxes of colour space that hold pixels."""

    codes: np.ndarray  # (n,) sorted
    means: np.ndarray  # (3, n) float32
    counts: np.ndarray  # (n,) float32

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        """One box for each colour among (n, 3) uint8 pixels."""
        codes, counts = np.unique_counts(_codes(pixels))
        colours = _UNSPACED.take(codes >> 12, axis=1) * np.uint8(16) + _UNSPACED.take(codes & 4095, axis=1)
        return cls(codes, colours.astype(np.float32), counts.astype(np.float32))

    def merged(self, most: int) -> "ColourBoxes":
        """The finest division into at most `most` boxes."""
        changes = self.codes[1:] ^ self.codes[:-1]
        shift = next(shift for shift in range(25) if np.count_nonzero(changes >= 1 << shift) < most)
        starts = np.flatnonzero(np.r_[True, changes >= 1 << shift])
        counts = np.add.reduceat(self.counts, starts)
        return ColourBoxes(
            self.codes[starts], np.add.reduceat(self.means * self.counts, starts, axis=1) / counts, counts
        )


def _codes(pixels: np.ndarray) -> np.ndarray:
    codes = np.empty(len(pixels), np.uint32)
    for start in range(0, len(pixels), CHUNK):
        red, green, blue = _SPACED.take(pixels[start : start + CHUNK].T)
        codes[start : start + CHUNK] = red << 1 | green << 2 | blue
    return codes


def start_count(k: int) -> int:
    """With few centres a start is cheaper, and more chancy."""
    return min(max(192 // k, 2), 12)


def kmeans_palettes(colours: ColourBoxes, ks: list[int], *, seed: int) -> list[np.ndarray]:
    """For each k, at most k uint8 colours with a low squared error. Each depends on its own k alone."""
    from imgsweep.explore import kernels

    fine = colours.merged(FINE_BOXES)
    coarse = fine.merged(COARSE_BOXES)

    def start(k: int, random: np.random.Generator) -> tuple[float, np.ndarray]:
        seeds = kernels.spread_seeds(coarse.means, coarse.counts, random.random((k, 2 + int(np.log(k)))))
        centres = coarse.means.T[seeds].copy()
        return kernels.lloyd(coarse.means, coarse.counts, centres, 50, 1e-3), centres

    def palette(k: int) -> np.ndarray:
        if len(colours.codes) <= k:
            return colours.means.T
        random = np.random.default_rng([seed, k])
        starts = [start(k, random) for _ in range(start_count(k))]
        _, centres = min(starts, key=lambda found: found[0])
        kernels.lloyd(fine.means, fine.counts, centres, 20, 1e-3)
        return centres

    return [np.unique(np.rint(palette(k)).astype(np.uint8), axis=0) for k in ks]


def map_pixels(pixels: np.ndarray, palettes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each palette, every pixel's nearest entry (palettes, n) and the sum of squared errors (palettes,)."""
    from imgsweep.explore import kernels

    indices, errors = np.empty((len(palettes), len(pixels)), np.uint8), np.zeros(len(palettes))
    for start in range(0, len(pixels), CHUNK):
        points = pixels[start : start + CHUNK].T.astype(np.float32, order="C")
        for i, palette in enumerate(palettes):
            indices[i, start : start + CHUNK], distances = kernels.nearest(points, palette.astype(np.float32, "C"))
            errors[i] += distances.sum()
    return indices, errors
