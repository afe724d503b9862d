"""A feature and a model family, which pyproject.toml names `rings` and `centroid`."""

from collections.abc import Mapping

import numpy as np

from imgsweep.classifiers.plain import PlainFamily
from imgsweep.matrix import Arrays
from imgsweep.params import Param, Params


def rings(image: np.ndarray, count: int = 8) -> np.ndarray:
    """The mean brightness of each ring around the centre."""
    grey = np.atleast_3d(image).mean(axis=2)
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in grey.shape), indexing="ij")
    ring = np.minimum(np.hypot(down, across) * count, count - 1).astype(int).ravel()
    return np.bincount(ring, grey.ravel(), count) / np.bincount(ring, minlength=count).clip(1)


class Centroid(PlainFamily):
    """The class with the nearest mean wins. `shrink` moves the means towards that of all images."""

    PARAMS: Mapping[str, Param] = {"shrink": Param(default=0, kind=float, high=1)}

    def learn(self, x: np.ndarray, y: np.ndarray, params: Params) -> Arrays:
        means = np.stack([x[y == label].mean(axis=0) for label in range(y.max() + 1)])
        return {"means": means + params["shrink"] * (x.mean(axis=0) - means)}

    def score(self, state: Arrays, params: Params, x: np.ndarray) -> np.ndarray:
        return np.stack([-np.linalg.norm(x - mean, axis=1) for mean in state["means"]], axis=1)


centroid = Centroid()
