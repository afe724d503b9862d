"""The units that search a data set for relatives."""

from imgsweep.dataset.relatives import Kinship, copies
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.images import Images
from imgsweep_tasks.steps.relatives import sketch_args
from imgsweep_tasks.unit import Unit


def find_relatives(scheduler: Scheduler, images: Images) -> Kinship:
    sketching = [Unit("sketch", sketch_args(one.shards[0].key), one.title, shards=one.shards) for one in images.surveys]
    scheduler.require(sketching)
    sketches = [unit.key for unit in sketching]
    matches = [
        Unit("match", {"sketches": sketches, "tree": tree, "version": copies.VERSION}, f"tree {tree + 1}")
        for tree in copies.trees(len(images.dataset))
    ]
    unit = Unit("relate", {"sketches": sketches, "matches": [match.key for match in matches]}, needs=matches)
    scheduler.require([unit])
    return Kinship(**scheduler.store.arrays(unit.key))
