"""Gathers a combination's fitted stages from the store into a model."""

from collections.abc import Iterable
from dataclasses import replace

from imgsweep.classifiers import family
from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.rows import Classifier, Project
from imgsweep.pipeline.stage import Stage
from imgsweep.spec import Spec, guests, model_params
from imgsweep_orchestrator.plan.decisions import Familiarity, calibrator
from imgsweep_orchestrator.plan.grid import Combination
from imgsweep_orchestrator.plan.images import Images
from imgsweep_orchestrator.plan.trials import Refit
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Unit
from imgsweep_tasks.workspace import weights_key


def build_model(
    store: Store, combination: Combination, refit: Refit, calibration: Unit | None, familiarity: Familiarity
) -> Model:
    images = familiarity.images
    columns, model = refit.columns, combination.model
    if reason := store.result(refit.unit.key).get("unsaved"):
        raise InputError(f"{model} cannot be saved: {reason}")
    stages: list[Stage] = [images.decoder, images.levels]
    for extractor in columns.extractors:
        stages.append(replace(extractor, arrays=store.arrays(weights_key(extractor)) if extractor.has_weights else {}))
    stages.append(columns.join)
    if refit.projection:
        stages.append(Project.of(store.arrays(refit.projection), columns.components))
    stages.append(Classifier.of(model.name, model_params(model), store.arrays(refit.unit.key)))
    if calibration:
        stages.append(calibrator(store, calibration))
    stages += familiarity.stages(store)
    return Model(
        description=_description(combination, images),
        classes=[images.dataset.classes[label] for label in familiarity.training.labels],
        stages=stages,
    )


def foreseen_unsaved(models: Iterable[Spec]) -> list[str]:
    """A warning for each family that is known, before any work, to have no saved form."""
    reasons = {
        spec.name: reason
        for spec in models
        if (obstacle := getattr(family(spec.name), "obstacle", None))
        for choice in spec.choices()
        if (reason := obstacle(model_params(choice)))
    }
    return [f"{name} will be ranked, but cannot be saved as a model: {reason}." for name, reason in reasons.items()]


def _description(combination: Combination, images: Images) -> Params:
    """What the model is, and what it needs besides its file."""
    features = guests([combination.feature], [])
    everyone = guests([combination.feature], [combination.model])
    needs = {
        "functions": [name for name, guest in features.items() if guest.kind == "own"],
        "plugins": {name: guest.origin for name, guest in everyone.items() if guest.kind == "plug-in"},
        "columns": images.dataset.columns,
    }
    named = {"feature": combination.feature.to_json(), "model": combination.model.to_json()}
    return named | {key: value for key, value in needs.items() if value}
