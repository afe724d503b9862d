"""From the features that were asked for to matrices in the store."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.matrix import Spread
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor
from imgsweep.spec import Choice, feature_parts
from imgsweep_orchestrator.plan.images import Images
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit, key_of

MAX_CELLS = 2_000_000_000  # features x images


@dataclass(frozen=True)
class Feature:
    """One point of the feature grid, settled for these images."""

    choice: Choice
    extractors: Sequence[Extractor]
    weights: Sequence[float]
    parts: Sequence[Params]
    spread: Spread  # of the training part, before any scaling or PCA

    @property
    def components(self) -> int | None:
        return self.choice.given.get("pca")

    @property
    def standardize(self) -> bool:
        return self.choice.given.get("scale") == "standard"

    @property
    def transformed(self) -> bool:
        return bool(self.components or self.standardize)


class Extraction:
    """The distinct extractors behind some features: a joined feature shares its parts with every other."""

    def __init__(self, choices: Sequence[Choice], look: Look) -> None:
        self.choices = choices
        self.extractors: dict[str, Extractor] = {}
        self.names: dict[str, list[str]] = {}
        settled: dict[str, Extractor] = {}
        for choice in choices:
            own = []
            for name, params in feature_parts(choice):
                if (asked := key_of(name, params)) not in settled:
                    settled[asked] = Extractor.settle(name, params, look)
                own.append(settled[asked])
            _check_size(choice, sum(extractor.width for extractor in own), look.count)
            self.names[str(choice)] = [key_of(vars(extractor)) for extractor in own]
            self.extractors.update(zip(self.names[str(choice)], own, strict=True))

    def distinct(self) -> list[Extractor]:
        return [self.extractors[name] for name in sorted(self.extractors)]

    def measure_units(self, store: Store, images: Images, train: np.ndarray) -> dict[str, Unit]:
        return {
            name: Unit("measure", {"matrix": put_given(store, {"parts": [images.part(e)]}, {"rows": train})}, e.name)
            for name, e in self.extractors.items()
        }

    def feature(self, images: Images, choice: Choice, spreads: dict[str, Spread]) -> Feature:
        """Joined parts are weighted so that each adds as much to the mean squared distance."""
        names = self.names[str(choice)]
        extractors, own = [self.extractors[name] for name in names], [spreads[name] for name in names]
        weights = [1.0] if len(own) == 1 else [(len(own) * (spread.total_variance or 1)) ** -0.5 for spread in own]
        parts = [images.part(extractor, weight) for extractor, weight in zip(extractors, weights, strict=True)]
        return Feature(choice, extractors, weights, parts, Spread.joined(own, weights))


def _check_size(choice: Choice, width: int, images: int) -> None:
    if width * images > MAX_CELLS:
        raise InputError(
            f"'{choice}' has {width:,} features for each of {images:,} images, and the limit is {MAX_CELLS:,} "
            "values in all: choose a smaller feature"
        )
    if choice.given.get("pca", 0) > width:
        raise InputError(f"'{choice}' asks for more components than its {width:,} features")
