"""Starts the pool's processes. It imports nothing slow, so that a command can start them before its own imports."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imgsweep.threads import ONE_THREAD

# glibc would hand each large buffer back when it is freed, and the kernel clear new pages for the next image.
# On photos of 3 megapixels that adds a quarter to the time.
REUSE_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
MOST_AHEAD = 4  # processes that start before there is work for them

_early: list[Any] = []


def start_early(count: int) -> None:
    """For `spawn` to hand out."""
    atexit.register(_end_unused)
    with suppress(OSError):  # the pool will try again, and say why
        for _ in range(min(count, MOST_AHEAD)):
            _early.append(_start())


def spawn(*, preload: bool) -> Any:
    """With `preload`, the process imports every step before it takes a unit."""
    if preload:
        return _start("preload")
    with suppress(IndexError):
        return _early.pop()
    return _start()


def _end_unused() -> None:
    while _early:
        with _early.pop() as child:
            child.kill()


def _start(*args: str) -> Any:
    """The process finds the modules that this one finds."""
    with _deaf_to_ctrl_c() as flags:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "imgsweep_tasks.process", *args],
            env=REUSE_FREED_MEMORY | os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=flags,
        )


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[int]:
    """It is the parent's to handle. Gives the flags to create a process with."""
    if sys.platform == "win32":
        yield subprocess.CREATE_NEW_PROCESS_GROUP
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # a process inherits its thread's mask
    try:
        yield 0
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
