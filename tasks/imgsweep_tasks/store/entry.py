"""One file of the store: a JSON result and arrays that can be memory-mapped, each under a checksum.

The file holds the header's checksum and length, the header, and then each array's bytes at a multiple of 64.
"""

import json
import math
import mmap
import os
import struct
from collections.abc import Callable, Container
from functools import lru_cache
from typing import BinaryIO

import numpy as np
from xxhash import xxh3_64_intdigest

from imgsweep.matrix import Arrays
from imgsweep.params import Params

PREFIX = struct.Struct("<QQ")
FIRST_READ = 8192  # holds nearly every header
MAPPED_FROM = 1 << 18  # smaller files are read, as a map costs a file descriptor


class Damaged(Exception):
    """The file is not what was written."""


def _aligned(offset: int) -> int:
    return -(-offset // 64) * 64


def write_entry(file: BinaryIO, header: Params, arrays: Arrays) -> None:
    contents = [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in arrays.values()]
    listing = [
        [name, array.dtype.str, array.shape, xxh3_64_intdigest(content)]
        for (name, array), content in zip(arrays.items(), contents, strict=True)
    ]
    text = json.dumps({**header, "arrays": listing}).encode()
    file.write(PREFIX.pack(xxh3_64_intdigest(text), len(text)) + text)
    for content in contents:
        file.write(bytes(-file.tell() % 64))
        file.write(content)


def read_header(first_bytes: Callable[[int], bytes]) -> Params:
    """`first_bytes(n)` gives the start of the file, wherever it lies."""
    start = first_bytes(FIRST_READ)
    if len(start) < PREFIX.size:
        raise Damaged
    checksum, length = PREFIX.unpack_from(start)
    end = PREFIX.size + min(length, 1 << 28)
    text = (start if end <= FIRST_READ else first_bytes(end))[PREFIX.size : end]
    if xxh3_64_intdigest(text) != checksum:
        raise Damaged
    return {**json.loads(text), "end": end}


def read_arrays(file: BinaryIO, only: Container[str] | None = None) -> Arrays:
    """Read-only views of the file, which outlive it. A process verifies each version of a file once."""
    status = os.fstat(file.fileno())
    content = file.read() if status.st_size < MAPPED_FROM else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    header = read_header(lambda count: content[:count])
    verified = _verified(file.name, status.st_ino, status.st_size, status.st_mtime_ns)
    arrays, end = {}, header["end"]
    for name, dtype, shape, checksum in header["arrays"]:
        start = _aligned(end)
        end = start + math.prod(shape) * np.dtype(dtype).itemsize
        if only is not None and name not in only:
            continue
        data = memoryview(content)[start:end]
        if end > len(content) or (name not in verified and xxh3_64_intdigest(data) != checksum):
            raise Damaged
        verified.add(name)
        arrays[name] = np.frombuffer(data, dtype).reshape(shape)
    return arrays


@lru_cache(maxsize=8192)
def _verified(*file_version: object) -> set[str]:
    return set()
