"""Each refusal comes quickly, in a process that could not afford what it refuses."""

import gzip
import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest

from imgsweep.errors import InputError
from imgsweep.reading import listing
from imgsweep.reading.sources import open_dataset
from tests.making import encode, photo, write

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
from imgsweep.reading.sources import open_dataset
from imgsweep.dataset.survey import Survey
from imgsweep.reading.decode import read_shard
from imgsweep.reading.readable import drop_unreadable
from imgsweep.errors import InputError
try:
    dataset = open_dataset(sys.argv[1])
    errors = {}
    for batch in read_shard([file.read() for file in dataset.images], errors):
        Survey.of(batch)
    drop_unreadable(dataset, errors)
except InputError as error:
    print(error)
"""


def sparse(path, size):
    os.truncate(write(path.parent, path.name) / path.name, size)
    return path


def claiming(path, member, size):
    """A zip whose directory says that its one member is this large."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, bytes(1000))
        archive.filelist[0].file_size = size
    return path


def many_pixels(folder, side=11_000):
    data = bytearray(encode(photo(0)))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return write(folder, "a/1.png", content=data)


def idx_claiming(folder, count):
    return write(folder, "images-idx3-ubyte.gz", content=gzip.compress(struct.pack(">4I", 0x803, count, 1000, 1000)))


def npz_header(folder):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": (10**5,) * 3})
    with zipfile.ZipFile(folder / "a.npz", "w") as archive:
        archive.writestr("images.npy", header.getvalue())
    return folder / "a.npz"


def many_classes(folder):
    np.savez(folder / "a.npz", images=np.zeros((5001, 1, 1)), labels=np.arange(5001))
    return folder / "a.npz"


CASES = {
    "pixels": (many_pixels, "limit of 120,000,000 pixels"),
    "far more pixels": (lambda folder: many_pixels(folder, 100_000), "limit of 120,000,000 pixels"),
    "file": (lambda folder: sparse(folder / "a/1.png", 2**31).parents[1], "limit of 1,073,741,824 a file"),
    "table": (lambda folder: sparse(folder / "a.csv", 2**30), "limit of 536,870,912"),
    "workbook": (lambda folder: claiming(folder / "a.xlsx", "sheet.xml", 2**30), "limit of 536,870,912"),
    "zip": (lambda folder: claiming(folder / "a.zip", "a/1.png", 2**31), "limit of 200 times"),
    "npz": (lambda folder: claiming(folder / "a.npz", "images.npy", 2**34), "limit of 8,589,934,592"),
    "npz header": (npz_header, "Cannot read"),
    "idx": (lambda folder: idx_claiming(folder, 10**6), "limit of 8,589,934,592"),
    "idx header": (lambda folder: idx_claiming(folder, 8000), "holds 0 bytes"),
    "classes": (many_classes, "limit of 5,000"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("case", CASES)
def test_refusals_under_a_cap(tmp_path, case):
    make, message = CASES[case]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, make(tmp_path)], capture_output=True, text=True, env=environment
    )
    assert message in done.stdout, done.stderr


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ENTRIES", 3)
    with pytest.raises(InputError, match="more than 3 files"):
        open_dataset(write(tmp_path, "a/1.png", "a/2.png", "b/1.png"))
