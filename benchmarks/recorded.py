"""The `imgsweep` command, which also leaves a record of its phases in phases.json, for `benchmarks.simulation`."""

import json
import time
from pathlib import Path

from imgsweep.threads import use_one_thread

if __name__ == "__main__":
    use_one_thread()
    from imgsweep_orchestrator.cli.app import main
    from imgsweep_orchestrator.engine.scheduler import Scheduler

    compute, phases = Scheduler._compute, []

    def recording(scheduler, units):
        began, cpu_before = time.perf_counter(), time.thread_time()
        compute(scheduler, units)
        seconds, cpu_seconds = time.perf_counter() - began, time.thread_time() - cpu_before
        tasks = [
            [unit.key, unit.kind, [need.key for need in unit.needs], unit.memory, scheduler.outcomes[unit.key].seconds]
            for unit in units
        ]
        if tasks:
            phases.append({"seconds": seconds, "cpu_seconds": cpu_seconds, "tasks": tasks})

    Scheduler._compute = recording
    try:
        main()
    finally:
        Path("phases.json").write_text(json.dumps(phases))
