"""Lets the orchestrator get on with its own work, in another thread, while the workers are busy."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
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


@contextmanager
def importing(modules: Iterable[str]) -> Iterator[None]:
    """Loads slow libraries that will soon be needed."""
    with ThreadPoolExecutor(1) as pool:
        pool.map(import_module, modules)
        yield
