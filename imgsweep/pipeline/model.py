"""A trained model: the whole way from an image file to a label."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgsweep.classifiers import family
from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, Part, runs
from imgsweep.params import Params
from imgsweep.pca import Projection
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.reading.decode import Undecoded
from imgsweep.reading.files import File, read_files

BATCH_CELLS = 1 << 24  # features held at once
BATCH_BYTES = 1 << 26  # and files

Image = str | os.PathLike[str] | np.ndarray
Images = Image | Sequence[Image]


@dataclass(frozen=True)
class Answers:
    """One entry an image. An unreadable one has the class -1, and its reason in `errors`."""

    predicted: np.ndarray
    confidence: np.ndarray  # NaN where there is none
    errors: dict[int, str]

    def arrays(self) -> Arrays:
        return {"predicted": self.predicted, "confidence": self.confidence}


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    description: Params  # the feature and the model as they stand in results.json
    classes: Sequence[str]
    scale: Sequence[float]
    extractors: Sequence[Extractor]
    weights: Sequence[float]
    projection: Projection | None
    family: str
    params: Params
    state: Arrays
    calibration: np.ndarray | None  # None when nothing was cross-validated

    def __repr__(self) -> str:
        return f"<imgsweep model: {self.family} on {self.description['feature']['name']}, {len(self.classes)} classes>"

    def predict(self, images: Images) -> list[str]:
        """A label for each image.

        `images` is a path, a stack shaped (n, height, width[, channels]), one image, or a list of paths and images.
        A folder stands for the images in it, in natural order.
        """
        return self.predict_with_confidence(images)[0]

    def predict_with_confidence(self, images: Images) -> tuple[list[str], np.ndarray]:
        """The labels, and the estimated chance that each is right."""
        labels: list[str] = []
        confidences = [np.empty(0)]
        for names, shard in _shards(images, most=min(BATCH_CELLS // sum(e.width for e in self.extractors), 4096)):
            answers = self.classify(shard)
            for position, reason in answers.errors.items():
                raise InputError(f"cannot read {names[position]}: {reason}")
            labels += [self.classes[label] for label in answers.predicted]
            confidences.append(answers.confidence)
        return labels, np.concatenate(confidences)

    def classify(self, shard: Undecoded) -> Answers:
        try:
            return self._classify(shard)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"the model is damaged: its parts do not fit together ({error!r})") from error

    def _classify(self, shard: Undecoded) -> Answers:
        predicted, confidence = np.full(len(shard), -1), np.full(len(shard), np.nan)
        features, errors = extract(shard, self.extractors, self.scale)
        readable = np.delete(np.arange(len(shard)), list(errors))
        if len(readable):
            columns = zip(features, self.extractors, self.weights, strict=True)
            x = Matrix([Part([rows], e.width, weight) for rows, e, weight in columns], np.arange(len(readable)))
            if self.projection:
                x = Matrix.of(self.projection.apply(x))
            verdict = family(self.family).predict(self.state, self.params, x)
            predicted[readable] = np.arange(len(self.classes))[verdict.predicted]  # each must have a name
            if self.calibration is not None:
                confidence[readable] = np.interp(verdict.margin, self.calibration[0], self.calibration[1])
        return Answers(predicted, confidence, errors)


def _shards(images: Any, *, most: int) -> Iterator[tuple[Sequence[str], Undecoded]]:
    from imgsweep.reading.sources import from_arrays, open_images

    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
        datasets = [from_arrays(images[np.newaxis] if single else images)]
    else:
        items = [images] if isinstance(images, str | os.PathLike) else list(images)
        datasets = [
            open_images([os.fspath(item)])
            if isinstance(item, str | os.PathLike)
            else from_arrays(np.asarray(item)[np.newaxis])
            for item in items
        ]
    names: list[str] = []
    files: list[Any] = []
    for dataset in datasets:
        for skipped in dataset.skipped:
            raise InputError(f"cannot read {skipped.path}: {skipped.reason}")
        if isinstance(dataset.images, np.ndarray):
            yield from _file_shards(names, files, most)
            names, files = [], []
            yield from ((dataset.names[run], dataset.images[run]) for run in runs(len(dataset), most))
        else:
            names += dataset.names
            files += dataset.images
    yield from _file_shards(names, files, most)


def _file_shards(names: list[str], files: list[File], most: int) -> Iterator[tuple[Sequence[str], Undecoded]]:
    """A shard ends at so many files, or bytes."""
    start, contents, size = 0, [], 0
    for stop, content in enumerate(read_files(files), start=1):
        contents.append(content)
        size += len(content)
        if len(contents) >= most or size > BATCH_BYTES or stop == len(files):
            yield names[start:stop], contents
            start, contents, size = stop, [], 0
