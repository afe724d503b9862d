"""Runs a sweep across two network namespaces that share only Redis and S3, and cuts the link between them for 20 s.

sudo python -m benchmarks.network_cut DATA      (Linux; needs `ip`, `unshare`, `redis-server` and SeaweedFS's `weed`)

The near side has Redis, S3 and the orchestrator. The far side has the workers, which see neither the images nor the
near side's files. A second sweep then has its orchestrator on the far side too.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.cluster.harness import Cluster, until

NEAR, FAR, CUT_SECONDS = "10.77.0.1", "10.77.0.2", 20
GRID = ["--feature", "color", "--model", f"bernoulli threshold={','.join(str(n / 400) for n in range(60))}"]
GRID += ["--model", "knn", "--model", "svm"]
PASSWORD = "across-the-link"


def sh(command, prefix=()):
    subprocess.run([*prefix, "sh", "-ec", command], check=True)


def far_side(cluster):
    """The words that run a command there. Nothing but one link leads out of either namespace."""
    holder = cluster.start("far", ["unshare", "--net", "sh", "-c", "echo up; exec sleep infinity"])
    holder.says("up")
    there = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    sh(f"ip link add near type veth peer name far netns {holder.pid}; ip address add {NEAR}/24 dev near")
    sh("ip link set lo up; ip link set near up")
    sh(f"ip address add {FAR}/24 dev far; ip link set lo up; ip link set far up", there)
    return there


def cut_during(cluster, run):
    before = len(cluster.starts())
    until(lambda: len(cluster.starts()) > before + 10)
    sh("ip link set near down")
    time.sleep(CUT_SECONDS)
    assert run.poll() is None, run.output
    sh("ip link set near up")
    mended = time.monotonic()
    found = run.findings()
    print(f"The sweep ended {time.monotonic() - mended:.0f} s after the link returned.")
    return found


def main(data):
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        there = far_side(cluster)
        expected = cluster.run(data, *GRID, "--jobs", 2, "--store", "undisturbed").findings()
        cluster.fault("slow")
        cluster.start_redis("--bind", "127.0.0.1", NEAR, password=PASSWORD)
        cluster.start_s3(NEAR)
        cluster.broker = cluster.broker.replace("127.0.0.1", NEAR)
        hide = 'for dir in "$0" s3 undisturbed; do mount -t tmpfs none "$dir"; done; exec "$@"'
        cluster.workers(2, prefix=[*there, "unshare", "--mount", "sh", "-ec", hide, data])
        for prefix in ((), there):
            assert cut_during(cluster, cluster.run(data, *GRID, prefix=prefix)) == expected, "the results differ"
            cluster.imgsweep("clean").ends()
    print(f"Both sweeps outlasted a cut of {CUT_SECONDS} s, and equal the undisturbed one.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[-1] != "--inside":
        os.execvp("unshare", ["unshare", "--net", sys.executable, "-m", __spec__.name, sys.argv[1], "--inside"])
    main(Path(sys.argv[1]).resolve())
