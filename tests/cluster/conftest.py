import os
import shutil
import sys
from contextlib import closing
from importlib.util import find_spec

import pytest

from imgsweep.s3.client import forget_login
from tests.cluster.harness import Cluster, sweep

collect_ignore_glob = ["*"] if sys.platform == "win32" else []  # they need Redis, and groups of processes


@pytest.fixture
def machine(tmp_path):
    """With no Redis yet."""
    with closing(Cluster(tmp_path)) as cluster:
        yield cluster


@pytest.fixture
def cluster(machine):
    machine.start_redis()
    return machine


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not (shutil.which("weed") and find_spec("obstore")) and os.environ.get("CI") != "true":
        pytest.skip("it needs SeaweedFS (`weed`) on the PATH, and the extra `s3`")
    with closing(Cluster(tmp_path_factory.mktemp("s3"))) as cluster:
        cluster.start_s3()
        cluster.start_redis()
        yield cluster


@pytest.fixture
def logged_in(s3, monkeypatch):
    """The test's own process uses that server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in [name for name in s3.env if name.startswith("AWS_")]:
        monkeypatch.setenv(name, s3.env[name])
    forget_login()
    yield
    forget_login()


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The findings of the usual sweep, from one local process."""
    with closing(Cluster(tmp_path_factory.mktemp("undisturbed"))) as cluster:
        return cluster.run(*sweep(), "--jobs", 1).findings()
