"""Windows' rule for files, imposed on this process under Linux; and what lets tests run on Windows itself."""

import errno
import os
import re
import sys
from pathlib import Path

import psutil
import pytest

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs links, pipes, limits or names that Windows lacks"
)


def allowed(name):
    """A hostile name for a file, without the characters that this system forbids."""
    return re.sub(r'[<>:"?*\x00-\x1f]', "_", name) if sys.platform == "win32" else name


def is_in_use(path):
    name = os.path.realpath(path)
    mapped = Path("/proc/self/maps").read_text()
    return f"{name}\n" in mapped or name in {file.path for file in psutil.Process().open_files()}


@pytest.fixture
def windows(monkeypatch):
    """A file that is open or mapped can be neither renamed, replaced nor deleted."""

    def guarded(change):
        def attempt(*paths, **options):
            if any(map(is_in_use, paths)):
                raise PermissionError(errno.EACCES, "The file is in use")
            return change(*paths, **options)

        return attempt

    if sys.platform == "linux":
        for name in ("rename", "replace", "unlink"):
            monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    elif sys.platform != "win32":
        pytest.skip("only Linux and Windows tell which files are in use")
