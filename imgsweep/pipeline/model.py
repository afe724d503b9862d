"""A trained model: the fitted stages from an image file to a label."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.deciding import Calibrator, Decided, decide
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.glance import Glance
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Threshold
from imgsweep.decisions.vitals import vitals
from imgsweep.errors import InputError
from imgsweep.matrix import CHUNK_CELLS, Arrays, Matrix, Part
from imgsweep.params import Params
from imgsweep.pipeline.batches import named_shards
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.rows import Classifier, Join, Project
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.decode import Batch, Undecoded

BATCH_CELLS = 1 << 24  # features held at once
UNREADABLE = -1  # in place of a class
UNKNOWN_LABEL = "(unknown)"

Image = str | os.PathLike[str] | np.ndarray
Images = Image | Sequence[Image]
S = TypeVar("S", bound=Stage)


@dataclass(frozen=True, kw_only=True)
class Answers:
    """One entry an image."""

    predicted: np.ndarray  # a class, even for an unknown image; or UNREADABLE
    confidence: np.ndarray  # NaN where there is none
    novelty: np.ndarray  # over 1 for an unknown image
    probabilities: np.ndarray  # (images, classes), or (images, 0) if they were not asked for
    errors: dict[int, str]  # by position, why an image is unreadable
    misfits: dict[int, str]  # and why its values make it unknown

    def arrays(self) -> Arrays:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @property
    def unknown(self) -> np.ndarray:
        return self.novelty > 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    description: Params  # the feature and the model as they stand in results.json
    classes: Sequence[str]
    stages: Sequence[Stage]

    def __repr__(self) -> str:
        family, feature = (self.description[key]["name"] for key in ("model", "feature"))
        return f"<imgsweep model: {family} on {feature}, {len(self.classes)} classes>"

    def predict(self, images: Images, *, always_answer: bool = False) -> list[str]:
        """A label for each image, or "(unknown)" for one unlike those that the model learnt from.

        `images` is a path, a stack shaped (n, height, width[, channels]), one image, or a list of paths and images.
        A folder stands for the images in it, in natural order.
        """
        return self.predict_with_confidence(images, always_answer=always_answer)[0]

    def predict_with_confidence(self, images: Images, *, always_answer: bool = False) -> tuple[list[str], np.ndarray]:
        """The labels, and the estimated chance that each is right."""
        labelled = [self.labelled(answers, always_answer=always_answer) for answers in self._answers(images)]
        labels = [label for own, _ in labelled for label in own]
        return labels, np.concatenate([np.empty(0), *(confidence for _, confidence in labelled)])

    def predict_proba(self, images: Images) -> np.ndarray:
        """A row for each image, and a column for each of `classes`. They assume that the image is of one of them."""
        self.check_probabilities()
        rows = [answers.probabilities for answers in self._answers(images, probabilities=True)]
        return np.concatenate([np.empty((0, len(self.classes))), *rows])

    def unknown_scores(self, images: Images) -> np.ndarray:
        """How unlike the training images each is. Over 1 it is unknown."""
        return np.concatenate([np.empty(0), *(answers.novelty for answers in self._answers(images))])

    @property
    def has_probabilities(self) -> bool:
        return isinstance(self.calibrator, Calibration | Threshold)

    def check_probabilities(self) -> None:
        if not self.has_probabilities:
            cause = "imgsweep 0.1.0 saved it" if self.calibrator else "it was not cross-validated (--folds 0)"
            raise InputError(f"this model has no probabilities, as {cause}; run the sweep again")

    def labelled(self, answers: Answers, *, always_answer: bool) -> tuple[list[str], np.ndarray]:
        """The labels and their confidences. An unreadable image's label means nothing."""
        withheld = answers.unknown & (not always_answer)
        names = [*self.classes, UNKNOWN_LABEL]
        labels = [names[label] for label in np.where(withheld, len(self.classes), answers.predicted).tolist()]
        return labels, np.where(withheld, 0, answers.confidence)

    def every(self, kind: type[S]) -> list[S]:
        return [stage for stage in self.stages if isinstance(stage, kind)]

    def only(self, kind: type[S]) -> S:
        [stage] = self.every(kind)
        return stage

    @property
    def calibrator(self) -> Calibrator | None:
        """None when nothing was cross-validated."""
        return next((stage for stage in self.stages if isinstance(stage, Calibrator)), None)

    def classify(self, shard: Undecoded, *, probabilities: bool = False) -> Answers:
        levels, novelty = self.only(Levels), np.zeros(len(shard))

        def check_pixels(batch: Batch) -> None:
            if levels.refusal(batch.pixels):
                return
            pixels, _ = levels.apply(batch.pixels)
            for glance in self.every(Glance):
                novelty[batch.positions] = glance.of_pixels(pixels)
            for check in self.every(FrameCheck):
                novelty[batch.positions[check.apply(vitals(pixels))]] = np.inf

        extracted = extract(shard, self.only(Decoder), levels, self.every(Extractor), onlookers=[check_pixels])
        novelty[list(extracted.misfits)] = np.inf
        errors = extracted.errors | extracted.refusals
        answers = Answers(
            predicted=np.full(len(shard), UNREADABLE),
            confidence=np.full(len(shard), np.nan),
            novelty=novelty,
            probabilities=np.zeros((len(shard), len(self.classes) * probabilities)),
            errors=errors,
            misfits=extracted.misfits,
        )
        if len(readable := np.delete(np.arange(len(shard)), list(errors))):
            x = self.joined(extracted.shards, len(readable))
            for stage in self.every(Novelty):
                novelty[readable] = np.maximum(novelty[readable], stage.apply(x))
            decided = self.decide(x, answers.unknown[readable], probabilities=probabilities)
            answers.predicted[readable] = decided.predicted
            answers.confidence[readable] = decided.confidence
            if probabilities:
                answers.probabilities[readable] = decided.probabilities
        return answers

    def joined(self, features: Sequence[Arrays], count: int) -> Matrix:
        """From each extractor's rows for so many images."""
        columns = zip(features, self.every(Extractor), strict=True)
        return self.only(Join).apply([Part([shard], one.width) for shard, one in columns], np.arange(count))

    def projected(self, x: Matrix) -> Matrix:
        """What the classifier sees of joined rows."""
        for project in self.every(Project):
            x = project.apply(x)
        return x

    def decide(self, x: Matrix, unknown: np.ndarray, *, probabilities: bool = False) -> Decided:
        """From joined rows."""
        x = self.projected(x)
        classifier = self.only(Classifier)
        scores = classifier.class_scores(x) if probabilities else None
        verdict = classifier.apply(x) if scores is None else Verdict.of_scores(scores)
        if verdict.predicted.max() >= len(self.classes):
            raise InputError("the model is damaged: it has fewer names than classes")
        return decide(self.calibrator, verdict, unknown, scores)

    def _answers(self, images: Images, *, probabilities: bool = False) -> Iterator[Answers]:
        if columns := self.description.get("columns"):
            from imgsweep.reading.frames import rows_for

            images = rows_for(images, columns)
        misfits = []
        width = sum(extractor.width for extractor in self.every(Extractor))
        most = min(BATCH_CELLS // width, CHUNK_CELLS // len(self.classes), 4096)
        for names, shard in named_shards(images, most=most, bands=self.only(Levels).params.get("bands")):
            answers = self.classify(shard, probabilities=probabilities)
            for position, reason in answers.errors.items():
                raise InputError(f"cannot read {names[position]}: {reason}")
            misfits += [f"{names[position]}: {reason}" for position, reason in answers.misfits.items()]
            yield answers
        if misfits:
            warnings.warn(f"No answer for {len(misfits):,} of the images, such as {misfits[0]}", stacklevel=3)
