"""A second check for strangers, on the pixels themselves: features such as gradients drop what gives many away."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.decisions.novelty import Novelty
from imgsweep.features.defaults import THUMBNAIL_PIXELS
from imgsweep.matrix import Matrix
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.stage import Stage

FEATURE = "pixels size=14 sqrt=true"


class Glance(Stage):
    """A novelty stage with a `feature` of its own, which the classifier never sees."""

    @classmethod
    def of(cls, novelty: Novelty, extractor: Extractor) -> Self:
        return cls("glance", 1, {"novelty": novelty.to_json(), "feature": extractor.to_json()}, novelty.arrays)

    @property
    def extractor(self) -> Extractor:
        return Extractor.from_json(self.params["feature"])

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return Novelty.from_json(self.params["novelty"], self.arrays).apply(Matrix.of(self.extractor.apply(pixels)))


def is_worth_a_glance(look: Look, extractors: Sequence[Extractor]) -> bool:
    """Small images are usually centred, so their pixels tell much; and they are quick to decode again."""
    sees_enough = any(extractor.cost or extractor.name == "pixels" for extractor in extractors)
    return look.width * look.height <= THUMBNAIL_PIXELS and not (look.ready or sees_enough)
