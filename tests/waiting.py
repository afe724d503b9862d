"""Waiting for other processes."""

import time

PATIENCE = 120  # seconds; only a broken test waits this long


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.05)
    return found
