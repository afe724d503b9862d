"""A process of the pool: it reads units from its parent, and answers each with its outcome."""

import gc
import os
import pickle
import sys
import threading
import traceback
from importlib import import_module
from queue import SimpleQueue
from typing import Any, BinaryIO

READY = b"ready for units\n"


def allow_many_open_files() -> None:
    """Every shard of a memory-mapped matrix holds a file descriptor."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def serve(*, preload: bool) -> None:
    from_parent, to_parent = _take_pipes()
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(from_parent, requests), daemon=True).start()
    allow_many_open_files()
    gc.set_threshold(100_000)  # searching for cycles would take a quarter of the time of imports

    import_module("imgsweep_tasks.request")
    if preload:
        from imgsweep_tasks.execute import STEPS

        for module in set(STEPS.values()):
            import_module(module)
        import_module("imgsweep.compiled").start_numba()
    _send(to_parent, READY)
    while True:
        _send(to_parent, pickle.dumps(requests.get().answer()))
        gc.collect(0)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Standard input and output, put out of reach of libraries that print. On Windows some would hang on the input."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(from_parent: BinaryIO, requests: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent dies, and then this process ends at once, even in the middle of a unit."""
    try:
        while True:
            requests.put(pickle.load(from_parent))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    os._exit(1)


def _send(to_parent: BinaryIO, message: bytes) -> None:
    try:
        to_parent.write(message)
        to_parent.flush()
    except OSError:  # the parent has just died
        os._exit(1)


if __name__ == "__main__":
    serve(preload=sys.argv[1:] == ["preload"])
