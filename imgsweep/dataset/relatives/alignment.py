"""Finds from their points how one image lies on another."""

import cmath
from typing import NamedTuple

import numpy as np

from imgsweep.compiled import compiled
from imgsweep.dataset.relatives.detail import Detail
from imgsweep.dataset.relatives.partners import bits_apart

_FAR_IN_PAIR, _PROPOSALS = 44, 16
_SLACKS = (0.25, 0.12, 0.05, 0.01)  # how far a supporter may lie from its place, as a share of its way from the middle
_TRUST = 3.0  # in a match's own turn and zoom, which steadies a fit to few points


class Alignment(NamedTuple):
    support: int  # how many points agree on it
    move: np.ndarray  # the affine map (2, 3) from the first image to the second


def alignments(first: Detail, second: Detail) -> list[Alignment]:
    """The best without a flip and the best with one; the better first."""
    found = []
    for sign, nearest, apart in zip((1, -1), *_nearest(first.codes, second.codes), strict=True):
        support, (gain, skew, shift) = _best_map(_matches(first.points, second.points, nearest, apart, sign))
        columns = np.array([gain + skew, (gain - skew) * sign * 1j, shift])
        found.append(Alignment(support, np.array([columns.real, columns.imag])))
    return sorted(found, key=lambda alignment: -alignment.support)


@compiled()
def _nearest(codes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's nearest among the others and its distance: in row 0 as they are, and in row 1 mirrored."""
    best = np.empty((2, len(codes)), np.int64)
    for i in range(len(codes)):
        straight = mirrored = _FAR_IN_PAIR << 16
        for j in range(len(others)):
            both = bits_apart(codes[i, 0] ^ others[j, 0], codes[i, 1] ^ others[j, 1])
            straight = min(straight, both[0] << 16 | j)
            mirrored = min(mirrored, both[1] << 16 | j)
        best[0, i], best[1, i] = straight, mirrored
    return best & 0xFFFF, best >> 16


@compiled(fastmath=True, error_model="numpy")
def _matches(points: np.ndarray, others: np.ndarray, nearest: np.ndarray, apart: np.ndarray, sign: int) -> np.ndarray:
    """The best first, as rows of complex numbers: the two places, the turn and zoom between them, and the scale."""
    matches, count = np.empty((len(points), 4), np.complex128), 0
    for bits in range(_FAR_IN_PAIR):
        for i in range(len(points)):
            if apart[i] == bits:
                own, other = points[i], others[nearest[i]]
                matches[count, 0] = complex(own[0], sign * own[1])
                matches[count, 1] = complex(other[0], other[1])
                matches[count, 2] = cmath.rect(other[2] / own[2], other[3] - sign * own[3])
                matches[count, 3] = other[2]
                count += 1
    return matches[:count]


@compiled(fastmath=True, error_model="numpy")
def _best_map(matches: np.ndarray) -> tuple[int, tuple[complex, complex, complex]]:
    """The map z -> gain * z + skew * conj(z) + shift with the most supporters, and their number.

    Each good match proposes one. It is fitted to its supporters by least squares, with less slack each time.
    """
    most, best = 0, (0j, 0j, 0j)
    for seed in range(min(len(matches), _PROPOSALS)):
        middle, image, gain, skew = matches[seed, 0], matches[seed, 1], matches[seed, 2], 0j
        for slack in _SLACKS:
            support, total, spread = 0, 0.0, 0.0
            sources = targets = lean = along = against = 0j
            for k in range(len(matches)):
                source, target, own_gain, scale = matches[k, 0], matches[k, 1], matches[k, 2], matches[k, 3].real
                reach = gain * (source - middle) + skew * (source - middle).conjugate()
                near = _square(image + reach - target) < scale**2 + slack**2 * _square(reach)
                if near and _square(own_gain - gain) < 0.25 * _square(gain):
                    weight, trust = scale**-2, _TRUST / _square(gain)
                    support += 1
                    total += weight
                    sources += weight * source
                    targets += weight * target
                    spread += weight * _square(source) + trust
                    lean += weight * source * source
                    along += weight * target * source.conjugate() + trust * own_gain
                    against += weight * target * source
            if not support:
                break
            middle, image = sources / total, targets / total
            spread -= total * _square(middle)
            lean -= sources * middle
            along -= targets * middle.conjugate()
            against -= targets * middle
            gain = (along * spread - against * lean.conjugate()) / (spread**2 - _square(lean))
            skew = (against - gain * lean) / spread
        if support > most:
            most, best = support, (gain, skew, image - gain * middle - skew * middle.conjugate())
    return most, best


@compiled(fastmath=True)
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
