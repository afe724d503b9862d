"""Fetching, from a hub of the tests' own."""

import hashlib
import socket
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from imgsweep.errors import Unavailable
from imgsweep.features.dino import hub

CONTENT = save({"numbers": np.arange(5.0)})
RELEASE = hub.Release(repository="makers/tiny", revision="a" * 40, sha256=hashlib.sha256(CONTENT).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(f"{self.command} {self.path.rpartition('/')[2]}")
        self.send_response(200 if self.path == f"/makers/tiny/resolve/{RELEASE.revision}/model.safetensors" else 403)
        self.send_header("X-Repo-Commit", RELEASE.revision)
        self.send_header("ETag", RELEASE.sha256)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    """Gives the client an empty cache, and a function that sets the hub's port."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def point(port):
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, f"http://127.0.0.1:{port}")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{port}")

    return point


@pytest.fixture
def requests(point_at):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        point_at(server.server_port)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.requests
        server.shutdown()


def test_it_is_fetched_once(requests):
    assert hub.checkpoint(RELEASE, offline=False)["numbers"].tolist() == [0, 1, 2, 3, 4]
    assert requests.count("GET model.safetensors") == 1
    requests.clear()
    for offline in (False, True):
        assert list(hub.checkpoint(RELEASE, offline=offline)) == ["numbers"]
    assert not requests


def test_offline_asks_nobody(requests):
    with pytest.raises(Unavailable, match="without --offline"):
        hub.checkpoint(RELEASE, offline=True)
    assert not requests


def test_other_content_is_refused(requests):
    with pytest.raises(Unavailable, match=r"damaged: delete (/|[A-Z]:)"):
        hub.checkpoint(replace(RELEASE, sha256="0" * 64), offline=False)


def test_a_refusal_is_named(requests):
    with pytest.raises(Unavailable, match=r"makers/other.*403"):
        hub.checkpoint(replace(RELEASE, repository="makers/other"), offline=False)


@pytest.mark.parametrize("fault", ["refuses", "never answers", "has no address"])
def test_a_hub_out_of_reach_is_given_up_soon(point_at, monkeypatch, fault):
    monkeypatch.setattr(hub, "PATIENCE_SECONDS", 0.3)
    over = Event()
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        point_at(port.getsockname()[1])
        if fault == "never answers":
            port.listen()
        if fault == "has no address":
            monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: over.wait(30) and [])
        start = time.monotonic()
        with pytest.raises(Unavailable, match="cannot be fetched"):
            hub.checkpoint(RELEASE, offline=False)
        over.set()
    assert time.monotonic() - start < 5
