"""Steps that look at images and turn them into features."""

import time
from collections.abc import Iterator
from dataclasses import asdict

from imgsweep.dataset.survey import Surveyor, survey_shard
from imgsweep.errors import ImgsweepError
from imgsweep.matrix import Arrays, Spread
from imgsweep.params import Params
from imgsweep.pipeline import extraction
from imgsweep_tasks.steps import Saved, unreadable
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import key_of
from imgsweep_tasks.workspace import Workspace


def survey(workspace: Workspace, *, shard: str, version: int) -> Saved:
    arrays, errors = survey_shard(workspace.images(shard))
    return unreadable(errors), arrays


def survey_args(shard: str, version: int) -> Params:
    return {"shard": shard, "version": version}


def read_surveys(store: Store, keys: list[str]) -> Iterator[tuple[Arrays, dict[int, str]]]:
    for key, arrays in zip(keys, store.all_arrays(keys), strict=True):
        yield arrays, dict(store.result(key)["errors"])


def feature_key(shard: str, scale: list[float], feature: Params) -> str:
    """Each feature of a shard is an entry of its own, whichever others were extracted with it."""
    return key_of("feature", shard, scale, feature)


def extract(
    workspace: Workspace, *, shard: str, scale: list[float], features: list[Params], survey_version: int
) -> Saved:
    """The features that the store lacks and, from the same decoding, the survey if it lacks that."""
    started, store, images = time.perf_counter(), workspace.store, workspace.images(shard)
    keyed = {feature_key(shard, scale, feature): extraction.Extractor(**feature) for feature in features}
    missing = {key: workspace.admit(one) for key, one in keyed.items() if store.header(key) is None}
    survey_key = key_of("survey", survey_args(shard, survey_version))
    surveyor = None if store.header(survey_key) else Surveyor(images)
    rows, errors = extraction.extract(images, list(missing.values()), scale, also=surveyor.record if surveyor else None)
    if surveyor:
        store.put(survey_key, unreadable(errors), surveyor.arrays)
    if dict(store.result(survey_key)["errors"]).keys() != errors.keys():  # a missing row would shift the labels
        raise ImgsweepError("two readings differ on which images can be decoded; run `imgsweep clean`, and try again")
    for key, arrays in zip(missing, rows, strict=True):
        store.put(key, {}, arrays, (time.perf_counter() - started) / len(missing))
    return {}, None


def measure(workspace: Workspace, *, matrix: str) -> Saved:
    return asdict(Spread.of(workspace.matrix(matrix))), {}
