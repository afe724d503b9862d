import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.dataset.components import connect, first_alike, merge


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_each_item_gets_the_lowest_that_it_reaches(links):
    lowest = list(range(30))
    for _ in links:
        for first, second in links:
            lowest[first] = lowest[second] = min(lowest[first], lowest[second])
    assert connect(30, *np.array(links, int).reshape(-1, 2).T).tolist() == lowest


def test_merged_sets_hold_every_set_whole():
    assert merge(np.array([0, 0, 2, 3, 3]), np.array([0, 1, 2, 1, 4])).tolist() == [0, 0, 2, 0, 0]


@given(st.lists(st.lists(st.integers(0, 19), min_size=20, max_size=20), min_size=1, max_size=3))
def test_merging_is_linking_each_item_to_its_member_of_every_partition(keys):
    partitions = [first_alike(np.array(own)) for own in keys]
    linked = connect(20, np.tile(np.arange(20), len(keys)), np.concatenate(partitions))
    assert merge(*partitions).tolist() == linked.tolist()
