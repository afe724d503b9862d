"""IDX, the format of MNIST: a header with a type and a shape, then the values, big-endian."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from isal import igzip, igzip_lib  # twice as quick as gzip

from imgsweep.errors import InputError
from imgsweep.names import some
from imgsweep.reading.arrays import join_parts
from imgsweep.reading.dataset import TRAIN, Dataset
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_ARRAY_BYTES
from imgsweep.reading.listing import part_named

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_FAULTS: tuple[Any, ...] = OSError, EOFError, ValueError, zlib.error, igzip_lib.IsalError, zipfile.BadZipFile
_NAME = re.compile(r"([^/]*?)(images|labels)[-._]idx\d?(?:[-._][a-z]+)?(?:\.gz)?$", re.IGNORECASE)


def idx_images(names: Iterable[str]) -> list[str]:
    """The names that look like IDX files of images."""
    likely = (name for name in names if "idx" in name.lower())
    return [name for name in likely if (match := _NAME.search(name)) and match[2].lower() == "images"]


def read_idx_set(files: dict[str, File], *, labelled: bool = True) -> Dataset:
    """Pairs train-images-idx3-ubyte with train-labels-idx1-ubyte, and so on."""
    found: dict[tuple[str, str], str] = {}
    for name in sorted(files):  # of a plain and a gzipped copy, the plain one is read
        if match := _NAME.search(name):
            found.setdefault((match[1].lower(), match[2].lower()), name)
    arrays: dict[int, tuple[np.ndarray, np.ndarray | None]] = {}
    for prefix in [prefix for prefix, kind in found if kind == "images"]:
        part = part_named(prefix) or TRAIN
        if part in arrays:
            raise InputError(
                f"There are several sets of IDX files: {some(idx_images(files))}. Pick one with --include."
            )
        images, labels = found[prefix, "images"], found.get((prefix, "labels")) if labelled else None
        arrays[part] = read_idx(files[images], images), read_idx(files[labels], labels) if labels else None
    return join_parts(arrays, source=", ".join(found.values()))


def read_idx(file: File, name: str) -> np.ndarray:
    """The array in one file, plain or gzipped."""
    try:
        with file.open() as stream:
            zipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            return _parse(igzip.GzipFile(fileobj=stream) if zipped else stream, name)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"Cannot read {name} ({error}). Copy or download it again.") from error


def _parse(stream: IO[bytes] | igzip.GzipFile, name: str) -> np.ndarray:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 4:
        raise InputError(f"{name} is not an IDX file of images or labels: it starts with {magic!r}.")
    dtype = np.dtype(_TYPES[magic[2]])
    shape = [int.from_bytes(stream.read(4)) for _ in range(magic[3])]
    expected = math.prod(shape) * dtype.itemsize
    if expected > MAX_ARRAY_BYTES:
        raise InputError(f"{name} declares {expected:,} bytes of values, over the limit of {MAX_ARRAY_BYTES:,}.")
    content = bytearray()  # grows with what the file really holds, whatever its header claims
    while len(content) <= expected and (chunk := stream.read(2**20)):
        content += chunk
    if len(content) != expected:
        raise InputError(
            f"{name} declares {' x '.join(map(str, shape))} values ({expected:,} bytes) but holds "
            f"{'more' if len(content) > expected else f'{len(content):,} bytes'}. Copy or download it again."
        )
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
