import numpy as np

from imgsweep.classifiers.svm import scratch
from tests.waiting import until


class Borrower:
    pass


def test_memory_is_handed_on_only_once_its_borrower_is_gone():
    first, second = Borrower(), Borrower()
    lent = scratch.lend(1000, first)
    assert not np.shares_memory(lent, scratch.lend(1000, second))
    del first
    assert np.shares_memory(lent, scratch.lend(900, Borrower()))
    assert len(scratch.lend(len(lent.base) + 1, second)) == len(lent.base) + 1


def test_memory_that_nobody_asks_for_is_freed(monkeypatch):
    monkeypatch.setattr(scratch, "KEPT_SECONDS", 0.05)
    scratch.lend(1000, Borrower())
    until(lambda: not scratch._spare)
