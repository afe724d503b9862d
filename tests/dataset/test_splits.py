import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from imgsweep.dataset.splits import DuplicateSet, duplicate_sets, make_split
from imgsweep.errors import InputError
from imgsweep.reading.dataset import TEST, TRAIN, VAL
from imgsweep.reading.sources import open_dataset
from tests.making import of_labels


def split(dataset, duplicates=None, **options):
    duplicates = np.arange(len(dataset)) if duplicates is None else np.asarray(duplicates)
    return make_split(dataset, duplicates, **{"test_size": 0.2, "folds": 5, "seed": 0, "stratify": True, **options})


@given(st.lists(st.integers(10, 60), min_size=2, max_size=8), st.floats(0.1, 0.5), st.integers(0, 99), st.booleans())
def test_the_test_set_is_scikit_learns(sizes, test_size, seed, stratify):
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = np.arange(len(labels))
    _, test = train_test_split(rows, test_size=test_size, random_state=seed, stratify=labels if stratify else None)
    ours = split(of_labels(labels), test_size=test_size, seed=seed, stratify=stratify, folds=0)
    assert ours.test.tolist() == sorted(test)


@settings(max_examples=300)
@given(
    rows=st.lists(st.tuples(*[st.integers(0, top) for top in (3, 60, 25, 2)]), min_size=1, max_size=60),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    test_size=st.sampled_from([0, 0.2, 0.9]),
    folds=st.sampled_from([0, 2, 5, 100]),
)
def test_any_split_is_leak_proof_or_refused(rows, flags, test_size, folds):
    (labels, copies, groups, parts), (grouped, brought, stratify) = np.array(rows).T, flags
    dataset = of_labels(labels, groups=groups if grouped else None, parts=parts if brought else None)
    try:
        result = split(dataset, copies, test_size=test_size, folds=folds, stratify=stratify)
    except InputError:
        return
    train, test, fold = result.train, result.test, result.fold
    assert not set(train) & set(test) and set(fold) - {-1} == set(range(result.folds))
    assert result.repeated.tolist() == [copies[row] in copies[train] for row in test]
    for held in range(result.folds):
        assert set(labels[train[fold != held]]) == set(labels[train])
        assert not set(copies[train[fold == held]]) & set(copies[train[fold != held]])
    if not brought:
        side = np.full(len(labels), -2)
        side[train] = fold
        assert len(train) + len(test) == len(labels) and set(labels[train]) == set(labels)
        for keys in [copies, groups] if grouped else [copies]:
            assert all(len(set(side[keys == key])) == 1 for key in keys)


def test_folds_are_even_in_size_and_in_each_class():
    labels = np.repeat(np.arange(40), [3, 7, 11, 52] * 10)
    result = split(of_labels(labels), test_size=0)
    counts = np.array([np.bincount(labels[result.fold == fold], minlength=40) for fold in range(5)])
    assert np.ptp(counts, axis=0).max() == 1 and np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("count", [60, 6000])
def test_groups_are_shared_out_evenly(count):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(count), random.integers(1, 20, count))
    labels = np.where(random.random(len(groups)) < 0.9, groups % 3, 0)
    result, other = (split(of_labels(labels, groups=groups), seed=seed) for seed in (0, 1))
    np.testing.assert_allclose(np.bincount(labels[result.test]) / np.bincount(labels), 0.2, atol=0.03)
    np.testing.assert_allclose(np.bincount(result.fold) / len(result.train), 0.2, atol=0.02)
    assert result.test.tolist() != other.test.tolist()


def test_small_classes_are_named():
    result = split(of_labels([0] * 20 + [1] * 20 + [2] * 3 + [3]), test_size=0)
    assert result.fold[-1] == -1 and len(set(result.fold[40:43])) == 3
    assert "left out of the cross-validated scores (too few separate images): 'c3'" in result.notes[0]
    assert "rough: 'c2'" in result.notes[1]


def test_with_train_and_val_only_val_is_the_test_set():
    result = split(of_labels([0, 1] * 6, parts=[TRAIN] * 10 + [VAL] * 2))
    assert (result.test.tolist(), result.folds) == ([10, 11], 5)


def test_with_all_three_val_is_the_single_fold():
    dataset = of_labels([0, 1] * 4, parts=[TRAIN] * 2 + [VAL] * 4 + [TEST] * 2)
    result = split(dataset, [0, 1, 2, 3, 4, 1, 0, 7])
    assert (result.train.tolist(), result.fold.tolist(), result.folds) == ([*range(6)], [-1, -1, 0, 0, 0, -1], 1)
    assert (result.test.tolist(), result.repeated.tolist()) == ([6, 7], [True, False])
    assert split(dataset, folds=0).folds == 0


def test_test_size_0_leaves_a_given_test_part_unused():
    result = split(of_labels([0, 1] * 6, parts=[TRAIN] * 10 + [TEST] * 2), test_size=0)
    assert (len(result.train), len(result.test)) == (10, 0)


def test_differences_between_given_parts_are_reported():
    dataset = of_labels([0, 1] * 5 + [1, 2], parts=[TRAIN] * 10 + [TEST] * 2, groups=[*range(11), 0])
    notes = " ".join(split(dataset).notes)
    assert "not in the test scores: 'c0'" in notes and "always wrong in the test scores: 'c2'" in notes
    assert "divides 1 group" in notes


@pytest.mark.parametrize(
    ("dataset", "options", "problem"),
    [
        (of_labels([0] * 9), {}, "only one class"),
        (of_labels([-1] * 9), {}, "no labels"),
        (of_labels([0, 1] * 9, groups=[0, 1] * 9), {}, "check --group"),
        (of_labels([0, 1] * 9), {"folds": 1}, "--folds is 1"),
        (of_labels([0, 1] * 9), {"test_size": 1}, "--test-size is 1"),
    ],
)
def test_refusals(dataset, options, problem):
    with pytest.raises(InputError, match=problem):
        split(dataset, **options)


def test_sets_of_duplicates():
    sets = duplicate_sets(of_labels([0, 0, 1, 0, 1, 1]), np.array([9, 4, 4, 9, 7, 4]))
    assert sets == [DuplicateSet([0, 3], conflicting=False), DuplicateSet([1, 2, 5], conflicting=True)]


def test_the_published_corel_split(real_data):
    dataset = open_dataset(real_data / "corel1k")
    result = split(dataset, test_size=0.3, seed=1, stratify=False)
    assert np.bincount(dataset.labels[result.test]).tolist() == [31, 31, 26, 29, 32, 34, 30, 26, 31, 30]
