"""Hands one solver's memory on to the next. For the system to clear fresh pages takes a third of a pair's time."""

import threading
import weakref
from contextlib import suppress

import numpy as np

KEPT_SECONDS = 1

_spare: dict[object, np.ndarray] = {}


def lend(cells: int, borrower: object) -> np.ndarray:
    """So many float32 values, uncleared, for as long as the borrower lives."""
    memory = np.empty(0, np.float32)
    with suppress(KeyError):
        memory = _spare.popitem()[1]
    if len(memory) < cells:
        memory = np.empty(cells + cells // 8, np.float32)  # pages cost nothing until they are used
    weakref.finalize(borrower, _keep_a_while, memory).atexit = False
    return memory[:cells]


def _keep_a_while(memory: np.ndarray) -> None:
    ticket = object()
    _spare[ticket] = memory
    timer = threading.Timer(KEPT_SECONDS, _spare.pop, (ticket, None))
    timer.daemon = True
    timer.start()
