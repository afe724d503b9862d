"""A container's first process. It takes on the user who owns the checkout, and then becomes `imgsweep`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

NOBODY = 65534


def main(args: list[str]) -> None:
    if os.getuid() == 0:
        checkout = Path().stat()
        user, group = checkout.st_uid, checkout.st_gid
        if user == 0 and args[:1] == ["worker"]:
            user = NOBODY
            os.umask(0o002)  # under rootless Docker, root's group is the host user's
        if "://" not in (store := os.environ.get("IMGSWEEP_STORE") or ".imgsweep"):
            _hand_over(Path(store), user or NOBODY, group)
        os.setgroups([])
        os.setgid(group)
        os.setuid(user)
    os.execvp("imgsweep", ["imgsweep", *args])


def _hand_over(store: Path, user: int, group: int) -> None:
    """Docker makes a missing folder root's. Whoever owns the folders may replace and delete the files in them."""
    for folder in (store, store / "id", store / "entries"):
        with suppress(OSError):  # the command itself says what is wrong with its store
            folder.mkdir(mode=0o775, exist_ok=True)
            if folder.lstat().st_uid == 0:
                os.lchown(folder, user, group)


if __name__ == "__main__":
    main(sys.argv[1:])
