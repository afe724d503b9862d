"""Small pictures of a data set's images, within a budget of time and bytes."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.dataset.survey import MINIATURE_SIDE
from imgsweep.errors import UnreadableImage
from imgsweep.matrix import runs
from imgsweep.pipeline.levels import read_batches, rescale
from imgsweep.previews import preview, thumbnail
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.decode import flatten, read_raw

SIDE = MINIATURE_SIDE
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


def thumbnails(
    dataset: Dataset, look: Look, wanted: Sequence[int], miniatures: Callable[[Sequence[int]], Mapping[int, bytes]]
) -> dict[int, str]:
    """Data URIs of as many of the first `wanted` rows as the budget allows."""
    most = min(max(MOST_DECODED_PIXELS // (look.width * look.height), FEWEST_THUMBNAILS), MOST_THUMBNAILS)
    rows, short_side = wanted[:most], SIDE * min(look.width, look.height) // max(look.width, look.height)

    small = miniatures(rows)

    def draw(run: slice) -> dict[int, str]:
        return {
            row: data_uri(preview(thumbnail(image, SIDE, look.peak), SIDE))
            for row in rows[run]
            for image in _read(dataset, look, row, max(short_side, SIDE // 2), small.get(row))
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


def class_means(dataset: Dataset, look: Look, members: Sequence[np.ndarray]) -> tuple[list[str | None], int]:
    """Where pixels are aligned, each class's mean image; and the most images that went into one."""
    pixels, in_memory = look.width * look.height, isinstance(dataset.images, np.ndarray)
    if not look.same_size or pixels > ALIGNED_PIXELS:
        return [], 0
    members = members[: MOST_MEAN_VALUES // (pixels * (3 if look.colour else 1) + 100)]
    most = max((10_000 if in_memory else 600) // len(members), 5)

    def mean(rows: np.ndarray) -> str | None:
        if isinstance(dataset.images, np.ndarray):
            batches = list(read_batches(dataset.images[rows], look.scale))
        else:
            batches = [_read(dataset, look, row, None) for row in rows]
        sums = [b.sum(axis=0, dtype=np.float32) for b in batches if b.shape[1:3] == (look.height, look.width)]
        if not sums:
            return None
        return data_uri(preview(thumbnail(sum(sums[1:], sums[0]) / sum(map(len, batches)), SIDE, look.peak), SIDE))

    return [mean(np.array(spread(rows, most), int)) for rows in members], min(most, max(map(len, members)))


def spread(rows: Iterable[int] | np.ndarray, most: int) -> list[int]:
    """At most so many, from end to end: neighbours in a folder tend to look alike."""
    rows = np.asarray(rows)
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)].tolist()


def _read(dataset: Dataset, look: Look, row: int, side: int | None, miniature: bytes | None = None) -> np.ndarray:
    """A batch of one image, or of none if its file has been damaged since the survey."""
    if isinstance(dataset.images, np.ndarray):
        return next(read_batches(dataset.images[row : row + 1], look.scale))
    with suppress(UnreadableImage):
        pixels, _ = read_raw(miniature or dataset.images[row].read(), side=side)
        return rescale(flatten(pixels[np.newaxis]), look.scale)
    return np.empty(0)
