import sys
from contextlib import closing

import pytest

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


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The findings of the usual sweep, from one local process."""
    with closing(Cluster(tmp_path_factory.mktemp("undisturbed"))) as cluster:
        return cluster.run(*sweep(), "--jobs", 1).findings()
