"""Files that workers read where they lie.

Shards are cut by the files' digests, which nobody has yet. So the files are first dealt into parcels by their paths,
and a unit digests each parcel. A shard is then a few stretches of parcels.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_128_digest

from imgsweep.matrix import Arrays
from imgsweep.reading.files import File, read_files
from imgsweep.s3 import Page, S3Error
from imgsweep_tasks.reach import OutOfReach, Reach
from imgsweep_tasks.shards import DIGEST_BYTES, ChangedFile, Files, Stretch, shard_key
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import key_of

KEPT_OBJECT_BYTES = 32_000  # smaller objects are copied into the store: asking for each again would be the work


def digests_key(parcel: str) -> str:
    return key_of("digests", parcel)


def kept_key(parcel: str) -> str:
    return key_of("kept", parcel)


def stamped(file: File) -> File:
    """A file on disk, with what tells whether another machine sees the same file at that path."""
    try:
        status = os.stat(file.path)  # noqa: PTH116 (a Path for each of a million files is slow)
    except OSError:
        raise ChangedFile(file.path) from None
    return File(file.path, length=status.st_size, etag=str(int(status.st_mtime)))


def pack_list(files: Sequence[File]) -> Arrays:
    paths, *_, lengths, etags = zip(*files, strict=True)
    return pack_page(Page(paths, lengths, etags))


def unpack_list(arrays: Arrays) -> list[File]:
    return [File(path, length=length, etag=etag) for path, length, etag in zip(*unpack_page(arrays), strict=True)]


def pack_page(page: Page) -> Arrays:
    return {"columns": np.frombuffer(json.dumps(page).encode(), np.uint8)}


def unpack_page(arrays: Arrays) -> Page:
    return Page(*json.loads(arrays["columns"].tobytes()))


def digest_files(files: Sequence[File]) -> tuple[Arrays, Arrays]:
    """Their digests, and the content of those that are kept. Each must still be as it was listed."""
    digests, kept = [], []
    for file, data in zip(files, read_files(files), strict=True):
        if len(data) != file.length or not (file.in_s3 or stamped(file) == file):
            raise ChangedFile(file.path)
        digests.append(xxh3_128_digest(data))
        kept.append(data if file.in_s3 and len(data) <= KEPT_OBJECT_BYTES else b"")
    bounds = np.cumsum([0, *map(len, kept)])
    return {"digests": _joined(digests).reshape(-1, DIGEST_BYTES)}, {"content": _joined(kept), "bounds": bounds}


@dataclass(frozen=True)
class InPlace:
    """A shard whose files were not sent."""

    key: str
    stretches: Sequence[Stretch]

    def read(self, store: Store, reach: Reach, positions: Sequence[int] | None) -> list[bytes]:
        found = [pair for stretch in self.stretches for pair in _files_of(store, *stretch)]
        if shard_key(b"".join(digest for _, digest in found)) != self.key:
            raise OutOfReach(f"these parcels do not hold the shard {self.key}")
        chosen = found if positions is None else [found[position] for position in positions]
        files = [file if isinstance(file, bytes) else reach.admit(file) for file, _ in chosen]
        try:
            return list(Files(files, b"".join(digest for _, digest in chosen)))
        except S3Error as error:
            raise OutOfReach(str(error)) from None


def _files_of(store: Store, parcel: str, start: int, stop: int) -> Iterator[tuple[File | bytes, bytes]]:
    """Each file or its content, with its digest."""
    digests, kept = store.arrays(digests_key(parcel))["digests"], store.arrays(kept_key(parcel))
    bounds = kept["bounds"].tolist()
    contents = [kept["content"][bounds[row] : bounds[row + 1]].tobytes() for row in range(start, stop)]
    files = [] if all(contents) else unpack_list(store.arrays(store.result(digests_key(parcel))["files"]))
    for row, content in enumerate(contents, start):
        yield content or files[row], digests[row].tobytes()


def _joined(pieces: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(pieces), np.uint8)
