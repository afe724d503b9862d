"""Data sets known by name. Downloads are checked against their SHA-256 and kept in the user's cache folder."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from imgsweep.errors import InputError, Unavailable
from imgsweep.reading.arrays import join_parts
from imgsweep.reading.dataset import TRAIN, Dataset
from imgsweep.reading.files import File
from imgsweep.reading.idx import read_idx_set

_MNIST_SITE = "https://storage.googleapis.com/cvdf-datasets/mnist"
_MNIST_SUMS = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
DOWNLOADS = {  # file name: address and SHA-256
    **{name: (f"{_MNIST_SITE}/{name}", checksum) for name, checksum in _MNIST_SUMS.items()},
    "olivettifaces.mat": (
        "https://ndownloader.figshare.com/files/5976027",
        "b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794",
    ),
}


def _digits(offline: bool) -> Dataset:
    """scikit-learn's bundled file, found without paying for the import."""
    package = find_spec("sklearn")
    assert package and package.origin
    rows = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",", dtype=np.uint8)
    return join_parts({TRAIN: (rows[:, :-1].reshape(-1, 8, 8), rows[:, -1])}, source="digits")


def _mnist(offline: bool) -> Dataset:
    return read_idx_set({name: File(_fetch(name, offline)) for name in _MNIST_SUMS})


def _olivetti(offline: bool) -> Dataset:
    from scipy.io import loadmat

    columns = loadmat(_fetch("olivettifaces.mat", offline))["faces"]  # a face a column, itself stored column by column
    faces = columns.reshape(64, 64, -1).T.astype(np.uint8)
    return join_parts({TRAIN: (faces, np.arange(len(faces)) // 10)}, source="olivetti")


def _fetch(name: str, offline: bool) -> str:
    import pooch

    url, checksum = DOWNLOADS[name]
    folder = os.environ.get("IMGSWEEP_DOWNLOADS") or pooch.os_cache("imgsweep")

    def refuse(*request: object) -> None:
        raise Unavailable(f"{name} has not been downloaded yet. Run once without --offline, or put it in {folder}.")

    try:
        return pooch.retrieve(
            url, f"sha256:{checksum}", fname=name, path=folder, downloader=refuse if offline else None
        )
    except Unavailable:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot download {url} ({error}). Try again, or put it in {folder} as {name}.") from error


NAMED: dict[str, Callable[[bool], Dataset]] = {"digits": _digits, "mnist": _mnist, "olivetti": _olivetti}
