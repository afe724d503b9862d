"""Whom a container works as, and whose the store is. A real user namespace stands for rootless Docker."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root can be other users")

USER, NOBODY, FIRST_SUB_UID = 1234, 65534, 100_000
CONTAINER = """
import ctypes, os, sys
from imgsweep_worker import entrypoint

engine, command = sys.argv[1:]
if engine == "rootless":
    if ctypes.CDLL(None).unshare(0x10000000):
        sys.exit()
    input("waiting for the maps\\n")
    os.setgid(0)
    os.setuid(0)
if engine == "desktop":
    os.lchown = lambda *_: None
os.execvp = lambda *_: open(".imgsweep/entries/written", "w").close()
entrypoint.main([command])
"""


@pytest.mark.parametrize(
    ("engine", "command", "checkout", "store", "writer"),
    [
        ("rootful", "worker", USER, 0, USER),
        ("rootful", "run", USER, 0, USER),
        ("rootful", "worker", 0, 0, NOBODY),
        ("rootless", "worker", USER, USER, USER),
        ("rootless", "run", USER, USER, USER),
        ("rootless", "worker", USER, FIRST_SUB_UID + NOBODY - 1, USER),
        ("desktop", "worker", 0, 0, 0),
    ],
)
def test_the_store_stays_usable_by_the_checkouts_owner(tmp_path, engine, command, checkout, store, writer):
    tmp_path.chmod(0o755)
    (tmp_path / "docker-compose.yml").touch()
    (tmp_path / ".imgsweep").mkdir()
    os.chown(tmp_path / "docker-compose.yml", checkout, checkout)
    os.chown(tmp_path / ".imgsweep", store, store)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", CONTAINER, engine, command], cwd=tmp_path, env={}, **pipes
    ) as container:
        if engine == "rootless":
            if not container.stdout.readline():
                pytest.skip("this system allows no user namespaces")
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{container.pid}/{name}").write_text(f"0 {USER} 1\n1 {FIRST_SUB_UID} 65536\n")
        container.communicate(b"\n")
    assert container.returncode == 0
    paths = [tmp_path / ".imgsweep", *(tmp_path / ".imgsweep").rglob("*")]
    assert len(paths) == 4 and {path.stat().st_uid for path in paths} == {writer}
