"""The whole search for relatives, with its units run one by one in this process."""

import tempfile
from pathlib import Path

import numpy as np

from imgsweep.dataset.relatives.sketch import Sketcher
from imgsweep.matrix import runs
from imgsweep.reading.decode import read_shard
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.relatives import search_sketches
from imgsweep_tasks.execute import execute
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.workspace import Workspace


class InThisProcess:
    def __init__(self, store):
        self.workspace = Workspace(store)
        self.ended = []

    def room(self):
        return 1

    def send(self, units):
        self.ended = [(unit.key, execute(self.workspace, unit.kind, unit.args)) for unit in units]

    def wait(self):
        return self.ended

    def aggregate(self, known):
        return known


def sketched(images):
    """Of one array of images, or of a list of files' contents or of arrays."""
    sketcher = Sketcher()
    is_array = isinstance(images, np.ndarray)
    pieces = [images] if is_array else [[one] if isinstance(one, bytes) else one[np.newaxis] for one in images]
    for piece in pieces:
        for batch in read_shard(piece, {}):
            sketcher.record(batch)
    return sketcher.arrays()


def search(images, names=None, *, shard=100):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        store.identity()
        sketches = [put_given(store, {}, sketched(images[run])) for run in runs(len(images), shard)]
        scheduler = Scheduler(store, InThisProcess(store), Progress("", quiet=True))
        return search_sketches(scheduler, sketches, names or [""] * len(images))


def pairs_in(*partitions):
    """How many pairs of images share a set in every one of these."""
    sizes = np.unique(np.array(partitions), axis=1, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def share_found(sets, specimens):
    """Of the pairs that show one specimen."""
    return pairs_in(sets, specimens) / pairs_in(specimens)


def with_strangers(sets, specimens):
    """Which images are in a set with another specimen."""
    return np.isin(sets, sets[specimens != specimens[sets]])
