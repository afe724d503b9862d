"""The pool's processes, on any system."""

import sys

import numpy as np
import psutil
import pytest

from imgsweep_tasks.pool import Pool
from tests.waiting import until

STEPS = """
import os
from imgsweep_tasks import execute

print("a library's greeting", end="")


def fake(workspace, kind, args):
    print("a library's chatter", flush=True)
    if kind == "exit":
        os._exit(3)
    if kind == "hang":
        sum(range(1 << 60))
    return execute.Outcome("ok", {"pid": os.getpid(), "sum": int(sum(workspace.at_hand.get("images", [])))})


execute.execute = fake
"""


@pytest.fixture
def pool(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(STEPS)
    monkeypatch.syspath_prepend(tmp_path)
    pool = Pool(str(tmp_path / "store"), ahead=0)
    yield pool
    pool.close()


def run(pool, kind, time_limit=60, **at_hand):
    return until(pool.start(kind, {}, time_limit=time_limit, at_hand=at_hand).outcome)


def is_gone(pid):
    return not psutil.pid_exists(pid)


def test_a_process_is_kept_until_it_dies_or_passes_its_time_limit(pool):
    first = run(pool, "work", time_limit=0.4, images=np.ones(100_000, int))  # its imports take longer
    assert first.result["sum"] == 100_000
    assert run(pool, "work").result["pid"] == first.result["pid"]

    stopped = run(pool, "hang", time_limit=0.4)
    assert stopped.status == "timeout" and 0.4 < stopped.seconds < 5
    until(lambda: is_gone(first.result["pid"]), seconds=5)

    crashed = run(pool, "exit")
    assert (crashed.status, crashed.error) == ("crashed", "exit status 3")


def test_a_process_that_died_while_idle_is_no_units_fault(pool):
    psutil.Process(run(pool, "work").result["pid"]).kill()
    until(pool.idle[0].is_dead)
    last = run(pool, "work").result["pid"]
    pool.close()
    until(lambda: is_gone(last), seconds=5)


def test_a_process_that_cannot_start_says_so(pool, monkeypatch):
    monkeypatch.setattr(sys, "executable", "no-such-python")
    for _ in range(2):
        assert "could not be started" in run(pool, "work").error
