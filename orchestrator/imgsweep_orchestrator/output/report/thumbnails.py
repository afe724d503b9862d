"""Small pictures of a data set's images, within a budget of time and bytes."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from imgsweep.dataset.survey import MINIATURE_SIDE
from imgsweep.matrix import runs
from imgsweep.pipeline.decoding import Decoder
from imgsweep.previews import preview, thumbnail
from imgsweep_orchestrator.output.evidence import Evidence

SIDE = 96
CLOSE_SIDE = 256  # of a picture that someone has to judge,
LARGER_SIDES = (512, 400, 320)  # unless there is room for more
MOST_THUMBNAILS = 2400
MOST_DECODED_PIXELS = 100_000_000  # of the images behind the thumbnails,
FEWEST_THUMBNAILS = 300  # unless that leaves fewer than this
ALIGNED_PIXELS = 128 * 128  # images of one size and no larger are taken to be aligned
S3_THREADS = 8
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


def thumbnails(evidence: Evidence, sides: Mapping[int, int], *, room: int) -> dict[int, str]:
    """Data URIs of as many of the first rows as fit in `room` bytes, each with its side as the longer one."""
    look = evidence.look
    most = min(max(MOST_DECODED_PIXELS // (look.width * look.height), FEWEST_THUMBNAILS), MOST_THUMBNAILS)
    rows = list(sides)[:most]
    miniatures = evidence.miniatures(rows)

    def draw(run: slice) -> dict[int, str]:
        files = {row: _drawn(evidence, row, sides[row], miniatures.get(row)) for row in rows[run]}
        return {row: data_uri(file) for row, file in files.items() if file}

    found = {}
    pool = ThreadPoolExecutor(_threads(evidence))
    for drawn in pool.map(draw, runs(len(rows), 8)):
        room -= sum(map(len, drawn.values()))
        if room < 0:
            break
        found.update(drawn)
    pool.shutdown(cancel_futures=True)
    return found


def largest_side(evidence: Evidence, rows: Sequence[int], *, others: int, room: int) -> int:
    """At which these rows fit beside so many others at `CLOSE_SIDE`, to judge by a few of them."""
    probes = evenly(rows, 4)
    miniatures = evidence.miniatures(probes)
    images = [image for row in probes for image in _read(evidence, row, LARGER_SIDES[0], miniatures.get(row))]

    def bytes_each(side: int) -> float:
        return sum(len(data_uri(_file(evidence, image, side))) for image in images) / max(len(images), 1)

    room -= round(others * bytes_each(CLOSE_SIDE))
    return next((side for side in LARGER_SIDES if len(rows) * bytes_each(side) <= room), CLOSE_SIDE)


def _drawn(evidence: Evidence, row: int, side: int, miniature: bytes | None) -> bytes | None:
    if miniature and side >= MINIATURE_SIDE and evidence.levels.peak == 255:
        return miniature
    images = _read(evidence, row, side, miniature)
    return _file(evidence, images[0], side) if len(images) else None


def _file(evidence: Evidence, image: np.ndarray, side: int = SIDE) -> bytes:
    return preview(thumbnail(image, side, evidence.levels.peak), side)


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
            with ThreadPoolExecutor(_threads(evidence)) as pool:
                batches = list(pool.map(lambda row: _read(evidence, row, None), rows))
        sums = [b.sum(axis=0, dtype=np.float32) for b in batches if b.shape[1:3] == (look.height, look.width)]
        if not sums:
            return None
        return data_uri(_file(evidence, sum(sums[1:], sums[0]) / sum(map(len, batches))))

    return [mean(np.array(evenly(rows, most), int)) for rows in members], min(most, max(map(len, members)))


def evenly(rows: Iterable[int] | np.ndarray, most: int) -> list[int]:
    """At most so many, from end to end: neighbours in a folder tend to look alike."""
    rows = np.asarray(rows)
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)].tolist()


def _threads(evidence: Evidence) -> int:
    """Decoders drop the GIL, which pays with large images. So does a wait for S3."""
    images, look = evidence.dataset.images, evidence.look
    if not isinstance(images, np.ndarray) and images[0].in_s3:
        return S3_THREADS
    return 1 if look.width * look.height <= ALIGNED_PIXELS else 2


def _read(evidence: Evidence, row: int, side: int | None, miniature: bytes | None = None) -> np.ndarray:
    """A batch of one image, or of none if its file has been damaged since the survey."""
    images = evidence.dataset.images
    decoder = Decoder.of() if miniature else evidence.decoder  # a miniature shows the chosen bands already
    shard = images[row : row + 1] if isinstance(images, np.ndarray) else [miniature or images[row].read()]
    for batch in decoder.apply(shard, {}, side=side):
        return evidence.levels.picture(batch.pixels)
    return np.empty(0)
