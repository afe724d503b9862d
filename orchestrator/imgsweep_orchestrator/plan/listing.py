"""Lists the folders of a large prefix side by side, as S3 gives the pages of one listing only one after another."""

import math
import uuid
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from imgsweep import s3
from imgsweep.matrix import runs
from imgsweep.names import counted
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_tasks.parcels import unpack_page
from imgsweep_tasks.store import LostEntry
from imgsweep_tasks.unit import Unit

FEW_PAGES = 10  # are listed before workers would have answered
MOST_UNITS = 64


def list_with_workers(scheduler: Scheduler, url: str) -> Iterable[s3.Page]:
    """What they cannot list is listed here."""
    pages = s3.list_objects(url)
    first = list(islice(pages, FEW_PAGES))
    if len(first) == FEW_PAGES and scheduler.runner.reads_in_place(f"{url}/"):
        with suppress(LostEntry):
            if found := _by_folder(scheduler, url):
                return found
    return chain(first, pages)


def _by_folder(scheduler: Scheduler, url: str) -> list[s3.Page]:
    """Nothing, if a unit fails. A listing is never used twice, so it does not stay in the store."""
    store, this_run = scheduler.store, uuid.uuid4().hex
    store.identity()
    on_top, folders = s3.list_level(url)
    batches = [folders[run] for run in runs(len(folders), math.ceil(len(folders) / MOST_UNITS))]
    units = [Unit("browse", {"folders": own, "reading": this_run}, counted(len(own), "folder")) for own in batches]
    is_complete = all(outcome.ok for outcome in scheduler.run(units))
    found = [on_top, *(unpack_page(store.arrays(unit.key)) for unit in units)] if is_complete else []
    store.each(store.discard, [unit.key for unit in units])
    return found
