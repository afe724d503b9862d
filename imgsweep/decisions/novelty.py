"""The stage that measures how unlike the training images an image's features are.

With R some training rows less their mean, the novelty of x is min over w of |x - mean - R'w|^2 + RIDGE |w|^2: what is
left when x is rebuilt from them. That is its Mahalanobis distance under their covariance, widened by RIDGE.
"""

from typing import Self

import numpy as np

from imgsweep.matrix import Matrix, column_moments, rows_by_label
from imgsweep.pca import row_axes, scatter_axes
from imgsweep.pipeline.stage import Stage

VERSION = 2  # of the fit, for the store
# The share of ordinary images that lie past the limit, by how many set it. It is well under 1%, as chance moves both
# a limit that few images set and the count among few test images.
ORDINARY_SHARE = {300: 0.002, 800: 0.005}
RIDGE = 0.1  # of the rows' mean squared length
MOST_REFERENCES = 1024
MOST_OF_A_SPECIMEN = 8  # among them
MOST_TRIED = 3000  # other training rows, to set the limit by
MOST_COLUMNS = 2048
TAIL_SHARE, SHORTEST_TAIL = 0.05, 12


class Novelty(Stage):
    """It looks at the `columns` of the joined features. An image whose distance is over the `limit` is unknown."""

    @classmethod
    def fit(cls, x: Matrix, labels: np.ndarray, specimens: np.ndarray, among: np.ndarray, *, checks: int = 1) -> Self:
        """The limit comes from each row's distance to other specimens. `among` are the columns to choose from.

        A model with several such `checks` shares out among them what they may cost.
        """
        references, others = _draw(labels, specimens, np.random.default_rng(0))
        columns = among
        if len(among) > MOST_COLUMNS:
            variances = column_moments(x[references[:: len(references) // 256 + 1]])[1][among]
            columns = np.sort(among[np.argsort(-variances, kind="stable")[:MOST_COLUMNS]])
        rows = np.concatenate([chunk[:, columns] for _, chunk in x[references].chunks()]).astype(np.float64)
        mean = rows.mean(axis=0)
        rows -= mean
        unit = np.sqrt(np.vecdot(rows, rows).mean()) or 1
        rows /= unit
        squares, axes = row_axes(rows) if len(rows) < len(columns) else scatter_axes(rows.T @ rows)
        shrunk = np.sqrt(squares / (squares + RIDGE))[:, np.newaxis] * axes
        arrays = {
            "columns": columns.astype(np.int32),
            "mean": mean.astype(np.float32),
            "axes": shrunk.astype(np.float32),
        }
        distances = unit**2 * _left_out(rows @ axes.T / np.sqrt(squares + RIDGE), specimens[references])
        if len(others):
            distances = np.concatenate([distances, cls("novelty", 1, {"limit": 1.0}, arrays).apply(x[others])])
        return cls("novelty", 1, {"limit": _limit(np.sqrt(distances.clip(1e-4 * unit**2)), checks) ** 2}, arrays)

    def apply(self, x: Matrix) -> np.ndarray:
        """Over 1 for an image that is unknown."""
        distances = np.empty(len(x))
        for rows, chunk in x.chunks():
            centred = chunk.take(self.arrays["columns"], axis=1) - self.arrays["mean"]
            rebuilt = centred @ self.arrays["axes"].T
            distances[rows] = np.vecdot(centred, centred) - np.vecdot(rebuilt, rebuilt)
        return distances.clip(0) / self.params["limit"]


def _draw(labels: np.ndarray, specimens: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The reference rows, from each class's specimens in turn; and rows of other specimens."""
    _, firsts, specimen = np.unique(specimens, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(firsts))
    turn = np.empty(len(firsts), int)
    turn[shuffled[np.argsort(_places(labels[firsts][shuffled]), kind="stable")]] = np.arange(len(firsts))
    order = random.permutation(len(labels))
    few = order[_places(specimen[order]) < max(MOST_OF_A_SPECIMEN, MOST_REFERENCES // len(firsts))]
    references = few[np.argsort(turn[specimen[few]], kind="stable")][:MOST_REFERENCES]
    others = order[~np.isin(specimen[order], specimen[references])][:MOST_TRIED]
    return np.sort(references), np.sort(others)


def _places(keys: np.ndarray) -> np.ndarray:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    places = np.empty(len(keys), int)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places


def _left_out(whitened: np.ndarray, specimens: np.ndarray) -> np.ndarray:
    """Each row's distance as if its specimen had not been there, from that specimen's block of the hat matrix."""
    distances = np.empty(len(whitened))
    for own in rows_by_label(np.unique(specimens, return_inverse=True)[1], 0):
        leverage = whitened[own] @ whitened[own].T + 1 / len(whitened)
        distances[own] = RIDGE * (np.linalg.inv((1 + 1e-9) * np.eye(len(own)) - leverage).diagonal() - 1)
    return distances


def _limit(values: np.ndarray, checks: int) -> float:
    """What the ordinary share of new values exceed, if the tail is exponential. Few values give a wider limit."""
    count = min(max(round(TAIL_SHARE * len(values)), SHORTEST_TAIL), len(values) - 1)
    start, *tail = np.sort(values)[-count - 1 :]
    share = np.interp(len(values), list(ORDINARY_SHARE), list(ORDINARY_SHARE.values())) / checks
    rarer = (count + 1) / (len(values) + 1) / share
    return float(1.001 * start + np.sum(tail - start) * (rarer ** (1 / count) - 1))
