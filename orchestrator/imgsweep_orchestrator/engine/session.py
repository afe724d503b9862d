"""Gives a plan its scheduler, on this machine or on a cluster, and clears up whatever happens."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from joblib import cpu_count

from imgsweep.offline import kept_offline
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.runners import Runner
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.settings import Resources
from imgsweep_tasks.process import allow_many_open_files
from imgsweep_tasks.store import LostEntry, Store, StoreError, open_store

T = TypeVar("T")

MOST_REPEATED_LOSSES = 3


def run_plan(
    plan: Callable[[Scheduler], T],
    resources: Resources,
    *,
    title: str,
    first: Callable[[Scheduler], object] = lambda scheduler: None,
    plugins: Sequence[str] = (),
) -> T:
    """`first` is called while the processes start, and before the store is made: it may refuse the input.

    Workers must have the `plugins`.
    """
    allow_many_open_files()
    store = open_store(resources.store)
    with (
        kept_offline(resources.offline),
        closing(Progress(title, quiet=resources.quiet)) as progress,
        closing(_runner(resources, store, progress, plugins)) as runner,
    ):
        try:
            scheduler = Scheduler(store, runner, progress)
            first(scheduler)
            store.identity()
            return _until_nothing_is_lost(plan, scheduler)
        except KeyboardInterrupt:
            progress.note("Stopped. The same command goes on from here.")
            raise


def _until_nothing_is_lost(plan: Callable[[Scheduler], T], scheduler: Scheduler) -> T:
    """A plan is a plain function, so if the store loses an entry it is simply called again: the rest is cached."""
    losses: Counter[str] = Counter()
    while True:
        try:
            return plan(scheduler)
        except LostEntry as lost:
            losses[str(lost)] += 1
            if losses[str(lost)] >= MOST_REPEATED_LOSSES:
                raise StoreError(
                    f"{lost}, however often it is computed. Check the disk, and that workers use this very store "
                    "and not a copy of it"
                ) from None
            scheduler.progress.note(f"Computing again: {lost}")
            scheduler.store.wary = len(losses) > 1  # there may be many more: find them all in one pass
            scheduler.start_over()


def _runner(resources: Resources, store: Store, progress: Progress, plugins: Sequence[str]) -> Runner:
    if resources.broker:
        from imgsweep_orchestrator.engine.runners.cluster import ClusterRunner

        return ClusterRunner(
            broker=resources.broker, store=store, time_limit=resources.time_limit, progress=progress, plugins=plugins
        )
    from imgsweep_orchestrator.engine.runners.local import LocalRunner

    return LocalRunner(store=store.location, jobs=resources.jobs or cpu_count(), time_limit=resources.time_limit)
