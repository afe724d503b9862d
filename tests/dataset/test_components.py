import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.dataset.components import connect, merge


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_each_item_gets_the_lowest_that_it_reaches(links):
    lowest = list(range(30))
    for _ in links:
        for first, second in links:
            lowest[first] = lowest[second] = min(lowest[first], lowest[second])
    assert connect(30, *np.array(links, int).reshape(-1, 2).T).tolist() == lowest


def test_merged_sets_hold_every_set_whole():
    assert merge(np.array([0, 0, 2, 3, 3]), np.array([0, 1, 2, 1, 4])).tolist() == [0, 0, 2, 0, 0]
