"""On a process's PYTHONPATH, this makes trials misbehave as the files in the folder $FAULTS say.

A file is named for a fault and a threshold, as in `hold-3`. Every start of a trial is noted in the file `starts`.
With the file `refuse`, a worker fails on every message before it has claimed the unit.
"""

import os
import signal
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["FAULTS"])


def misbehave(threshold):
    with (FOLDER / "starts").open("a") as starts:
        starts.write(f"{threshold} {os.getpid()}\n")
    while (FOLDER / f"hold-{threshold}").exists():
        time.sleep(0.05)
    if (FOLDER / f"die-{threshold}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if (FOLDER / f"hog-{threshold}").exists():
        bytearray(1 << 60)
    if (FOLDER / f"hang-{threshold}").exists():
        sum(range(1 << 60))  # native code, which neither lets go of the interpreter nor heeds a signal
    if (FOLDER / "slow").exists():
        time.sleep(0.1)


if "imgsweep_tasks.process" in sys.orig_argv:
    from imgsweep_tasks.steps import models

    real_trial = models.trial

    def trial(workspace, **args):
        misbehave(f"{args['params'].get('threshold', -1):g}")
        return real_trial(workspace, **args)

    models.trial = trial

if (FOLDER / "refuse").exists():
    from imgsweep_orchestrator.engine.runners import cluster

    del cluster.Ledger.claim
    cluster.CLAIM_SECONDS = 0.1  # so that the test is short
