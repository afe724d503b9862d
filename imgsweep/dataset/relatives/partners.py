"""Finds, among the points of all images, those with nearly one code; and from these the pairs worth comparing."""

from collections.abc import Sequence

import numpy as np

from imgsweep.compiled import compiled
from imgsweep.dataset.relatives.points import MIRRORED
from imgsweep.matrix import Arrays, runs

FAR = 30  # bits, of 128: points whose codes differ by so many are no partners
_KEY_BITS, _STEADY_BITS = 32, 56  # a key takes so many of the lowest waves, which noise changes least
_WINDOW, _LONGEST_WALK = 6, 48
_CHUNK = 2048  # images
_PICKS, _FEWEST_VOTES = 3, 24  # an image picks so many others, each with at least so many votes


@compiled()
def _ones(word: np.uint64) -> int:
    """LLVM knows this for a count of bits, and uses the processor's."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@compiled()
def bits_apart(low: np.uint64, high: np.uint64) -> tuple[int, int]:
    """From the two words of two codes' difference: how many bits differ as they are, and with one mirrored."""
    return _ones(low) + _ones(high), _ones(low ^ MIRRORED[0]) + _ones(high ^ MIRRORED[1])


def find_partners(codes: np.ndarray, counts: np.ndarray, sets: np.ndarray, orders: Sequence[int]) -> Arrays:
    """For each code, the image of another set in which the nearest was found, and its distance: `FAR` if none was.

    In each order the codes are sorted by some of their bits, and compared with the few that follow.
    """
    owner = np.arange(len(counts), dtype=np.int32).repeat(counts)
    sets = sets.astype(np.int32)[owner]
    partner, distance = np.zeros(len(codes), np.uint32), np.full(len(codes), FAR, np.uint8)
    for order in orders:
        bits = np.random.default_rng(order).permutation(_STEADY_BITS)[: _KEY_BITS + 1].astype(np.uint64)
        pivot = np.flatnonzero(MIRRORED[0] >> bits & 1)[0]
        keys = _keys(codes, np.delete(bits, pivot), bits[pivot])
        keys.sort()
        _walk(keys, codes, sets, partner, distance)
    return {"partner": owner[partner], "distance": distance, "counts": counts}


def best_pairs(searches: Sequence[Arrays], sets: np.ndarray) -> np.ndarray:
    """Pairs (2, n), the lower row first. Each point votes for its partners, and each image picks the most voted.

    An image picks at most one of a set, so that a crowd of near copies cannot hide its other relatives.
    """
    counts, picks = searches[0]["counts"], []
    starts = np.append(0, counts.cumsum())
    for run in runs(len(counts), _CHUNK):
        points = slice(starts[run.start], starts[run.stop])
        partners = np.array([search["partner"][points] for search in searches])
        votes = FAR - np.array([search["distance"][points] for search in searches])
        for index in range(1, len(searches)):
            votes[index, (partners[:index] == partners[index]).any(axis=0)] = 0
        owner = np.arange(run.start, run.stop).repeat(counts[run])
        pairs, pair = np.unique((owner * len(counts) + partners)[votes > 0], return_inverse=True)
        totals = np.bincount(pair, votes[votes > 0])
        best_first = np.argsort(-totals, kind="stable")[: (totals >= _FEWEST_VOTES).sum()]
        own, other = np.divmod(pairs[best_first], len(counts))
        one_a_set = np.unique(own * len(counts) + sets[other], return_index=True)[1]
        chosen = one_a_set[np.lexsort((one_a_set, own[one_a_set]))]
        chosen = chosen[np.arange(len(chosen)) - np.searchsorted(own[chosen], own[chosen]) < _PICKS]
        picks.append((own[chosen], other[chosen]))
    return np.unique(np.sort(np.hstack(picks), axis=0), axis=1)


@compiled()
def _keys(codes: np.ndarray, bits: np.ndarray, pivot: np.uint64) -> np.ndarray:
    """These bits above each code's position. A code is mirrored if that clears the pivot, so mirror images meet."""
    keys, one = np.empty(len(codes), np.uint64), np.uint64(1)
    for position in range(len(codes)):
        word = codes[position, 0]
        word ^= MIRRORED[0] * (word >> pivot & one)
        key = np.uint64(0)
        for index in range(_KEY_BITS):
            key |= (word >> bits[index] & one) << np.uint64(63 - index)
        keys[position] = key | np.uint64(position)
    return keys


@compiled()
def _walk(keys: np.ndarray, codes: np.ndarray, sets: np.ndarray, partner: np.ndarray, distance: np.ndarray) -> None:
    run = 4096
    near_codes, near_sets = np.empty((run + _LONGEST_WALK, 2), np.uint64), np.empty(run + _LONGEST_WALK, sets.dtype)
    for start in range(0, len(keys), run):
        near = keys[start : start + run + _LONGEST_WALK].astype(np.uint32)
        for i in range(len(near)):  # fetched in a loop of their own, the misses of the cache overlap
            near_codes[i, 0], near_codes[i, 1], near_sets[i] = codes[near[i], 0], codes[near[i], 1], sets[near[i]]
        for i in range(min(run, len(near))):
            left = _WINDOW
            for j in range(i + 1, min(i + _LONGEST_WALK, len(near))):
                if near_sets[i] == near_sets[j]:
                    continue
                apart = min(bits_apart(near_codes[i, 0] ^ near_codes[j, 0], near_codes[i, 1] ^ near_codes[j, 1]))
                if apart < FAR:
                    for own, other in ((near[i], near[j]), (near[j], near[i])):
                        if apart < distance[own]:
                            partner[own], distance[own] = other, apart
                left -= 1
                if not left:
                    break
