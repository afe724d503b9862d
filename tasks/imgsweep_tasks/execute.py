"""Runs one unit, in whichever process a runner chose. Running it twice is harmless."""

import os
import socket
import time
import traceback
from importlib import import_module

from imgsweep.errors import ImgsweepError
from imgsweep.params import Params
from imgsweep_tasks.reach import OutOfReach
from imgsweep_tasks.shards import ChangedFile
from imgsweep_tasks.store import LostEntry, StoreError
from imgsweep_tasks.unit import Outcome, Status, key_of
from imgsweep_tasks.workspace import Workspace

# A step is the function of that name: (workspace, **args) -> (JSON result, arrays). No other code can be asked for.
_STEPS_BY_MODULE = {
    "images": ("browse", "digest", "survey", "extract", "embed", "measure"),
    "relatives": ("match", "relate", "pair", "shortlist", "verify"),
    "transforms": ("decompose", "project"),
    "models": ("prepare", "trial", "compare", "refit", "test"),
    "decisions": ("calibrate", "acquaint", "glance", "doubt", "remember", "stopwatch"),
    "learning": ("learn",),
    "saved": ("predict",),
    "explore": ("quantize", "segment", "eigen", "weigh"),
}
STEPS = {step: f"imgsweep_tasks.steps.{module}" for module, steps in _STEPS_BY_MODULE.items() for step in steps}


def execute(workspace: Workspace, kind: str, args: Params) -> Outcome:
    key, worker, started = key_of(kind, args), f"{socket.gethostname()}:{os.getpid()}", time.perf_counter()
    status: Status = "failed"
    trace = ""
    try:
        if kind not in STEPS:
            raise ImgsweepError(f"there is no step {kind!r}")
        if header := workspace.store.header(key):
            return Outcome("ok", header["result"], seconds=header["seconds"], worker=worker)
        result, arrays = getattr(import_module(STEPS[kind]), kind)(workspace, **args)
        seconds = time.perf_counter() - started
        if arrays is not None:  # else the step wrote its own entries
            workspace.store.put(key, result, arrays, seconds)
        return Outcome("ok", result, seconds=seconds, worker=worker)
    except LostEntry as lost:
        status, error = "lost", str(lost)
    except (StoreError, ChangedFile, OutOfReach) as fatal:
        status, error = "fatal", str(fatal)
    except ImgsweepError as known:
        error = str(known)
    except MemoryError as exhausted:
        error = f"ran out of memory: {exhausted}".strip(": ")
    except Exception as unexpected:  # it fails only what needs this unit
        error = f"{type(unexpected).__name__}: {unexpected}"
        trace = traceback.format_exc()
    return Outcome(status, error=error, traceback=trace, seconds=time.perf_counter() - started, worker=worker)
