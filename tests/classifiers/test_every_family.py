from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from imgsweep.classifiers import FAMILIES, family, svm
from imgsweep.classifiers.base import Outline
from imgsweep.matrix import Matrix, Spread
from tests.classifiers.cases import CASES, Case, blobs, fast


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


def features(kind, rng, rows):
    return {
        "constant": lambda: np.full((rows, 5), 3, np.float32),
        "zero": lambda: np.zeros((rows, 5), np.float32),
        "one pixel": lambda: rng.integers(0, 3, (rows, 1)).astype(np.uint8),
        "two kinds of row": lambda: rng.random((2, 40), np.float32)[rng.integers(0, 2, rows)],
        "rounding noise": lambda: np.float32(1 + 1e-7 * rng.integers(0, 3, (rows, 6))),
        "wide": lambda: rng.random((rows, 90), np.float32),
        "ordinary": lambda: rng.random((rows, 4), np.float32),
    }[kind]()


KINDS = ["constant", "zero", "one pixel", "two kinds of row", "rounding noise", "wide", "ordinary"]
VARIANTS = [
    *((name, {}) for name in FAMILIES),
    ("svm", {"gamma": 1e-12}),
    ("svm", {"kernel": "linear", "class_weight": "none"}),
    ("svm", {"kernel": "poly", "gamma": "auto"}),
    ("svm", {"gamma": 1e-12, "large": True}),
    ("svm", {"large": True}),
    ("ridge", {"gamma": 1e-12}),
]


@pytest.mark.parametrize(("name", "keys"), VARIANTS, ids=str)
@settings(max_examples=25)
@given(kind=st.sampled_from(KINDS), classes=st.integers(2, 4), seed=st.integers(0, 999))
@example(kind="one pixel", classes=2, seed=640)  # its decision is a draw
def test_a_rows_own_label_never_changes_its_prediction(name, keys, kind, classes, seed):
    rng, rows = np.random.default_rng(seed), np.arange(12 * classes)
    x = features(kind, rng, len(rows))
    case, row = Case(x, rows % classes, rows // classes % 3, x[:1]), rng.integers(len(rows))
    outline = Outline.of(case.y, case.fold, Spread.of(Matrix.of(x)))
    path, keys = family(name).default_path(outline), family(name).default_settings(outline)[0] | keys
    answers = set()
    with patch.object(svm, "GRAM_ROWS", 0 if keys.pop("large", False) else svm.GRAM_ROWS):
        for label in range(classes):
            relabelled = replace(case, y=np.where(rows == row, label, case.y))
            answers.add(tuple(verdict.predicted[row] for verdict, _ in fast(name, relabelled, path, **keys)))
    assert len(answers) == 1


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("kind", ["constant", "one pixel", "two kinds of row", "rounding noise"])
def test_a_large_svm_gains_nothing_from_decisions_at_the_level_of_rounding(kind, kernel, monkeypatch):
    monkeypatch.setattr(svm, "GRAM_ROWS", 0)
    rng, rows = np.random.default_rng(0), np.arange(600)
    x = features(kind, rng, len(rows))
    case = Case(x, rows % 2, rows // 2 % 3, x[:1])
    for verdict, _ in fast("svm", case, [0.3, 3], kernel=kernel, gamma="auto", class_weight="balanced"):
        assert (verdict.predicted == case.y).mean() < 0.57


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
