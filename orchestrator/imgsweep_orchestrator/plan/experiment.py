"""All that is settled before a model is fitted: the images, their specimens and the split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from imgsweep.dataset.components import first_alike
from imgsweep.dataset.look import Look
from imgsweep.dataset.relatives import Kinship
from imgsweep.dataset.specimens import Specimens
from imgsweep.dataset.split_notes import class_names, split_notes
from imgsweep.dataset.splits import Recipe, Split, draw_parts, make_split
from imgsweep.decisions.threshold import DEFAULT_MAX_MISS, against_the_rest
from imgsweep.errors import InputError
from imgsweep.pipeline.decoding import Decoder
from imgsweep.reading.dataset import Dataset
from imgsweep.spec import Choice
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.waves import importing
from imgsweep_orchestrator.plan.features import cheap_extractors
from imgsweep_orchestrator.plan.images import Images, survey_images
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.plan.trials import Training
from imgsweep_orchestrator.settings import Settings


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    images: Images  # fitted on the training part
    given: Dataset  # with its own classes, which --normal merges in `images`
    kinship: Kinship
    split: Split
    training: Training
    notes: Sequence[str]  # about the split


def set_up(
    scheduler: Scheduler,
    dataset: Dataset,
    settings: Settings,
    first_features: Callable[[Look], Sequence[Choice]],
    *,
    recorded: Callable[[Images], np.ndarray] | None = None,
) -> Experiment:
    """`first_features` are extracted as the images are surveyed. A `recorded` function gives each image's part."""
    recipe = Recipe(method=settings.split, **settings.model_dump(include={"test_size", "folds", "seed", "stratify"}))
    with importing(["sklearn.model_selection"] if recipe.method == "sklearn" else []):
        images = survey_images(
            scheduler,
            dataset,
            lambda look: cheap_extractors(first_features(look), look),
            decoder=Decoder.of(settings.channels),
            sketch=recipe.method == "stable" and not dataset.columns,
        )
    cheap_extractors(first_features(images.look), images.look)  # one that is too large is refused before more work
    dataset = replace(images.dataset, parts=None) if settings.resplit else images.dataset
    if recipe.method == "sklearn":
        kinship = Kinship.of_strangers(len(dataset))
        specimens = Specimens.find(replace(dataset, groups=None), kinship)
    else:
        kinship = _equal_rows(images) if dataset.columns else find_relatives(scheduler, images)
        specimens = Specimens.find(dataset, kinship)
    if settings.normal is not None:  # the split still follows the data's own classes
        images = replace(images, dataset=against_the_rest(images.dataset, settings.normal))
    parts = recorded(images) if recorded else draw_parts(dataset, specimens.of, images.survey.fingerprint, recipe)
    split = make_split(dataset, specimens.of, parts, recipe)
    training = Training.of(split.train, images.dataset.labels[split.train], split.fold, specimens.of[split.train])
    if settings.normal is not None:
        training = replace(training, max_miss=settings.max_miss or DEFAULT_MAX_MISS)
        _check_held_out(training, settings.normal)
    notes = [*_about_individuals(dataset, specimens), *split_notes(dataset, split, recipe)]
    return Experiment(settings, images.fitted_on(split.train), dataset, kinship, split, training, notes)


def _check_held_out(training: Training, normal: str) -> None:
    if len(np.unique(training.y[training.fold >= 0])) < 2:
        raise InputError(
            f"--normal needs separate images of {normal!r} and of other classes to hold out in cross-validation, and "
            "there are too few. Add images, or check --group."
        )


def _equal_rows(images: Images) -> Kinship:
    """Ready features show no picture, so only their exact copies can be found."""
    first = first_alike(images.survey.fingerprint)
    return Kinship(first, first)


def _about_individuals(dataset: Dataset, specimens: Specimens) -> list[str]:
    if not len(specimens.individuals):
        return []
    everyone = len(specimens.individuals) == len(dataset.classes)
    which = "Each class seems" if everyone else f"Each of {class_names(dataset, specimens.individuals)} seems"
    return [
        f"{which} to show one specimen, or too few to hold any out, so only its copies are kept together. "
        "The score is for new images of these same specimens, not for new specimens."
    ]
