"""One thread a task: parallelism comes from tasks. Libraries read these variables when they load."""

import os

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)


def use_one_thread() -> None:
    os.environ.update(ONE_THREAD)
