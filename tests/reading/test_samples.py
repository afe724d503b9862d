import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.io import savemat
from sklearn.datasets import load_digits

from imgsweep.errors import InputError
from imgsweep.reading import samples
from imgsweep.reading.sources import open_dataset
from tests.making import idx, write

FACES = np.random.default_rng(0).integers(0, 256, (20, 64, 64), np.uint8)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that a server on loopback offers in place of every download."""
    folder = tmp_path / "site"
    for name in samples.DOWNLOADS:
        write(folder, name, content=gzip.compress(idx(FACES if "images" in name else np.arange(20, dtype=np.uint8))))
    savemat(folder / "olivettifaces.mat", {"faces": np.stack([face.ravel("F") for face in FACES], axis=1)})
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    for file in folder.iterdir():
        url = f"http://127.0.0.1:{server.server_port}/{file.name}"
        monkeypatch.setitem(samples.DOWNLOADS, file.name, (url, hashlib.sha256(file.read_bytes()).hexdigest()))
    monkeypatch.setenv("IMGSWEEP_DOWNLOADS", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield folder
    server.shutdown()
    server.server_close()


def test_digits_are_scikit_learns():
    dataset, reference = open_dataset("digits"), load_digits()
    np.testing.assert_array_equal(dataset.images, reference.images.astype(np.uint8), strict=True)
    np.testing.assert_array_equal(dataset.labels, reference.target)


@pytest.mark.parametrize(("name", "count", "classes"), [("mnist", 40, 20), ("olivetti", 20, 2)])
def test_a_download_happens_once(site, name, count, classes):
    open_dataset(name)
    for file in site.iterdir():
        file.unlink()
    dataset = open_dataset(name)
    assert (len(dataset), len(dataset.classes)) == (count, classes)
    np.testing.assert_array_equal(dataset.images[:20], FACES)


def test_a_wrong_download_is_refused_and_not_kept(site):
    write(site, "olivettifaces.mat", content=b"something else")
    with pytest.raises(InputError, match="SHA256"):
        open_dataset("olivetti")
    assert not list((site.parent / "cache").iterdir())


def test_offline_uses_only_what_is_there(site):
    with pytest.raises(InputError, match="without --offline"):
        open_dataset("olivetti", offline=True)
    assert not list(site.parent.glob("cache/*"))
    open_dataset("olivetti")
    assert len(open_dataset("olivetti", offline=True)) == 20
