"""Connected components, without the time it takes to import SciPy's graph routines."""

import numpy as np


def connect(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` items, the lowest item that the links between first[i] and second[i] lead to."""
    root = np.arange(count)
    while (open_links := root[first] != root[second]).any():
        first, second = root[first[open_links]], root[second[open_links]]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while (root != (above := root[root])).any():
            root = above
    return root


def first_alike(keys: np.ndarray) -> np.ndarray:
    """For each key, the position at which it first occurs."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]
