"""A container's first process. It takes on the user who owns the checkout, and then becomes `imgsweep`."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

NOBODY = 65534
STORE = Path(".imgsweep")
WITHOUT_TASKS = {"worker", "status", "cancel", "clean", "--help", "--version", "--dry-run"}


def main(args: list[str]) -> None:
    if os.getuid() == 0:
        _leave_root(worker=args[:1] == ["worker"])
    if args and WITHOUT_TASKS.isdisjoint(args) and (broker := os.environ.get("IMGSWEEP_BROKER")):
        _see_to_a_worker(broker)
    os.execvp("imgsweep", ["imgsweep", *args])


def _leave_root(*, worker: bool) -> None:
    compose_file = Path("docker-compose.yml")  # a worker sees no more of the checkout than this, and the store
    checkout = (compose_file if compose_file.exists() else Path()).stat()
    user = checkout.st_uid
    store_user = user or (0 if _is_rootless() else NOBODY)
    if compose_file.exists() or STORE.is_dir():  # even if it is not there: Docker may make it at any moment
        _hand_over(store_user, checkout.st_gid)
    if worker:
        user = STORE.stat().st_uid if STORE.is_dir() else store_user  # Docker Desktop may ignore a change of owner
    if user:
        os.setgroups([])
        os.setgid(checkout.st_gid)
        os.setuid(user)


def _is_rootless() -> bool:
    """Then root in here is the plain user who started Docker, and any other user would lock them out."""
    _, root_outside, *_ = Path("/proc/self/uid_map").read_text().split()
    return root_outside != "0"


def _hand_over(user: int, group: int) -> None:
    """Docker makes a missing folder root's. Whoever owns the folders may replace and delete the files in them."""
    for folder in (STORE, STORE / "id", STORE / "entries"):
        with suppress(OSError):  # the command itself says what is wrong with its store
            folder.mkdir(exist_ok=True)
            if folder.lstat().st_uid in (0, NOBODY):
                os.lchown(folder, user, group)


def _see_to_a_worker(broker: str) -> None:
    """Starts one in this container unless any answers. Were compose to start it, it would stop all the others."""
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from imgsweep_worker.app import make_app

    with suppress(OperationalError, RedisError), make_app(broker) as app:  # the command itself says that Redis is away
        if not app.control.ping(timeout=1, limit=1):
            print("No worker is up, so one starts in this container.", file=sys.stderr)
            quiet = subprocess.DEVNULL
            worker = subprocess.Popen(["imgsweep", "worker"], stdout=quiet, stderr=quiet, start_new_session=True)
            while worker.poll() is None and not app.control.ping(timeout=0.2, limit=1):
                pass


if __name__ == "__main__":
    main(sys.argv[1:])
