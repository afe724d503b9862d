"""Decides, round by round, which of the compared pairs are relatives.

Frames from one fixed camera and strangers on one background look the same pair by pair. What tells them apart is
that a background is shared by much of the data. So in such a crowd a link holds only if its two images are much closer
than two members drawn at random.
"""

from collections.abc import Callable

import numpy as np

from imgsweep.dataset.components import connect

VERSION = 2  # of the search by points, from partners to links
LINK = np.dtype([("first", np.int64), ("second", np.int64), ("likeness", float), ("chance", float), ("gap", float)])

Propose = Callable[[np.ndarray, int], np.ndarray]  # from the sets so far and the round, pairs (2, n) of other sets
Compare = Callable[[np.ndarray], np.ndarray]  # from pairs, a LINK for each

_ROUNDS, _MOST_THINNINGS = 4, 4
_SURE, _LIKELY = 0.4, 0.16  # the likeness needed, beyond what chance could give
_DOUBT = ((0.2, 0.8), (1.2, 3.5))  # between these gaps, chance counts from so many to so many times
_COMMON = 0.1  # where this share of the images have a sure relative, a likely one is believed too
_CROWD_SHARE, _SMALLEST_CROWD, _ALWAYS_A_CROWD = 1 / 8, 12, 500
_PROBES, _STANDING_OUT = 64, 0.4  # a link's gap must be under this share of the lower quartile of so many pairs'
_NOISE = 0.1  # a smaller gap shows no difference


def link_relatives(known: np.ndarray, propose: Propose, compare: Compare) -> np.ndarray:
    """For each image the first of its set, where the `known` sets are joined by what the comparisons find."""
    count = len(known)
    links, widest = np.empty(0, LINK), np.full(count, np.inf)
    sets, stirred = known, np.ones(count, bool)  # only a set that has just grown can have new partners to show
    for round_ in range(_ROUNDS):
        pairs = propose(sets, round_)
        tried = np.isin(pairs[0] * count + pairs[1], links["first"] * count + links["second"])
        links = np.concatenate([links, compare(pairs[:, stirred[pairs].any(axis=0) & ~tried])])
        grown = _join(known, links, widest)
        stirred = np.isin(grown, grown[grown != sets])
        before = sets
        sets, widest = _thin_crowds(known, links, widest, compare)
        if not stirred.any() or (round_ > 0 and np.array_equal(sets, before)):
            break
    return sets


def _thin_crowds(
    known: np.ndarray, links: np.ndarray, widest: np.ndarray, compare: Compare
) -> tuple[np.ndarray, np.ndarray]:
    """The sets, and each image's widest gap, once every crowd that is left holds together by close links."""
    sets = _join(known, links, widest)
    for _ in range(_MOST_THINNINGS):
        widest = np.minimum(widest, _widest_gaps(known, sets, compare))
        thinned = _join(known, links, widest)
        if np.array_equal(thinned, sets):
            break
        sets = thinned
    return sets, widest


def _join(known: np.ndarray, links: np.ndarray, widest: np.ndarray) -> np.ndarray:
    links = links[links["gap"] <= np.minimum(widest[links["first"]], widest[links["second"]])]
    beyond_chance = links["likeness"] - links["chance"] * np.interp(links["gap"], *_DOUBT)
    kept = links[beyond_chance > _SURE]
    if len(np.union1d(kept["first"], kept["second"])) >= _COMMON * len(known):
        kept = links[beyond_chance > _LIKELY]
    rows = np.arange(len(known))
    return connect(len(known), np.append(kept["first"], rows), np.append(kept["second"], known))


def _widest_gaps(known: np.ndarray, sets: np.ndarray, compare: Compare) -> np.ndarray:
    """For each image, the widest gap that a link of its may have: any, unless it is in a crowd."""
    firsts = np.unique(known)  # what is known to be one picture counts once
    sizes = np.bincount(sets[firsts])
    crowds = np.flatnonzero(sizes > np.clip(_CROWD_SHARE * len(firsts), _SMALLEST_CROWD, _ALWAYS_A_CROWD))
    widest = np.full(len(sets), np.inf)
    if len(crowds):
        probes = compare(np.hstack([_random_pairs(firsts[sets[firsts] == crowd]) for crowd in crowds]))
        usual = np.sort(probes["gap"].reshape(len(crowds), _PROBES))[:, _PROBES // 4]
        noise = np.where(2 * sizes[crowds] > len(firsts), 0, _NOISE)  # most of the data is never one specimen
        widest[crowds] = np.maximum(_STANDING_OUT * usual, noise)
    return widest[sets]


def _random_pairs(members: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    return np.array([random.choice(members, 2, replace=False) for _ in range(_PROBES)]).T
