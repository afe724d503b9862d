"""A network's features are costly, so they are computed a few images at a time, and only for the rows in use."""

import numpy as np

from imgsweep.matrix import runs
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor
from imgsweep_orchestrator.plan.images import Images
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit
from imgsweep_tasks.workspace import weights_key

PIECE_IMAGES = 32
FEWEST_SCOUTS = 300


def scouts(images: Images) -> np.ndarray:
    """A mask of a few hundred images, each chosen by its own pixels.

    They have pieces to themselves, so that trying a network on them first wastes nothing.
    """
    one_in = 1 << max((len(images.dataset) // FEWEST_SCOUTS).bit_length() - 1, 0)
    return images.survey.fingerprint % np.uint64(one_in) == 0


def embedding(store: Store, images: Images, extractor: Extractor, rows: np.ndarray) -> tuple[list[Unit], Params]:
    """The units that cover these rows, and their columns as `Workspace.matrix` reads them."""
    wanted, is_scout = np.isin(np.arange(len(images.dataset)), rows), scouts(images)
    units, covered = [], []
    for shard in images.shards:
        own = np.arange(*np.searchsorted(images.listed, [shard.rows.start, shard.rows.stop]))
        for tier in (own[is_scout[own]], own[~is_scout[own]]):
            for piece in (tier[run] for run in runs(len(tier), PIECE_IMAGES)):
                if wanted[piece].any():
                    positions = (images.listed[piece] - shard.rows.start).tolist()
                    args = {"shard": shard.key, "positions": positions, **images.stages, "feature": extractor.to_json()}
                    title = f"{extractor.name} on images {piece[0] + 1}-{piece[-1] + 1} of {len(images.dataset)}"
                    units.append(Unit("embed", args, title, shards=[shard]))
                    covered.append(piece)
    places = np.zeros(len(images.dataset), np.int32)
    places[np.concatenate(covered)] = np.arange(sum(map(len, covered)))
    part = {"shards": [unit.key for unit in units], "width": extractor.width}
    return units, part | {"places": put_given(store, {}, {"places": places})}


def fetch_weights(store: Store, extractor: Extractor, *, offline: bool) -> None:
    """Raises `Unavailable` if neither the store nor this machine has them, and they cannot be downloaded."""
    if extractor.has_weights and store.header(weights_key(extractor)) is None:
        store.put(weights_key(extractor), {}, extractor.code.weights(extractor.params, offline=offline))
