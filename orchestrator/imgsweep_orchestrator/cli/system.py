"""The start of a command, on any system and from any shell."""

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


def start_processes(jobs: int | None, broker: str | None) -> None:
    """Those of a local run, so that their imports go on beside the command's own."""
    if not (broker or os.environ.get("IMGSWEEP_BROKER")):
        from imgsweep_tasks.spawning import start_early

        start_early(jobs or os.cpu_count() or 1)
