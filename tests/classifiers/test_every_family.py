from dataclasses import replace

import numpy as np
import pytest

from imgsweep.classifiers import FAMILIES, family
from imgsweep.classifiers.base import Outline
from imgsweep.matrix import Matrix, Spread
from tests.classifiers.cases import CASES, blobs, fast


def with_defaults(name, case):
    outline = Outline.of(case.y, case.fold, Spread.of(Matrix.of(case.x)))
    return list(fast(name, case, family(name).default_path(outline), **family(name).default_settings(outline)[-1]))


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("width", [20, 700])
def test_shuffled_labels_score_at_chance(name, width):
    case = blobs([150] * 4, width, apart=8)
    order = np.random.default_rng(1).permutation(600)
    shuffled = replace(case, y=case.y[order], fold=case.fold[order])
    assert max((verdict.predicted == case.y).mean() for verdict, _ in with_defaults(name, case)) > 0.6
    for verdict, _ in with_defaults(name, shuffled):
        assert abs((verdict.predicted == shuffled.y).mean() - 0.25) < 0.07  # four standard errors


@pytest.mark.parametrize("name", FAMILIES)
def test_a_folds_own_labels_do_not_move_its_answers(name):
    case = CASES["bytes"]
    own = case.fold == 0
    relabelled = replace(case, y=np.where(own, np.random.default_rng(0).integers(0, 4, len(own)), case.y))
    for (before, _), (after, _) in zip(with_defaults(name, case), with_defaults(name, relabelled), strict=True):
        np.testing.assert_array_equal(before.predicted[own], after.predicted[own])


@pytest.mark.parametrize("name", FAMILIES)
def test_rows_outside_every_fold_are_fitted_on_and_never_queried(name):
    case = CASES["uneven classes"]
    single = replace(case, fold=np.where(case.fold == 1, 0, -1))
    for (folds, _), (one, _) in zip(with_defaults(name, case), with_defaults(name, single), strict=True):
        np.testing.assert_array_equal(one.predicted, np.where(case.fold == 1, folds.predicted, -1))


@pytest.mark.parametrize("name", FAMILIES)
def test_constant_features_give_a_class_and_finite_margins(name):
    case = CASES["uneven classes"]
    flat = replace(case, x=np.full_like(case.x, 3), unseen=np.full_like(case.unseen, 3))
    for verdict, unseen in with_defaults(name, flat):
        assert verdict.predicted.min() >= 0 and unseen.min() >= 0
        assert np.isfinite([verdict.margin, verdict.label_margin]).all()
