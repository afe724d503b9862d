"""One thread a task: parallelism comes from tasks. Libraries read these variables when they load.

Only work that is too closely knit to be cut into tasks spreads over the `CORES` of its machine.
"""

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
CORES = ContextVar("cores", default=1)  # the --jobs of the run or the worker


def use_one_thread() -> None:
    os.environ.update(ONE_THREAD)


def side_by_side(work: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    if threads == 1:
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor  # late, so that `imgsweep --help` is quick

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
