"""A sweep on more workers than this machine has cores: `python -m benchmarks.simulation [CASE]`.

The sweep runs once, on two Celery workers that read the images in place. The real scheduler is then given each phase
again, with the time that each task took and that the orchestrator spent on it. The time between phases stays as it was.
"""

import heapq
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from benchmarks.__main__ import inputs_from, options
from benchmarks.cases import CASES
from benchmarks.timing import on_celery
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_tasks.unit import Outcome, Unit

DISPATCH_SECONDS = 0.004  # what Celery and the store add to a task


class SimulatedRunner:
    """Workers on which each unit takes the `seconds` in its arguments, and an orchestrator that sends one at a time."""

    def __init__(self, workers, sending_seconds):
        self.workers, self.sending_seconds, self.now, self.running = workers, sending_seconds, 0.0, []

    def room(self):
        return self.workers - len(self.running)

    def send(self, units):
        for unit in units:
            self.now += self.sending_seconds
            heapq.heappush(self.running, (self.now + unit.args["seconds"] + DISPATCH_SECONDS, unit.key))

    def wait(self):
        end, key = heapq.heappop(self.running)
        self.now = max(self.now, end)
        return [(key, Outcome("ok"))]

    def aggregate(self, known):
        return known


def simulate(phase, workers):
    units = {}
    for key, kind, needs, memory, seconds in phase["tasks"]:
        unmet = [units[need] for need in needs if need in units]
        units[key] = Unit(kind, {"key": key, "seconds": seconds}, needs=unmet, memory=memory)
    runner = SimulatedRunner(workers, phase["cpu_seconds"] / len(units))
    empty_store = SimpleNamespace(headers=lambda keys: [None] * len(keys))
    Scheduler(empty_store, runner, Progress("", quiet=True)).run(list(units.values()))
    return runner.now


def report(phases, measured):
    serial = measured - sum(phase["seconds"] for phase in phases)
    print(f"measured on two workers: {measured:.1f} s, of which {serial:.2f} s with no task running")
    spans = {workers: [simulate(phase, workers) for phase in phases] for workers in (1, 2, 16, 64)}
    for workers, own in spans.items():
        whole, gain = sum(own) + serial, (sum(spans[1]) + serial) / (sum(own) + serial)
        print(f"  {workers} workers: {whole:.1f} s = {gain:.1f}x; the tasks alone {sum(spans[1]) / sum(own):.1f}x")
    for phase, on_one, on_most in zip(phases, spans[1], spans[64], strict=True):
        kinds = ", ".join(dict.fromkeys(task[1] for task in phase["tasks"]))
        print(f"    {len(phase['tasks']):,} of {kinds}: {on_one:.2f} s on one worker, {on_most:.2f} s on 64")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("case", nargs="?", default="mnist", help="one of benchmarks/cases.py")
    args = parser.parse_args()
    inputs, case = inputs_from(args), CASES[args.case]
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        command = [sys.executable, Path(__file__).with_name("recorded.py"), "run", "--config"]
        inputs.warm(case.data)
        timing = on_celery([*command, case.write_config(inputs, home)], home / "cluster", 2, inputs.path(case.data))
        report(json.loads((home / "cluster" / "phases.json").read_text()), timing.seconds)
