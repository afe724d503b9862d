"""A sweep on one and two workers, and a simulation of more: `python -m benchmarks.scaling [CASE]`."""

import heapq
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import tomli_w

from benchmarks.__main__ import inputs_from, options
from benchmarks.cases import CASES
from benchmarks.timing import from_nothing, on_celery
from imgsweep_orchestrator.cli.run import Request, run_sweep
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.scheduler import Scheduler
from tests.support import IMGSWEEP

DISPATCH_SECONDS = 0.004  # what Celery adds to a task


class SimulatedRunner:
    """Workers on which each unit takes the time that it was measured to take."""

    def __init__(self, workers, outcomes):
        self.workers, self.outcomes, self.now, self.running = workers, outcomes, 0.0, []

    def room(self):
        return self.workers - len(self.running)

    def send(self, units):
        for unit in units:
            heapq.heappush(self.running, (self.now + self.outcomes[unit.key].seconds + DISPATCH_SECONDS, unit.key))

    def wait(self):
        self.now, key = heapq.heappop(self.running)
        return [(key, self.outcomes[key])]

    def aggregate(self, known):
        return known


def phases_of(config, store):
    """The units of each phase of a finished sweep, and their outcomes with the times that the store kept."""
    request = Request.of({"store": store, "out": store.with_name("again"), "quiet": True}, config)
    with patch.object(Scheduler, "run", autospec=True, side_effect=Scheduler.run) as run:
        run_sweep(request)
    return [call.args[1] for call in run.call_args_list], run.call_args.args[0].outcomes


def simulate(workers, phases, outcomes):
    runner, empty_store = SimulatedRunner(workers, outcomes), SimpleNamespace(headers=lambda keys: [None] * len(keys))
    scheduler = Scheduler(empty_store, runner, Progress("", quiet=True))
    for units in phases:
        scheduler.run(units)
    return runner.now


def print_gain(name, times):
    print(f"{name}: one {times[1]:.1f} s, two {times[2]:.1f} s = {times[1] / times[2]:.2f}x", flush=True)


def main(inputs, home, name, *, cluster):
    if name in CASES:
        config = CASES[name].write_config(inputs, home)
    else:
        (config := home / "default.toml").write_text(tomli_w.dumps({"data": str(inputs.path(name))}))
    command, local = [IMGSWEEP, "run", "--config", config, "--out", "out"], {}
    for jobs in (2, 1):
        local[jobs] = from_nothing([*command, "--jobs", jobs], home).seconds
    print_gain("local jobs", local)
    if not cluster:
        return
    celery = {workers: on_celery(command, home / f"cluster-{workers}", workers).seconds for workers in (1, 2)}
    print_gain("Celery workers", celery)
    print(f"Celery against local, with two: {celery[2] / local[2] - 1:+.0%}")

    # The simulation starts from the run on one Celery worker.
    timeline = json.loads((home / "cluster-1" / "out" / "results.json").read_text())["timeline"]
    serial = celery[1] - sum(span["seconds"] for span in timeline)
    phases, outcomes = phases_of(config, home / "cluster-1" / ".imgsweep")
    spans = {workers: simulate(workers, phases, outcomes) for workers in (1, 2, 16, 64, 10_000)}
    print(f"simulation: critical path {spans.pop(10_000):.2f} s of tasks, and {serial:.2f} s of the orchestrator's own")
    for workers, span in spans.items():
        whole = (spans[1] + serial) / (span + serial)
        print(f"  {workers} workers: tasks {span:.2f} s = {spans[1] / span:.1f}x; whole command {whole:.1f}x")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("case", nargs="?", default="mnist", help="one of benchmarks/cases.py, or a set to search")
    parser.add_argument("--local", action="store_true", help="leave out Celery and the simulation")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(inputs_from(args), Path(scratch), args.case, cluster=not args.local)
