"""`imgsweep status`, `cancel` and `clean`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep_orchestrator.settings import LOCAL_BROKER, resources_from
from imgsweep_orchestrator.text import size_in_words
from imgsweep_tasks.store import open_store

if TYPE_CHECKING:
    from imgsweep_tasks.ledger import Roster

SILENT_SECONDS = 10


@contextmanager
def _roster(broker: str | None) -> Iterator["Roster"]:
    from redis import RedisError

    from imgsweep_tasks.ledger import Roster, connect, unreachable

    broker = resources_from({"broker": broker}).broker or LOCAL_BROKER
    try:
        yield Roster(connect(broker))
    except RedisError as error:
        raise InputError(unreachable(broker, error)) from None


def _find(roster: "Roster", name: str) -> dict[str, Params]:
    runs = roster.runs()
    found = {run: facts for run, facts in runs.items() if run.startswith(name)}
    if len(found) != 1:
        raise InputError(f"{name!r} does not name one run; under way: {', '.join(runs) or 'none'}")
    return found


def status(run: str | None, broker: str | None) -> list[str]:
    with _roster(broker) as roster:
        workers, runs = roster.workers(), _find(roster, run) if run else roster.runs()
    lines = [f"Workers: {len(workers)}"]
    for worker in workers:
        load = f"{worker.busy} of {worker.jobs} busy"
        lines.append(f"  {worker.name}: {load}, imgsweep {worker.version}, store {worker.store}")
        lines += [f"    plug-ins: {', '.join(worker.plugins)}"] if worker.plugins else []
        lines += [f"    data: {', '.join(worker.places)}"] if worker.places else []
    lines.append(f"Runs: {len(runs)}")
    for name, facts in runs.items():
        state = "its orchestrator is silent" if facts["silent"] > SILENT_SECONDS else facts["state"]
        lines.append(f"  {name}: {facts['title']} ({state})")
        lines += [f"    {stage}: {done:.0f} of {total:.0f}" for stage, (done, total) in facts["stages"].items()]
        if facts["best"]:
            lines.append(f"    best so far: {facts['best'][1]}, {facts['best'][0]:.4f}")
    return lines


def cancel(run: str, broker: str | None) -> str:
    from imgsweep_tasks.ledger import Ledger

    with _roster(broker) as roster:
        [name] = _find(roster, run)
        Ledger(roster.redis, name).cancel()
    return f"Cancelled run {name}. What it finished stays in the store."


def clean(location: str | None, *, dry: bool) -> list[str]:
    store = open_store(resources_from({"store": location}).store)
    sizes = store.sizes()
    if sizes and not store.exists():
        raise InputError(f"{store.location} is not a store of imgsweep, so nothing is deleted there; see --store")
    lines = [f"{store.location} holds {len(sizes):,} entries, {size_in_words(sum(sizes.values()))}."]
    if sizes and not dry:
        store.clear()
        lines.append("Freed. Run folders and models are untouched.")
    return lines
