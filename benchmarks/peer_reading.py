"""How the peer reads each form of data: with the library that a capable user would reach for."""

import gzip
import tarfile
import zipfile
from pathlib import Path

import numpy as np


def load(data):
    """Images (an array, paths or files' bytes), their labels, and the test rows if the data brings them."""
    if list(data.glob("*ubyte.gz")):
        return _idx(data)
    images, labels = _READERS[data.suffix](data)
    return images, np.unique(labels, return_inverse=True)[1], None


def decode(image):
    import cv2

    if isinstance(image, bytes):
        return cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_ANYCOLOR)
    if not isinstance(image, Path):
        return image
    if image.suffix == ".tif":
        import tifffile

        return tifffile.imread(image)
    if image.suffix == ".dcm":
        import pydicom

        scan = pydicom.dcmread(image)
        return pydicom.pixels.apply_modality_lut(scan.pixel_array, scan)
    return cv2.imread(str(image), cv2.IMREAD_REDUCED_COLOR_4 if image.stat().st_size > 1e6 else cv2.IMREAD_ANYCOLOR)


def _idx(folder):
    def read(kind, offset):
        files = (folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=offset) for file in files]

    train, test = read("labels-idx1", 8)
    images = np.concatenate(read("images-idx3", 16)).reshape(-1, 28, 28)
    return images, np.concatenate([train, test]), np.arange(len(test)) + len(train)


def _folder(data):
    paths = sorted(data.glob("*/*.*"))
    return paths, [path.parent.name for path in paths]


def _npz(data):
    arrays = np.load(data)
    return arrays["images"], arrays["labels"]


def _zip(data):
    with zipfile.ZipFile(data) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        return list(map(archive.read, names)), [name.split("/")[-2] for name in names]


def _tar(data):
    with tarfile.open(data) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    return list(files.values()), [name.split("/")[-2] for name in files]


def _parquet(data):
    from pyarrow.parquet import read_table

    table = read_table(data)
    return [image["bytes"] for image in table["image"].to_pylist()], table["fine"].to_numpy()


def _table(data):
    import pandas as pd

    table = pd.read_csv(data, engine="pyarrow")
    labels = table.pop("label").to_numpy()
    if "image" in table:
        return [data.parent / name for name in table["image"]], labels
    return table.to_numpy(np.uint8).reshape(-1, 28, 28), labels


_READERS = {"": _folder, ".npz": _npz, ".zip": _zip, ".gz": _tar, ".parquet": _parquet, ".csv": _table}
