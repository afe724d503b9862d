"""Lets workers start on the first images while the orchestrator is still reading the others."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import takewhile
from typing import TypeVar

T = TypeVar("T")

FIRST_SECONDS, MOST_SECONDS = 0.2, 15  # between waves. Workers idle at the end of each, so they grow.


def in_waves(items: Iterable[T]) -> Generator[list[T], None, None]:
    """The items in order, as another thread makes them. Closing the iterator stops that thread."""
    made, stopped, seconds = deque[T](), threading.Event(), FIRST_SECONDS
    with ThreadPoolExecutor(1) as pool:
        making = pool.submit(made.extend, takewhile(lambda _: not stopped.is_set(), items))
        try:
            due = time.monotonic() + seconds
            while not wait([making], max(due - time.monotonic(), 0)).done:
                seconds = min(2 * seconds, MOST_SECONDS)
                due = time.monotonic() + seconds
                yield [made.popleft() for _ in range(len(made))]
            making.result()
            yield list(made)
        finally:
            stopped.set()
