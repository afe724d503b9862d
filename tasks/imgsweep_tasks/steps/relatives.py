"""The steps of the search for relatives."""

from imgsweep.dataset.relatives.copies import close_pairs, find_duplicates
from imgsweep.dataset.relatives.sketch import VERSION, Sketcher, join
from imgsweep.params import Params
from imgsweep.reading.decode import read_shard
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.workspace import Workspace


def sketch_args(shard: str) -> Params:
    return {"shard": shard, "version": VERSION}


def sketch(workspace: Workspace, *, shard: str, version: int) -> Saved:
    """Usually the store has this already, from the decoding that surveyed the shard."""
    sketcher = Sketcher()
    for batch in read_shard(workspace.images(shard), {}):
        sketcher.record(batch)
    return {}, sketcher.arrays()


def match(workspace: Workspace, *, sketches: list[str], tree: int, version: int) -> Saved:
    return {}, close_pairs(join(workspace.store.all_arrays(sketches)), tree)


def relate(workspace: Workspace, *, sketches: list[str], matches: list[str]) -> Saved:
    copy_of = find_duplicates(join(workspace.store.all_arrays(sketches)), workspace.store.all_arrays(matches))
    return {}, {"copy_of": copy_of, "relative_of": copy_of}
