from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from imgsweep.dataset.components import first_alike
from imgsweep.dataset.relatives import Kinship
from imgsweep.dataset.specimens import Specimens, sets_of
from imgsweep.dataset.split_notes import split_notes
from imgsweep.dataset.splits import Recipe, check_splittable, draw_parts, make_split
from imgsweep.errors import InputError
from imgsweep.reading.dataset import TEST, TRAIN, VAL
from imgsweep.reading.sources import open_dataset
from tests.making import of_labels


def split(dataset, copies=None, *, relatives=None, fingerprints=None, **options):
    rows, recipe = np.arange(len(dataset)), Recipe(**options)
    copies = rows if copies is None else first_alike(np.asarray(copies))
    check_splittable(dataset)
    specimens = Specimens.find(dataset, Kinship(copies, copies if relatives is None else first_alike(relatives))).of
    fingerprints = rows.astype(np.uint64) if fingerprints is None else fingerprints
    return make_split(dataset, specimens, draw_parts(dataset, specimens, fingerprints, recipe), recipe)


def notes(dataset, *args, **options):
    return " ".join(split_notes(dataset, split(dataset, *args, **options), Recipe(**options)))


@given(st.lists(st.integers(10, 30), min_size=2, max_size=14), st.floats(0.1, 0.5), st.integers(0, 99), st.booleans())
def test_the_sklearn_split_is_scikit_learns_on_the_class_names(sizes, test_size, seed, stratify):
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows, names = np.arange(len(labels)), [f"c{label}" for label in labels]  # c10 sorts before c2
    _, test = train_test_split(rows, test_size=test_size, random_state=seed, stratify=names if stratify else None)
    ours = split(of_labels(labels), method="sklearn", test_size=test_size, seed=seed, stratify=stratify, folds=0)
    assert ours.test.tolist() == sorted(test)


@pytest.mark.parametrize(("classes", "specimens", "shots"), [(10, 1000, 1), (99, 990, 1), (6, 230, 6)])
@pytest.mark.parametrize("change", ["relabel", "add"])
def test_the_test_set_outlives_a_change_to_one_image_in_a_hundred(classes, specimens, shots, change):
    kept = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        relatives = np.arange(specimens).repeat(shots)
        labels, fingerprints = relatives % classes, random.integers(0, 2**63, len(relatives), np.uint64)
        changed = random.choice(len(labels), len(labels) // 100, replace=False)
        rows = np.delete(np.arange(len(labels)), changed if change == "add" else [])
        before = rows[split(of_labels(labels[rows]), relatives=relatives[rows], fingerprints=fingerprints[rows]).test]
        if change == "relabel":
            labels[changed] = (labels[changed] + 1) % classes
        kept.append(
            np.isin(before, split(of_labels(labels), relatives=relatives, fingerprints=fingerprints).test).mean()
        )
    assert np.mean(kept) >= 0.97 and np.quantile(kept, 0.1) >= 0.95


def test_relatives_stay_together_unless_the_specimen_is_the_class():
    specimens = np.arange(40).repeat(5)
    apart = split(of_labels(specimens % 4), relatives=specimens)
    assert not set(specimens[apart.train]) & set(specimens[apart.test]) and len(apart.test) == 40
    copies = np.where(np.arange(200) % 5 == 1, np.arange(200) - 1, np.arange(200))
    for labels in (specimens, specimens // 20):  # forty people, or two parts shot a hundred times
        individuals = split(of_labels(labels), copies, relatives=labels)
        assert set(labels[individuals.test]) == set(labels)
        assert not set(copies[individuals.train]) & set(copies[individuals.test])


def test_one_rare_class_of_one_specimen_frees_no_other():
    specimens = np.arange(41).repeat(5)
    labels = np.where(specimens == 40, 2, specimens % 2)
    result = split(of_labels(labels), relatives=specimens)
    assert not set(specimens[result.train]) & set(specimens[result.test])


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
    for keys in [copies, groups] if grouped else [copies]:
        assert not set(keys[test[~result.repeated]]) & set(keys[train])
        for held in range(result.folds):
            assert not set(keys[train[fold == held]]) & set(keys[train[(fold != held)]])
    for held in range(result.folds):
        assert set(labels[train[fold != held]]) == set(labels[train])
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
    tested, sizes = np.bincount(labels[result.test]), np.bincount(labels)
    assert (np.abs(tested - 0.2 * sizes) <= np.maximum(19 / 2, 0.01 * sizes)).all()  # half of the largest group
    np.testing.assert_allclose(np.bincount(result.fold) / len(result.train), 0.2, atol=0.02)
    assert result.test.tolist() != other.test.tolist()


def test_small_classes_are_named():
    dataset = of_labels([0] * 20 + [1] * 20 + [2] * 3 + [3])
    result = split(dataset, test_size=0)
    assert result.fold[-1] == -1 and len(set(result.fold[40:43])) == 3
    assert "left out of the cross-validated scores (too few separate images): 'c3'" in notes(dataset, test_size=0)
    assert "rough: 'c2'" in notes(dataset, test_size=0)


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
    assert "not in the test scores: 'c0'" in notes(dataset) and "--resplit" not in notes(dataset)
    assert split(dataset).repeated.tolist() == [False, True] and "1 of 2 test images" in notes(dataset)
    assert "always wrong in the test scores: 'c2'" in notes(replace(dataset, groups=None))
    assert "--resplit" in notes(replace(dataset, groups=np.array([*range(10), 1, 0])))


def test_groups_that_keep_nothing_together_are_pointed_out():
    assert "No two images share a group" in notes(of_labels([0, 1] * 9, groups=range(18)))


@pytest.mark.parametrize(
    ("dataset", "options", "problem"),
    [
        (of_labels([0] * 9), {}, "only one class"),
        (of_labels([-1] * 9), {}, "no labels"),
        (of_labels([0, 1] * 9, groups=[0, 1] * 9), {}, "check --group"),
        (of_labels([0] * 9 + [1]), {"method": "sklearn"}, "scikit-learn cannot make this split"),
    ],
)
def test_refusals(dataset, options, problem):
    with pytest.raises(InputError, match=problem):
        split(dataset, **options)


def test_sets_are_listed_by_their_first_rows():
    assert [rows.tolist() for rows in sets_of(np.array([9, 4, 4, 9, 7, 4]))] == [[0, 3], [1, 2, 5]]


def test_the_published_corel_split(real_data):
    dataset = open_dataset(real_data / "corel1k")
    result = split(dataset, method="sklearn", test_size=0.3, seed=1, stratify=False)
    assert np.bincount(dataset.labels[result.test]).tolist() == [31, 31, 26, 29, 32, 34, 30, 26, 31, 30]
