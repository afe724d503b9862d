"""Gives a plan its scheduler, on this machine or on a cluster, and clears up whatever happens."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from joblib import cpu_count

from orchestrator.progress import Progress
from orchestrator.runners import Runner
from orchestrator.scheduler import Scheduler
from orchestrator.settings import Resources
from tasks.store import LostEntry, Store, open_store

T = TypeVar("T")

MOST_REPEATED_LOSSES = 3


def run_plan(plan: Callable[[Scheduler], T], resources: Resources, *, title: str) -> T:
    """A plan is a plain function, so if the store loses an entry it is simply called again: the rest is cached."""
    store = open_store(resources.store)
    store.identity()
    with (
        closing(Progress(title, quiet=resources.quiet)) as progress,
        closing(_runner(resources, store, progress)) as runner,
    ):
        scheduler, losses = Scheduler(store, runner, progress), []
        while True:
            try:
                return plan(scheduler)
            except LostEntry as lost:
                losses.append(str(lost))
                if losses.count(str(lost)) >= MOST_REPEATED_LOSSES:
                    raise
                progress.note(f"Computing again: {lost}")
                scheduler.start_over()


def _runner(resources: Resources, store: Store, progress: Progress) -> Runner:
    if resources.broker:
        from orchestrator.runners.cluster import ClusterRunner

        return ClusterRunner(broker=resources.broker, store=store, time_limit=resources.time_limit, progress=progress)
    from orchestrator.runners.local import LocalRunner

    return LocalRunner(store=store.location, jobs=resources.jobs or cpu_count(), time_limit=resources.time_limit)
