"""A feature's SPEC as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from imgsweep.dataset.look import Look
from imgsweep.dataset.survey import Survey
from imgsweep.errors import InputError
from imgsweep.features import FEATURES
from imgsweep.matrix import Arrays, Matrix, Part, Spread, runs
from imgsweep.own import hosting, named
from imgsweep.pca import check_components, fit_projection
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, OwnExtractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.rows import Join, Project
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.files import File, read_files
from imgsweep.reading.memory import from_images
from imgsweep.spec import Choice, feature_parts, parse_features

SAMPLE_IMAGES = 7
TASK_BYTES = 1 << 23  # of undecoded images
FILE_OVERHEAD_BYTES = 2000
ALONE_BYTES = 1 << 20  # so little takes less time than processes take to start


@dataclass(frozen=True)
class _Stages:
    decoder: Decoder
    levels: Levels | None = None  # with none, the images are only surveyed
    extractors: Sequence[Extractor] = ()


class ImageFeatures(TransformerMixin, BaseEstimator):
    """Turns paths, arrays of any sizes or Pillow images into the float32 rows that a sweep computes for this feature.

    `spec` is a feature as `imgsweep.sweep` takes it, with one value a key. `fit` learns what the images look like,
    and any scaling and principal components. The work is shared by `n_jobs` processes: by default, one a core.
    """

    def __init__(self, spec: Any = "hog", *, channels: Sequence[int] = (), n_jobs: int | None = -1) -> None:
        self.spec = spec
        self.channels = channels
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(_opened(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self._finished(self._fit(_opened(X)))

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        images = _opened(X)
        _, parts = self._read(images, self.stages_, survey=False)
        return self._finished(self.join_.apply(parts, np.arange(len(images))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        widths = {extractor.name: extractor.width for extractor in self.stages_.extractors}
        if self.project_ and "axes" in self.project_.arrays:
            widths = {"pca": len(self.project_.arrays["axes"])}
        return np.array([f"{name}{column}" for name, width in widths.items() for column in range(width)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit(self, images: Dataset) -> Matrix:
        """The features, before any scaling. A few images usually tell how all look, and then each is decoded once."""
        decoder, given = Decoder.of(self.channels), named(FEATURES, self.spec)
        sample = images.subset(np.unique(np.linspace(0, len(images) - 1, SAMPLE_IMAGES, dtype=int)))
        glimpse = self._survey(sample, decoder)
        with hosting(FEATURES, given.objects):
            choice = _only_choice(given.specs)
            guessed = _Stages(decoder)
            if (glimpse.dtype == b"uint8").all():
                look = replace(glimpse.look(), count=len(images))
                guessed = _Stages(decoder, Levels.of_bytes(look.bands), _settled(choice, look))
            surveys, parts = self._read(images, guessed, survey=True)
            survey = Survey.joined(surveys)
            self.stages_ = _Stages(decoder, Levels.fit(survey), _settled(choice, survey.look()))
        alike = [one.to_json() for one in guessed.extractors] == [one.to_json() for one in self.stages_.extractors]
        if not (alike and (survey.dtype == b"uint8").all()):
            _, parts = self._read(images, self.stages_, survey=False)
        rows = np.arange(len(images))
        spreads = [Spread.of(Matrix([part], rows)) for part in parts] if len(parts) > 1 else []
        self.join_ = Join.fit(spreads) if spreads else Join.of([1.0])
        x = self.join_.apply(parts, rows)
        self.project_ = _projection(x, choice)
        return x

    def _survey(self, images: Dataset, decoder: Decoder) -> Survey:
        surveys, _, problems = _work(images.images, _Stages(decoder), survey=True)
        _refuse(images.names, problems)
        return Survey.joined(surveys)

    def _read(self, images: Dataset, stages: _Stages, *, survey: bool) -> tuple[list[Arrays], list[Part]]:
        tasks = self._tasks(images, stages)
        parallel = Parallel(self.n_jobs if len(tasks) > 1 else 1, return_as="generator")
        results = parallel(delayed(_work)(images.images[rows], stages, survey=survey) for rows in tasks)
        surveys, shards = [], []
        for rows, (own_surveys, own_shards, problems) in zip(tasks, results, strict=True):
            _refuse(images.names[rows], problems)
            surveys += own_surveys
            shards.append(own_shards)
        columns = zip(zip(*shards, strict=True), stages.extractors, strict=True)
        return surveys, [Part(own, extractor.width) for own, extractor in columns]

    def _tasks(self, dataset: Dataset, stages: _Stages) -> list[slice]:
        """Several for each process, so that they end together."""
        images = dataset.images
        sample = images[:: len(images) // SAMPLE_IMAGES + 1]
        each = images[0].nbytes if isinstance(images, np.ndarray) else int(np.mean([one.size() for one in sample]))
        each += FILE_OVERHEAD_BYTES
        is_quick = all(one.name in FEATURES and not one.cost for one in stages.extractors)
        if is_quick and each * len(images) <= ALONE_BYTES:
            return [slice(0, len(images))]
        return runs(len(images), min(TASK_BYTES // each, len(images) // (4 * effective_n_jobs(self.n_jobs))))

    def _finished(self, x: Matrix) -> np.ndarray:
        return (self.project_.apply(x) if self.project_ else x).dense()


def _opened(images: Any) -> Dataset:
    dataset = from_images(images)
    _refuse([one.path for one in dataset.skipped], dict(enumerate(one.reason for one in dataset.skipped)))
    return dataset


def _refuse(names: Sequence[str], problems: dict[int, str]) -> None:
    """To leave an image out would part the rows from their labels."""
    for position, reason in sorted(problems.items()):
        raise InputError(f"cannot use image {names[position]}: {reason}")


def _only_choice(specs: Sequence[str]) -> Choice:
    choices = [choice for spec in specs for choice in parse_features(spec).choices()]
    if len(choices) != 1:
        raise InputError(f"ImageFeatures takes one feature with one value a key, and {specs} has {len(choices)}")
    return choices[0]


def _settled(choice: Choice, look: Look) -> list[Extractor]:
    """Each with all that it needs in another process, or after pickling."""
    extractors = []
    for name, params in feature_parts(choice):
        one = Extractor.settle(name, params, look)
        if name in FEATURES.own:
            one = OwnExtractor(one.name, one.version, one.params, own=one.code)
        extractors.append(replace(one, arrays=one.code.weights(one.params, offline=False)) if one.has_weights else one)
    return extractors


def _projection(x: Matrix, choice: Choice) -> Project | None:
    components, standardize = choice.given.get("pca"), choice.given.get("scale") == "standard"
    if not (components or standardize):
        return None
    check_components(components or 0, rows=len(x), width=x.width)
    return Project.of(fit_projection(x, standardize=standardize, components=components).arrays(), components)


def _work(
    images: Sequence[File] | np.ndarray, stages: _Stages, *, survey: bool
) -> tuple[list[Arrays], list[Arrays], dict[int, str]]:
    """The survey's pieces, a shard for each extractor, and by position why some images cannot be used."""
    surveys: list[Arrays] = []
    shard = images if isinstance(images, np.ndarray) else list(read_files(images))
    onlookers = [lambda batch: surveys.append(vars(Survey.of(batch)))] if survey else []
    extracted = extract(shard, stages.decoder, stages.levels, stages.extractors, onlookers=onlookers)
    return surveys, extracted.shards, extracted.errors | extracted.refusals | extracted.misfits
