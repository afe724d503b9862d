"""On a process's PYTHONPATH, this makes trials misbehave as the files in the folder $FAULTS say.

A file is named for a fault and a threshold, as in `hold-3`. Every start of a trial is noted in the file `starts`.
"""

import os
import signal
import time
from pathlib import Path

from imgsweep.threads import use_one_thread

use_one_thread()

from imgsweep_tasks.steps import models  # noqa: E402

FOLDER, real_trial = Path(os.environ["FAULTS"]), models.trial


def trial(workspace, **args):
    threshold = f"{args['params'].get('threshold', -1):g}"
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
    return real_trial(workspace, **args)


models.trial = trial
