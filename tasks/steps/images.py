"""Steps that look at images and turn them into features."""

import time
from dataclasses import asdict

import numpy as np

from imgsweep import extraction
from imgsweep.data.duplicates import find_duplicates
from imgsweep.data.survey import Survey, Surveyor, survey_shard
from imgsweep.errors import ImgsweepError
from imgsweep.matrix import Spread
from imgsweep.params import Params
from tasks.steps import Saved
from tasks.unit import key_of
from tasks.workspace import Workspace


def survey(workspace: Workspace, *, shard: str, version: int) -> Saved:
    arrays, errors = survey_shard(workspace.images(shard))
    return _listed(errors), arrays


def join_surveys(workspace: Workspace, keys: list[str]) -> tuple[Survey, dict[int, str]]:
    """The shards' surveys end to end, and the errors by row."""
    surveys, errors, first = workspace.all_arrays(keys), {}, 0
    for key, arrays in zip(keys, surveys, strict=True):
        errors.update({first + position: reason for position, reason in workspace.store.result(key)["errors"]})
        first += len(arrays["size"])
    return {name: np.concatenate([arrays[name] for arrays in surveys]) for name in surveys[0]}, errors


def duplicates(workspace: Workspace, *, surveys: list[str], version: int) -> Saved:
    arrays, errors = join_surveys(workspace, surveys)
    readable = {name: np.delete(values, list(errors), axis=0) for name, values in arrays.items()}
    return {}, {"groups": find_duplicates(readable)}


def feature_key(shard: str, scale: list[float], feature: Params) -> str:
    """Each feature of a shard is an entry of its own, whichever others were extracted with it."""
    return key_of("feature", shard, scale, feature)


def extract(workspace: Workspace, *, shard: str, scale: list[float], features: list[Params], survey: int) -> Saved:
    """The features that the store lacks and, from the same decoding, the survey of that version if it lacks that."""
    started, store, images = time.perf_counter(), workspace.store, workspace.images(shard)
    keyed = {feature_key(shard, scale, feature): extraction.Extractor(**feature) for feature in features}
    missing = {key: workspace.admit(one) for key, one in keyed.items() if store.header(key) is None}
    survey_key = key_of("survey", {"shard": shard, "version": survey})
    surveyor = None if store.header(survey_key) else Surveyor(len(images))
    rows, errors = extraction.extract(images, list(missing.values()), scale, also=surveyor.record if surveyor else None)
    if surveyor:
        store.put(survey_key, _listed(errors), surveyor.arrays)
    if dict(store.result(survey_key)["errors"]).keys() != errors.keys():  # a missing row would shift the labels
        raise ImgsweepError("two readings differ on which images can be decoded; run `imgsweep clean`, and try again")
    for key, arrays in zip(missing, rows, strict=True):
        store.put(key, {}, arrays, (time.perf_counter() - started) / len(missing))
    return {}, None


def _listed(errors: dict[int, str]) -> Params:
    return {"errors": sorted(map(list, errors.items()))}


def measure(workspace: Workspace, *, matrix: str) -> Saved:
    return asdict(Spread.of(workspace.matrix(matrix))), {}
