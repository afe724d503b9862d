"""Steps that fit and score models. `model` holds a family's name and revision."""

import time

import numpy as np

from imgsweep.classifiers import family
from imgsweep.classifiers.base import UNSAVED, Verdict
from imgsweep.decisions.threshold import Support, decided_at, lean_of
from imgsweep.params import Params
from imgsweep.pipeline.rows import Classifier, Project
from imgsweep.stats.metrics import scores
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.workspace import Workspace


def prepare(workspace: Workspace, *, model: Params, problem: str, step: str, args: Params, needs: list[str]) -> Saved:
    return {}, family(model["name"]).prepare(workspace.problem(problem), step, args, workspace.store.all_arrays(needs))


def trial(
    workspace: Workspace,
    *,
    model: Params,
    params: Params,
    problem: str,
    views: list[Params],
    metric: str,
    support: Params | None = None,
) -> Saved:
    """Cross-validate one combination. It has one view of the problem, or one a fold if each fold has its own matrix.

    With the `support` of a miss rate, its answers are those at a threshold.
    """
    module, labels = family(model["name"]), workspace.store.arrays(problem)
    y, fold, pieces = labels["y"], labels["fold"], []
    for view in views:
        data, blocks = workspace.problem(view["problem"]), workspace.store.all_arrays(view["blocks"])
        queried = data.fold >= 0
        pieces.append((queried, module.validate(data, params, blocks)[queried]))
    verdict = Verdict.assemble(len(y), pieces)
    if support:
        held_out = verdict[fold >= 0]
        cut = Support(**support).ranking_cut(lean_of(held_out), y[fold >= 0])
        verdict = Verdict.assemble(len(y), [(fold >= 0, decided_at(cut, held_out))])
    pooled = scores(y[fold >= 0], verdict.predicted[fold >= 0], data.classes)
    by_fold = [scores(y[fold == f], verdict.predicted[fold == f], data.classes) for f in range(fold.max() + 1)]
    result = {
        "score": pooled[metric],
        "cv": pooled,
        "folds": [own[metric] for own in by_fold],
        "size": module.size(data, params, blocks),
    }
    return result, vars(verdict)


def compare(workspace: Workspace, *, trials: str, metric: str, seed: int) -> Saved:
    """`trials` is an entry that lists their keys, best first, beside each training row's label, fold and group."""
    from imgsweep.stats.comparison import compare_with_best
    from imgsweep.stats.selection import corrected_score

    rows = workspace.store.arrays(trials)
    queried, classes = rows["fold"] >= 0, int(rows["y"].max()) + 1
    truth, fold, groups = (rows[name][queried] for name in ("y", "fold", "groups"))
    keys, compact = workspace.store.result(trials)["keys"], np.min_scalar_type(classes)
    store = workspace.store
    predictions = np.stack(store.each(lambda key: store.arrays(key)["predicted"][queried].astype(compact), keys))
    tied = compare_with_best(truth, predictions, fold, groups, classes, metric, 0)
    return {"corrected": corrected_score(truth, predictions, groups, classes, metric, seed)}, {"tied": tied}


def refit(workspace: Workspace, *, model: Params, params: Params, problem: str, blocks: list[str]) -> Saved:
    state = family(model["name"]).fit(workspace.problem(problem), params, workspace.store.all_arrays(blocks))
    unsaved = {"unsaved": state[UNSAVED].tobytes().decode()} if UNSAVED in state else {}
    return {"bytes": sum(array.nbytes for array in state.values()), **unsaved}, state


def test(
    workspace: Workspace,
    *,
    model: Params,
    params: Params,
    state: str,
    matrix: str,
    projection: str | None,
    components: int | None,
) -> Saved:
    """Predict test rows as a saved model would. Their labels are not here to be seen."""
    classifier = Classifier.of(model["name"], params, workspace.store.arrays(state))
    x = workspace.matrix(matrix)
    x[:1].dense()  # fetching the features is no part of the time to predict
    started = time.perf_counter()
    if projection:
        x = Project.of(workspace.store.arrays(projection), components).apply(x)
    verdict = classifier.apply(x)
    return {"seconds": time.perf_counter() - started}, vars(verdict)
