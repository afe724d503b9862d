"""Steps that fit the stages after the classifier, for one combination."""

import time
from collections.abc import Iterator

import numpy as np

from imgsweep.classifiers import family
from imgsweep.classifiers.base import Verdict
from imgsweep.dataset.relatives.sketch import PATTERN_FIELDS
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.glance import Glance
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Support, Threshold, lean_of
from imgsweep.params import Params
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.store import Store
from imgsweep_tasks.workspace import Workspace

MOST_ANSWERS = 20_000
MOST_MISTAKES, MOST_SCORES = 500, 500_000  # for which every class is scored
TIMED_SECONDS = 0.01  # at least


def calibrate(workspace: Workspace, *, trial: str, args: Params, comparison: str) -> Saved:
    """From the out-of-fold answers of a trial, which had these `args`."""
    rows, verdict = workspace.store.arrays(args["problem"]), Verdict(**workspace.store.arrays(trial))
    y, queried = rows["y"], rows["fold"] >= 0
    stage: Threshold | Calibration
    if "support" in args:
        stage = Threshold.fit(lean_of(verdict[queried]), y[queried], Support(**args["support"]))
    else:
        sample = np.random.default_rng(0).permutation(np.flatnonzero(queried))[:MOST_ANSWERS]
        scores, missed = map(np.concatenate, zip(*_mistakes(workspace, args, verdict, y, sample), strict=True))
        optimism = max(workspace.store.result(trial)["score"] - workspace.store.result(comparison)["corrected"], 0)
        stage = Calibration.fit(verdict[sample], y[sample], scores, missed, optimism=optimism)
    return stage.to_json(), stage.arrays


def _mistakes(
    workspace: Workspace, args: Params, verdict: Verdict, y: np.ndarray, sample: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The class scores and the labels of the sample's first wrong answers, view by view."""
    classes = int(y.max()) + 1
    wrong = sample[verdict.predicted[sample] != y[sample]]
    wrong = np.sort(wrong[: min(MOST_MISTAKES, MOST_SCORES // classes)])
    yield np.empty((0, classes)), y[:0]
    for view in args["views"]:
        problem = workspace.problem(view["problem"])
        if len(own := wrong[problem.fold[wrong] >= 0]):
            blocks = workspace.store.all_arrays(view["blocks"])
            scores = family(args["model"]["name"]).held_out_scores(problem, args["params"], blocks, own)
            still_wrong = scores.argmax(axis=1) != y[own]  # rounding can turn a tie
            yield scores[still_wrong], y[own][still_wrong]


def acquaint(
    workspace: Workspace, *, problem: str, specimens: str, watched: list[list[int]], checks: int, version: int
) -> Saved:
    """The novelty stage, on the columns in the `watched` ranges."""
    data, among = workspace.problem(problem), np.concatenate([np.arange(*columns) for columns in watched])
    stage = Novelty.fit(data.x, data.y, workspace.store.arrays(specimens)["specimens"], among, checks=checks)
    return stage.to_json(), stage.arrays


def glance(workspace: Workspace, *, problem: str, specimens: str, feature: Params, checks: int, version: int) -> Saved:
    data, extractor = workspace.problem(problem), Extractor.from_json(feature)
    stage = Glance.fit(data.x, data.y, workspace.store.arrays(specimens)["specimens"], extractor, checks=checks)
    return stage.to_json(), stage.arrays


def doubt(workspace: Workspace, *, check: str, matrix: str) -> Saved:
    return {}, {"novelty": fitted_check(workspace.store, check).apply(workspace.matrix(matrix))}


def fitted_check(store: Store, key: str) -> Novelty | Glance:
    """What `acquaint` or `glance` left under this key."""
    fields = store.result(key)
    return (Glance if fields["name"] == "glance" else Novelty).from_json(fields, store.arrays(key))


def remember(workspace: Workspace, *, sketches: list[str], rows: str) -> Saved:
    """The patterns of these rows."""
    pieces = workspace.store.copies(sketches, PATTERN_FIELDS)
    chosen = workspace.store.arrays(rows)["rows"]
    return {}, {name: np.concatenate([piece[name] for piece in pieces if piece])[chosen] for name in PATTERN_FIELDS}


def stopwatch(workspace: Workspace, *, shard: str, decoder: Params, levels: Params, features: list[Params]) -> Saved:
    """The seconds that an image takes from its file to these features, once all is loaded."""
    stages = Decoder.from_json(decoder), Levels.from_json(levels), [workspace.extractor(one) for one in features]
    images = workspace.images(shard)

    def seconds_for(count: int) -> float:
        started = time.perf_counter()
        extract(images[:count] if isinstance(images, np.ndarray) else [images[n] for n in range(count)], *stages)
        return time.perf_counter() - started

    count = 1
    seconds_for(count)
    while (seconds := seconds_for(count)) < TIMED_SECONDS and count < len(images):
        count = min(4 * count, len(images))
    return {"seconds": seconds / count}, {}
