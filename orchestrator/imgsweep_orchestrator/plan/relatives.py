"""The units that search a data set for relatives: first by whole patterns, then in rounds by points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.components import merge
from imgsweep.dataset.relatives import Kinship, copies, linking
from imgsweep.dataset.relatives.names import named_alike
from imgsweep.matrix import runs
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.waves import importing
from imgsweep_orchestrator.plan.images import Images
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit

PAIR_UNITS, ORDERS_A_UNIT = 4, 4
VERIFY_UNITS, FEWEST_PAIRS, MOST_PAIRS = 32, 128, 4096  # so many units, unless each would get too few or too many


def find_relatives(scheduler: Scheduler, images: Images) -> Kinship:
    return search_sketches(scheduler, images.sketches(scheduler), images.dataset.names)


def search_sketches(scheduler: Scheduler, sketches: list[str], names: Sequence[str]) -> Kinship:
    """`sketches` are keys of the store, which together hold the named images in order."""
    matches = [
        Unit("match", {"sketches": sketches, "tree": tree, "version": copies.VERSION}, f"tree {tree + 1}")
        for tree in range(copies.TREES)
    ]
    relating = Unit("relate", {"sketches": sketches, "matches": [match.key for match in matches]}, needs=matches)
    facts = scheduler.require([relating])[0].result
    alike = Kinship(**scheduler.store.arrays(relating.key))
    sets = merge(alike.relative_of, named_alike(names))
    if facts["with_points"] > 1:
        search = _PointSearch(scheduler, sketches, np.array(facts["sizes"]))
        with importing(["scipy.sparse.csgraph"]):
            sets = linking.link_relatives(sets, search.propose, search.compare)
    return Kinship(alike.copy_of, sets)


@dataclass(frozen=True)
class _PointSearch:
    scheduler: Scheduler
    sketches: list[str]
    sizes: np.ndarray  # images in each sketch

    def propose(self, sets: np.ndarray, round_: int) -> np.ndarray:
        given = put_given(self.scheduler.store, {}, {"sets": sets})
        common = {"sketches": self.sketches, "sets": given, "version": linking.VERSION}
        orders = np.arange(PAIR_UNITS * ORDERS_A_UNIT) + round_ * PAIR_UNITS * ORDERS_A_UNIT
        title = f"round {round_ + 1}"
        pairing = [Unit("pair", {**common, "orders": own.tolist()}, title) for own in np.split(orders, PAIR_UNITS)]
        listing = Unit("shortlist", {"partners": [unit.key for unit in pairing], "sets": given}, title, needs=pairing)
        self.scheduler.require([listing])
        return self.scheduler.store.arrays(listing.key)["pairs"]

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        store, count = self.scheduler.store, pairs.shape[1]
        parts, units = runs(count, min(max(count // VERIFY_UNITS, FEWEST_PAIRS), MOST_PAIRS)), []
        for part in parts:
            given = put_given(store, {}, {"pairs": pairs[:, part], "sizes": self.sizes})
            args = {"sketches": self.sketches, "pairs": given, "version": linking.VERSION}
            units.append(Unit("verify", args, f"pairs {part.start + 1}-{part.stop} of {count}"))
        self.scheduler.require(units)
        links = np.empty(count, linking.LINK)
        for part, arrays in zip(parts, store.all_arrays([unit.key for unit in units]), strict=True):
            for name, values in arrays.items():
                links[name][part] = values
        return links
