from dataclasses import replace

import numpy as np
import pytest

from imgsweep.classifiers import family, svm
from imgsweep.classifiers.base import Outline, Verdict
from imgsweep.classifiers.direct import prepared, problem_of
from imgsweep.matrix import Matrix
from imgsweep.params import checked
from tests.classifiers.cases import CASES, blobs

NAMES = ["bernoulli", "knn", "gaussian", "logistic", "svm", "ridge"]


def set_up(name, case):
    module, problem = family(name), problem_of(Matrix.of(case.x), case.y, case.fold)
    outline = Outline.of(case.y, case.fold, problem.spread)
    path = module.default_path(outline)
    params = checked(module.PARAMS, {**module.default_settings(outline)[0], module.SWEPT: path[len(path) // 2]})
    return module, problem, params, *(prepared(module, problem, params, path, fit=fit) for fit in (False, True))


def assert_agree(scores, verdict):
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(scores.argmax(axis=1), verdict.predicted)
    np.testing.assert_allclose(Verdict.of_scores(scores).margin, verdict.margin.clip(0), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("case", [CASES["two classes"], CASES["uneven classes"], blobs([6] * 50, 12, apart=5)])
def test_scores_give_the_verdicts(name, case):
    case = replace(case, fold=case.fold - 1)  # a third of the rows is never queried
    module, problem, params, blocks, for_fit = set_up(name, case)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(case.fold >= 0))[:100]
    assert_agree(module.held_out_scores(problem, params, blocks, rows), module.validate(problem, params, blocks)[rows])
    state, unseen = module.fit(problem, params, for_fit), Matrix.of(case.unseen)
    assert_agree(module.class_scores(state, params, unseen), module.predict(state, params, unseen))


@pytest.mark.parametrize("name", [*NAMES, "large svm"])
def test_no_label_reaches_its_own_rows_scores(name, monkeypatch):
    if name == "large svm":
        monkeypatch.setattr(svm, "GRAM_ROWS", 0)
    case = CASES["bytes"]
    rows = np.flatnonzero(case.fold == 0)
    relabelled = replace(case, y=np.where(case.fold == 0, (case.y + 1) % 4, case.y))
    scores = []
    for one in (case, relabelled):
        module, problem, params, blocks, _ = set_up(name.split()[-1], one)
        scores.append(module.held_out_scores(problem, params, blocks, rows))
    np.testing.assert_allclose(*scores, rtol=1e-4, atol=0.01)
