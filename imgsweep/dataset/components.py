"""Sets of items, each named by its first member."""

import numpy as np


def connect(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` items, the lowest item that the links between first[i] and second[i] lead to."""
    if np.array_equal(first, second):  # nothing is linked, and the import takes a fifth of a second
        return np.arange(count)
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return first_alike(csgraph.connected_components(links, directed=False)[1])


def merge(*partitions: np.ndarray) -> np.ndarray:
    """The smallest sets that hold every set of these whole. Each gives, for every item, a member of its set."""
    sets = first_alike(partitions[0])
    for other in partitions[1:]:
        sets = connect(len(sets), sets, sets[other])[sets]
    return sets


def first_alike(keys: np.ndarray) -> np.ndarray:
    """For each key, the position at which it first occurs."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]
