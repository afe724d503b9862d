"""The steps of the search for relatives. Those that use points import Numba late, as digits have none."""

import numpy as np

from imgsweep.dataset.relatives.copies import close_pairs, find_alike
from imgsweep.dataset.relatives.detail import Detail, unpack_details
from imgsweep.dataset.relatives.linking import LINK
from imgsweep.dataset.relatives.sketch import PATTERN_FIELDS, join
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.store import Store
from imgsweep_tasks.workspace import Workspace


def match(workspace: Workspace, *, sketches: list[str], tree: int, version: int) -> Saved:
    return {}, close_pairs(join(workspace.store.copies(sketches, ("hash", "outline", "tone"))), tree)


def relate(workspace: Workspace, *, sketches: list[str], matches: list[str]) -> Saved:
    """The sets that patterns give; and for the search by points, each sketch's size and how many images have any."""
    pieces = workspace.store.copies(sketches, (*PATTERN_FIELDS, "point_count"))
    arrays = join(pieces)
    kinship = find_alike(arrays, workspace.store.all_arrays(matches))
    sizes = [len(piece.get("hash", ())) for piece in pieces]
    return {"sizes": sizes, "with_points": int(np.count_nonzero(arrays["point_count"]))}, vars(kinship)


def pair(workspace: Workspace, *, sketches: list[str], sets: str, orders: list[int], version: int) -> Saved:
    from imgsweep.dataset.relatives.partners import find_partners

    arrays = join(workspace.store.copies(sketches, ("codes", "point_count")))
    return {}, find_partners(arrays["codes"], arrays["point_count"], workspace.store.arrays(sets)["sets"], orders)


def shortlist(workspace: Workspace, *, partners: list[str], sets: str) -> Saved:
    from imgsweep.dataset.relatives.partners import best_pairs

    return {}, {"pairs": best_pairs(workspace.store.all_arrays(partners), workspace.store.arrays(sets)["sets"])}


def verify(workspace: Workspace, *, sketches: list[str], pairs: str, version: int) -> Saved:
    from imgsweep.dataset.relatives.likeness import compare

    given = workspace.store.arrays(pairs)
    images = _details(workspace.store, sketches, given["sizes"], np.unique(given["pairs"]))
    links = np.array([(*rows, *compare(images[rows[0]], images[rows[1]])) for rows in given["pairs"].T], LINK)
    return {}, {name: links[name] for name in LINK.fields or ()}


def _details(store: Store, sketches: list[str], sizes: np.ndarray, rows: np.ndarray) -> dict[int, Detail]:
    """Of these rows, which are in order."""
    starts = sizes.cumsum() - sizes
    homes = np.searchsorted(sizes.cumsum(), rows, side="right")

    def fetch(home: int) -> list[Detail]:
        return list(unpack_details(store.arrays(sketches[home]), rows[homes == home] - starts[home]))

    found = [detail for piece in store.each(fetch, np.unique(homes).tolist()) for detail in piece]
    return dict(zip(rows.tolist(), found, strict=True))
