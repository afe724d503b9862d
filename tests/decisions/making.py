"""Fits every stage of a model in this process, which is far quicker than a sweep."""

import numpy as np

from imgsweep.classifiers import family
from imgsweep.classifiers.base import Outline
from imgsweep.classifiers.direct import prepared, problem_of
from imgsweep.dataset.look import Look
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Support, Threshold, lean_of
from imgsweep.decisions.vitals import vitals
from imgsweep.matrix import Matrix
from imgsweep.pca import fit_projection
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.rows import Classifier, Join, Project
from imgsweep.spec import feature_parts, model_params, one_feature, parse_models
from imgsweep_orchestrator.plan.grid import Entry


def fitted(x, y, spec, *, fold=None, max_miss=None):
    """The classifier, and its calibration or threshold. The SPEC may leave out the swept key."""
    problem = problem_of(x, y, np.arange(len(y)) % 5 if fold is None else fold)
    models = Entry.of(None, parse_models(spec), Outline.of(y, problem.fold, problem.spread)).models.choices()
    choice = models[len(models) // 2]
    module, params = family(choice.name), model_params(choice)
    blocks, for_fit = (prepared(module, problem, params, [params.get(module.SWEPT)], fit=fit) for fit in (False, True))
    classifier = Classifier.of(choice.name, params, module.fit(problem, params, for_fit))
    verdict = module.validate(problem, params, blocks)
    if max_miss:
        return classifier, Threshold.fit(lean_of(verdict), y, Support.of(np.flatnonzero(y), max_miss))
    wrong = np.flatnonzero(verdict.predicted != y)
    scores = module.held_out_scores(problem, params, blocks, wrong) if len(wrong) else np.empty((0, y.max() + 1))
    return classifier, Calibration.fit(verdict, y, scores, y[wrong], optimism=0)


def extractors(spec, *, colour=True):
    look = Look(count=100, width=50, height=40, same_size=False, colour=colour)
    return [Extractor.settle(name, params, look) for name, params in feature_parts(one_feature(spec))]


def model_of(images, y, features, spec, *, rows=None, components=None, channels=(), max_miss=None):
    """`images` are (height, width, 3) arrays, and `rows` their features if those are known."""
    decoder = Decoder.of(channels)
    images = [decoder.chosen_bands(image[np.newaxis]) for image in images]
    if rows is None:
        rows = np.concatenate([np.hstack([one.apply(image) for one in features]) for image in images])
    x = Matrix.of(rows)
    stages = [decoder, Levels.of_bytes(), *features, Join.of([1.0] * len(features))]
    guards = [
        Novelty.fit(x, y, np.arange(len(y)), np.arange(x.width)),
        FrameCheck.fit(np.concatenate([vitals(image) for image in images])),
    ]
    if components:
        stages.append(Project.of(fit_projection(x, standardize=True, components=components).arrays(), components))
        x = stages[-1].apply(x)
    description = {"feature": {"name": features[0].name}, "model": {"name": spec}}
    stages += [*fitted(x, y, spec, max_miss=max_miss), *guards]
    return Model(description=description, classes=[f"class {label}" for label in np.unique(y)], stages=stages)
