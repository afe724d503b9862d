"""The stage that measures how unlike the training images an image's features are.

With R some training rows less their mean, the novelty of x is min over w of |x - mean - R'w|^2 + RIDGE |w|^2: what is
left when x is rebuilt from them. That is its Mahalanobis distance under their covariance, widened by RIDGE.
"""

from typing import Self

import numpy as np

from imgsweep.decisions.limits import draw_references, limit_of
from imgsweep.matrix import Matrix, column_moments, rows_by_label
from imgsweep.pca import row_axes, scatter_axes
from imgsweep.pipeline.stage import Stage

VERSION = 4  # of this fit and the glance's, for the store
RIDGE = 0.1  # of the rows' mean squared length
MOST_REFERENCES = 1024
MOST_COLUMNS = 2048


class Novelty(Stage):
    """It looks at the `columns` of the joined features. An image whose distance is over the `limit` is unknown."""

    @classmethod
    def fit(cls, x: Matrix, labels: np.ndarray, specimens: np.ndarray, among: np.ndarray, *, checks: int = 1) -> Self:
        """The limit comes from each row's distance to other specimens. `among` are the columns to choose from."""
        references, others = draw_references(labels, specimens, MOST_REFERENCES)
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
        return cls("novelty", 1, {"limit": limit_of(np.sqrt(distances.clip(1e-4 * unit**2)), checks) ** 2}, arrays)

    def apply(self, x: Matrix) -> np.ndarray:
        """Over 1 for an image that is unknown."""
        distances = np.empty(len(x))
        for rows, chunk in x.chunks():
            centred = chunk.take(self.arrays["columns"], axis=1) - self.arrays["mean"]
            rebuilt = centred @ self.arrays["axes"].T
            distances[rows] = np.vecdot(centred, centred) - np.vecdot(rebuilt, rebuilt)
        return distances.clip(0) / self.params["limit"]


def _left_out(whitened: np.ndarray, specimens: np.ndarray) -> np.ndarray:
    """Each row's distance as if its specimen had not been there, from that specimen's block of the hat matrix."""
    distances = np.empty(len(whitened))
    for own in rows_by_label(np.unique(specimens, return_inverse=True)[1], 0):
        leverage = whitened[own] @ whitened[own].T + 1 / len(whitened)
        distances[own] = RIDGE * (np.linalg.inv((1 + 1e-9) * np.eye(len(own)) - leverage).diagonal() - 1)
    return distances
