"""Gathers a combination's fitted stages from the store into a model."""

from dataclasses import replace

from imgsweep.pipeline.model import Model
from imgsweep.pipeline.rows import Classifier, Project
from imgsweep.pipeline.stage import Stage
from imgsweep.spec import model_params
from imgsweep_orchestrator.plan.decisions import Familiarity, calibrator
from imgsweep_orchestrator.plan.grid import Combination
from imgsweep_orchestrator.plan.trials import Refit
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Unit
from imgsweep_tasks.workspace import weights_key


def build_model(
    store: Store, combination: Combination, refit: Refit, calibration: Unit | None, familiarity: Familiarity
) -> Model:
    images = familiarity.images
    columns, model = refit.columns, combination.model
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
        description={"feature": combination.feature.to_json(), "model": model.to_json()},
        classes=[images.dataset.classes[label] for label in familiarity.training.labels],
        stages=stages,
    )
