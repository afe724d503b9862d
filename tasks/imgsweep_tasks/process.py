"""Settings of a process that reads images or runs units."""

import ctypes
import sys
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's names


def allow_many_open_files() -> None:
    """Every shard of a memory-mapped matrix holds a file descriptor."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def reuse_freed_memory() -> None:
    """glibc hands a large buffer back as soon as it is freed, and the kernel then has to clear pages for the next."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 << 20)
