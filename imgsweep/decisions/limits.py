"""What the checks for strangers share: which training images they measure from, and how far is too far."""

import numpy as np

# The share of ordinary images that lie past the limit, by how many set it. It is well under 1%, as chance moves both
# a limit that few images set and the count among few test images.
ORDINARY_SHARE = {300: 0.002, 800: 0.005, 4500: 0.005, 6000: 0.008}
MOST_OF_A_SPECIMEN = 8  # among the references
MOST_TRIED = 3000  # other training rows, to set the limit by
TAIL_SHARE, SHORTEST_TAIL = 0.05, 12


def draw_references(labels: np.ndarray, specimens: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The reference rows, from each class's specimens in turn; and rows of other specimens."""
    random = np.random.default_rng(0)
    _, firsts, specimen = np.unique(specimens, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(firsts))
    turn = np.empty(len(firsts), int)
    turn[shuffled[np.argsort(_places(labels[firsts][shuffled]), kind="stable")]] = np.arange(len(firsts))
    order = random.permutation(len(labels))
    few = order[_places(specimen[order]) < max(MOST_OF_A_SPECIMEN, most // len(firsts))]
    references = few[np.argsort(turn[specimen[few]], kind="stable")][:most]
    others = order[~np.isin(specimen[order], specimen[references])][:MOST_TRIED]
    return np.sort(references), np.sort(others)


def _places(keys: np.ndarray) -> np.ndarray:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    places = np.empty(len(keys), int)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places


def limit_of(values: np.ndarray, checks: int) -> float:
    """What the ordinary share of new values exceed, if the tail is exponential. Few values give a wider limit.

    A model with several `checks` shares out among them what they may cost.
    """
    count = min(max(round(TAIL_SHARE * len(values)), SHORTEST_TAIL), len(values) - 1)
    start, *tail = np.sort(values)[-count - 1 :]
    share = np.interp(len(values), list(ORDINARY_SHARE), list(ORDINARY_SHARE.values())) / checks
    rarer = (count + 1) / (len(values) + 1) / share
    return float(1.001 * start + np.sum(tail - start) * (rarer ** (1 / count) - 1))
