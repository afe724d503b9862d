"""The stages that work on rows of features: join, project and classify."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np

from imgsweep.classifiers import FAMILIES
from imgsweep.classifiers.base import Family, Verdict
from imgsweep.classifiers.scikit import graph
from imgsweep.matrix import Arrays, Matrix, Part, Spread
from imgsweep.params import Params
from imgsweep.pca import Projection
from imgsweep.pipeline.stage import Stage


class Join(Stage):
    """Lays features side by side, each times one of its `weights`."""

    @classmethod
    def of(cls, weights: Sequence[float]) -> Self:
        return cls("join", 1, {"weights": list(weights)})

    @classmethod
    def fit(cls, spreads: Sequence[Spread]) -> Self:
        """Each of several features adds as much to the mean squared distance."""
        if len(spreads) == 1:
            return cls.of([1.0])
        return cls.of([(len(spreads) * (spread.total_variance or 1)) ** -0.5 for spread in spreads])

    def apply(self, parts: Sequence[Part], rows: np.ndarray) -> Matrix:
        weighted = zip(parts, self.params["weights"], strict=True)
        return Matrix([replace(part, weight=weight) for part, weight in weighted], rows)


class Project(Stage):
    """Standard scaling, principal components, or both."""

    @classmethod
    def of(cls, projection: Arrays, components: int | None) -> Self:
        return cls("project", 1, {}, Projection(**projection).first(components).arrays())

    def apply(self, x: Matrix) -> Matrix:
        return Matrix.of(Projection(**self.arrays).apply(x))


class Classifier(Stage):
    """A fitted member of a model family."""

    @classmethod
    def of(cls, name: str, params: Params, state: Arrays) -> "Classifier":
        if "onnx" in state:
            return OnnxClassifier("onnx", 1, {}, state)
        return cls(name, FAMILIES.latest(name), params, state)

    @property
    def code(self) -> Family:
        return FAMILIES.code(self.name, self.version)

    def apply(self, x: Matrix) -> Verdict:
        return self.code.predict(self.arrays, self.params, x)

    def class_scores(self, x: Matrix) -> np.ndarray:
        return self.code.class_scores(self.arrays, self.params, x)


class OnnxClassifier(Classifier):
    """One that is a graph, and so needs nothing of the family that fitted it."""

    @property
    def code(self) -> Family:
        return cast(Family, graph)
