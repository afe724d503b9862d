"""Evens out how systems and shells start a command."""

import glob
import io
import os
import sys


def prepare_streams() -> None:
    """A closed stream swallows what it is given. On Windows a pipe gets UTF-8, as its code page lacks most letters."""
    for name in ("stdin", "stdout", "stderr"):  # in this order each takes its own descriptor, the lowest that is free
        stream = getattr(sys, name)
        if stream is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r+", encoding="utf-8", errors="replace"))
        elif sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def expand_wildcards(paths: list[str]) -> list[str]:
    """Windows' shells leave that to the program. Typer would do it for every argument, even a quoted --include."""
    if sys.platform != "win32":
        return paths
    patterns = {path: path.replace("[", "[[]") for path in paths}  # brackets are plain letters there
    return [found for path in paths for found in sorted(glob.glob(patterns[path])) or [path]]  # noqa: PTH207
