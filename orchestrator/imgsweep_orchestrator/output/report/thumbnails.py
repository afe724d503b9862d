"""Small pictures of a data set's images, within a budget of time and bytes."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from imgsweep.matrix import runs
from imgsweep.pipeline.decoding import Decoder
from imgsweep.previews import preview, thumbnail
from imgsweep_orchestrator.output.evidence import Evidence

SIDE = 96
MOST_BYTES = 2_600_000  # of thumbnails and their names
MOST_THUMBNAILS = 2400
MOST_DECODED_PIXELS = 100_000_000  # of the images behind the thumbnails,
FEWEST_THUMBNAILS = 300  # unless that leaves fewer than this
ALIGNED_PIXELS = 128 * 128  # images of one size and no larger are taken to be aligned
MOST_MEAN_VALUES = 450_000  # in all mean images together


def data_uri(file: bytes) -> str:
    kind = "png" if file.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{b64encode(file).decode()}"


def by_turns(*kinds: Sequence[Sequence[int]]) -> list[int]:
    """The rows of all groups, so ordered that every group has its first before any has its second.

    Within a turn, each kind of group gets through the same share of its groups.
    """
    places = [
        (turn + number / len(groups), row)
        for groups in kinds
        for number, rows in enumerate(groups)
        for turn, row in enumerate(rows)
    ]
    return list(dict.fromkeys(row for _, row in sorted(places)))


def thumbnails(evidence: Evidence, wanted: Sequence[int]) -> dict[int, str]:
    """Data URIs of as many of the first `wanted` rows as the budget allows."""
    dataset, look = evidence.dataset, evidence.look
    most = min(max(MOST_DECODED_PIXELS // (look.width * look.height), FEWEST_THUMBNAILS), MOST_THUMBNAILS)
    rows, short_side = wanted[:most], SIDE * min(look.width, look.height) // max(look.width, look.height)

    small = evidence.miniatures(rows)

    def draw(run: slice) -> dict[int, str]:
        return {
            row: data_uri(preview(thumbnail(image, SIDE, evidence.levels.peak), SIDE))
            for row in rows[run]
            for image in _read(evidence, row, max(short_side, SIDE // 2), small.get(row))
        }

    found, room = {}, MOST_BYTES
    pool = ThreadPoolExecutor(1 if small or look.width * look.height <= ALIGNED_PIXELS else 2)  # decoders drop the GIL
    for drawn in pool.map(draw, runs(len(rows), 16)):
        room -= sum(len(uri) + len(dataset.names[row]) for row, uri in drawn.items())
        if room < 0:
            break
        found.update(drawn)
    pool.shutdown(cancel_futures=True)
    return found


def class_means(evidence: Evidence, members: Sequence[np.ndarray]) -> tuple[list[str | None], int]:
    """Where pixels are aligned, each class's mean image; and the most images that went into one."""
    dataset, look = evidence.dataset, evidence.look
    pixels, in_memory = look.width * look.height, isinstance(dataset.images, np.ndarray)
    if not look.same_size or pixels > ALIGNED_PIXELS:
        return [], 0
    members = members[: MOST_MEAN_VALUES // (pixels * (3 if look.colour else 1) + 100)]
    most = max((10_000 if in_memory else 600) // len(members), 5)

    def mean(rows: np.ndarray) -> str | None:
        if isinstance(dataset.images, np.ndarray):
            batches = [evidence.levels.picture(one.pixels) for one in evidence.decoder.apply(dataset.images[rows], {})]
        else:
            batches = [_read(evidence, row, None) for row in rows]
        sums = [b.sum(axis=0, dtype=np.float32) for b in batches if b.shape[1:3] == (look.height, look.width)]
        if not sums:
            return None
        return data_uri(
            preview(thumbnail(sum(sums[1:], sums[0]) / sum(map(len, batches)), SIDE, evidence.levels.peak), SIDE)
        )

    return [mean(np.array(spread(rows, most), int)) for rows in members], min(most, max(map(len, members)))


def spread(rows: Iterable[int] | np.ndarray, most: int) -> list[int]:
    """At most so many, from end to end: neighbours in a folder tend to look alike."""
    rows = np.asarray(rows)
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)].tolist()


def _read(evidence: Evidence, row: int, side: int | None, miniature: bytes | None = None) -> np.ndarray:
    """A batch of one image, or of none if its file has been damaged since the survey."""
    images = evidence.dataset.images
    decoder = Decoder.of() if miniature else evidence.decoder  # a miniature shows the chosen bands already
    shard = images[row : row + 1] if isinstance(images, np.ndarray) else [miniature or images[row].read()]
    for batch in decoder.apply(shard, {}, side=side):
        return evidence.levels.picture(batch.pixels)
    return np.empty(0)
