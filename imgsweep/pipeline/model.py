"""A trained model: the fitted stages from an image file to a label."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, Part
from imgsweep.params import Params
from imgsweep.pipeline.batches import named_shards
from imgsweep.pipeline.confidence import Confidence
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.rows import Classifier, Join, Project
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.decode import Undecoded

BATCH_CELLS = 1 << 24  # features held at once
UNREADABLE, UNKNOWN = -1, -2  # in place of a class
UNKNOWN_LABEL = "(unknown)"

Image = str | os.PathLike[str] | np.ndarray
S = TypeVar("S", bound=Stage)


@dataclass(frozen=True)
class Answers:
    """One entry an image."""

    predicted: np.ndarray  # a class, UNREADABLE or UNKNOWN
    confidence: np.ndarray  # NaN where there is none
    errors: dict[int, str]  # by position, why an image is unreadable
    misfits: dict[int, str]  # and why its values rule out an answer

    def arrays(self) -> Arrays:
        return {"predicted": self.predicted, "confidence": self.confidence}


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    description: Params  # the feature and the model as they stand in results.json
    classes: Sequence[str]
    stages: Sequence[Stage]

    def __repr__(self) -> str:
        family, feature = (self.description[key]["name"] for key in ("model", "feature"))
        return f"<imgsweep model: {family} on {feature}, {len(self.classes)} classes>"

    def predict(self, images: Image | Sequence[Image]) -> list[str]:
        """A label for each image.

        `images` is a path, a stack shaped (n, height, width[, channels]), one image, or a list of paths and images.
        A folder stands for the images in it, in natural order.
        """
        return self.predict_with_confidence(images)[0]

    def predict_with_confidence(self, images: Image | Sequence[Image]) -> tuple[list[str], np.ndarray]:
        """The labels, and the estimated chance that each is right."""
        if columns := self.description.get("columns"):
            from imgsweep.reading.frames import rows_for

            images = rows_for(images, columns)
        labels: list[str] = []
        confidences = [np.empty(0)]
        misfits = []
        most = min(BATCH_CELLS // sum(extractor.width for extractor in self.every(Extractor)), 4096)
        for names, shard in named_shards(images, most=most, bands=self.only(Levels).params.get("bands")):
            answers = self.classify(shard)
            for position, reason in answers.errors.items():
                raise InputError(f"cannot read {names[position]}: {reason}")
            misfits += [f"{names[position]}: {reason}" for position, reason in answers.misfits.items()]
            labels += map(self.label, answers.predicted.tolist())
            confidences.append(answers.confidence)
        if misfits:
            warnings.warn(f"No answer for {len(misfits):,} of the images, such as {misfits[0]}", stacklevel=2)
        return labels, np.concatenate(confidences)

    def label(self, predicted: int) -> str:
        return UNKNOWN_LABEL if predicted == UNKNOWN else self.classes[predicted]

    def every(self, kind: type[S]) -> list[S]:
        return [stage for stage in self.stages if isinstance(stage, kind)]

    def only(self, kind: type[S]) -> S:
        [stage] = self.every(kind)
        return stage

    def classify(self, shard: Undecoded) -> Answers:
        extracted = extract(shard, self.only(Decoder), self.only(Levels), self.every(Extractor))
        errors = extracted.errors | extracted.refusals
        readable = np.delete(np.arange(len(shard)), list(errors))
        predicted = np.full(len(shard), UNREADABLE)
        confidence = np.full(len(shard), np.nan)
        if len(readable):
            predicted[readable], confidence[readable] = self.decide(self.rows(extracted.shards, len(readable)))
        predicted[list(extracted.misfits)] = UNKNOWN
        confidence[list(extracted.misfits)] = 0
        return Answers(predicted, confidence, errors, extracted.misfits)

    def rows(self, features: Sequence[Arrays], count: int) -> Matrix:
        """What the classifier sees, from each extractor's rows for so many images."""
        columns = zip(features, self.every(Extractor), strict=True)
        x = self.only(Join).apply([Part([shard], extractor.width) for shard, extractor in columns], np.arange(count))
        for project in self.every(Project):
            x = project.apply(x)
        return x

    def decide(self, x: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class and confidence."""
        verdict = self.only(Classifier).apply(x)
        if verdict.predicted.max() >= len(self.classes):
            raise InputError("the model is damaged: it has fewer names than classes")
        calibrated = self.every(Confidence)  # none when nothing was cross-validated
        return verdict.predicted, calibrated[0].apply(verdict) if calibrated else np.full(len(x), np.nan)
