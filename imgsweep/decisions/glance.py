"""A second check for strangers, on a thumbnail: features such as gradients drop what gives many away.

A thumbnail is seen in three ways that count alike: its pixels, how much of it has each tone, and how much each row and
column varies, which shows how far the subject reaches. An image is as strange as its nearest training image is far.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.decisions.limits import draw_references, limit_of
from imgsweep.features.defaults import THUMBNAIL_PIXELS
from imgsweep.matrix import Matrix, runs
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.stage import Stage

SIDE = 14
FEATURE = f"pixels size={SIDE} sqrt=true"
MOST_REFERENCES = 6000
TONES = 24
_TONE_OF_VALUE = (1 - abs(np.linspace(0, TONES - 1, 256)[:, np.newaxis] - np.arange(TONES))).clip(0)  # soft bins


class Glance(Stage):
    """It has a `feature` of its own, which the classifier never sees, and keeps some training `thumbnails`."""

    @classmethod
    def fit(cls, x: Matrix, labels: np.ndarray, specimens: np.ndarray, extractor: Extractor, *, checks: int) -> Self:
        """From that extractor's rows. The limit comes from each row's distance to other specimens."""
        references, others = draw_references(labels, specimens, MOST_REFERENCES)
        thumbnails = _bytes(x[references])
        weights = [float(view.var(axis=0).sum() or 1) ** -0.5 for view in _views(thumbnails, extractor.bands)]
        params = {"feature": extractor.to_json(), "weights": weights}
        unlimited = cls("glance", 1, params, {"thumbnails": thumbnails})
        tried = np.concatenate([others, references])[:MOST_REFERENCES]
        distances = []
        for run, to_all in unlimited._distances(x[tried]):
            is_own = specimens[tried[run], np.newaxis] == specimens[references]
            distances.append(np.where(is_own, to_all.max(), to_all).min(axis=1))
        limit = limit_of(np.sqrt(np.concatenate(distances).clip(1e-4)), checks) ** 2
        return cls("glance", 1, params | {"limit": limit}, unlimited.arrays)

    @property
    def extractor(self) -> Extractor:
        return Extractor.from_json(self.params["feature"])

    def apply(self, x: Matrix) -> np.ndarray:
        """From the extractor's rows. Over 1 for an image that is unknown."""
        nearest = np.concatenate([to_all.min(axis=1) for _, to_all in self._distances(x)])
        return nearest.clip(0) / self.params["limit"]

    def of_pixels(self, pixels: np.ndarray) -> np.ndarray:
        return self.apply(Matrix.of(self.extractor.apply(pixels)))

    def _distances(self, x: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        """The squared ones from each run of rows to all references."""
        references = self._references
        for run in runs(len(x), 256):
            points = self._points(_bytes(x[run]))
            distances = -2 * points @ references.T
            distances += np.vecdot(references, references)
            distances += np.vecdot(points, points)[:, np.newaxis]
            yield run, distances

    @cached_property
    def _references(self) -> np.ndarray:
        return self._points(self.arrays["thumbnails"])

    def _points(self, thumbnails: np.ndarray) -> np.ndarray:
        views = zip(_views(thumbnails, self.extractor.bands), self.params["weights"], strict=True)
        return np.hstack([view * np.float32(weight) for view, weight in views], dtype=np.float32)


def is_worth_a_glance(look: Look, extractors: Sequence[Extractor]) -> bool:
    """Small images are usually centred, so their pixels tell much; and they are quick to decode again."""
    sees_enough = any(one.cost for one in extractors) or all(one.name == "pixels" for one in extractors)
    return look.width * look.height <= THUMBNAIL_PIXELS and not (look.ready or sees_enough)


def _bytes(x: Matrix) -> np.ndarray:
    return np.rint(np.nan_to_num(x.dense()).clip(0, 255)).astype(np.uint8)


def _views(thumbnails: np.ndarray, bands: int = 1) -> list[np.ndarray]:
    count, width = thumbnails.shape
    cells = thumbnails + 256 * np.arange(count)[:, np.newaxis]
    tones = np.bincount(cells.ravel(), minlength=256 * count).reshape(count, 256) @ _TONE_OF_VALUE / width
    squares = thumbnails.reshape(count, bands, SIDE, SIDE, -1)  # bands lie end to end, and colours pixel by pixel
    spans = np.hstack([np.ptp(squares, axis=axis).reshape(count, -1) for axis in (2, 3)])
    return [thumbnails, np.sqrt(tones), spans]
