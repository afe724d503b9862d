"""A data set as it is listed: which images there are, and what is known of them before any is decoded."""

import os
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np

TRAIN, VAL, TEST = 0, 1, 2
PART_NAMES = ("train", "val", "test")
UNLABELLED = -1
_READ_AHEAD_FILES, _READ_AHEAD_BYTES = 64, 1 << 18
_NUMBER = re.compile(r"([0-9]{1,100})")


class File(NamedTuple):
    """A file on disk, or a member of the zip archive at `path`."""

    path: str
    member: str | None = None

    def open(self) -> IO[bytes]:
        if self.member is None:
            return open(self.path, "rb", buffering=0)  # noqa: PTH123 (a Path for each of a million files is slow)
        return _archive(self.path, Path(self.path).stat().st_mtime_ns, os.getpid()).open(self.member)

    def read(self, opened: IO[bytes] | None = None) -> bytes:
        """The content, or nothing if it cannot be read: the survey then lists the image as skipped."""
        try:
            with opened or self.open() as stream:
                # Asking for the declared size keeps a member that lies about it from being inflated whole.
                return stream.read(self.size() if self.member else -1)
        except Exception:  # each of zip's compression methods has errors of its own
            return b""

    def size(self) -> int:
        status = Path(self.path).stat()
        if self.member is None:
            return status.st_size
        return _archive(self.path, status.st_mtime_ns, os.getpid()).getinfo(self.member).file_size


def read_files(files: Sequence[File]) -> Iterator[bytes]:
    """Each file's content. Asking for many at once makes small files that are not in memory four times as fast."""

    def ask_for(file: File) -> IO[bytes] | None:
        if sys.platform != "linux" or file.member:
            return None
        try:
            stream = file.open()
        except OSError:
            return None
        with suppress(OSError):
            os.posix_fadvise(stream.fileno(), 0, _READ_AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
        return stream

    for start in range(0, len(files), _READ_AHEAD_FILES):
        group = files[start : start + _READ_AHEAD_FILES]
        yield from map(File.read, group, list(map(ask_for, group)))


@lru_cache(maxsize=4)
def _archive(path: str, modified: int, process: int) -> zipfile.ZipFile:
    """One open archive for each process, as forked ones would share its file position."""
    return zipfile.ZipFile(path)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    label: str | None = field(default=None, compare=False)  # the class that lost it


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    names: list[str]  # relative to DATA; "train/17" for a row of an array
    images: list[File] | np.ndarray  # arrays are (n, height, width) or (n, height, width, channels)
    labels: np.ndarray  # indices into classes, or UNLABELLED
    classes: list[str]
    parts: np.ndarray | None = None  # TRAIN, VAL or TEST, when the data brings a split
    groups: np.ndarray | None = None  # images with one number stay on one side of every split
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    def subset(self, rows: Sequence[int] | np.ndarray) -> Self:
        """The images at these indices (or where this mask is true), with the same classes."""
        kept = np.arange(len(self))[rows]
        return replace(
            self,
            names=[self.names[row] for row in kept],
            images=self.images[kept] if isinstance(self.images, np.ndarray) else [self.images[row] for row in kept],
            labels=self.labels[kept],
            parts=None if self.parts is None else self.parts[kept],
            groups=None if self.groups is None else self.groups[kept],
        )


def number_labels(labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's index among the classes, and the classes in natural order."""
    classes = sorted(set(labels), key=natural_key)
    index = {name: position for position, name in enumerate(classes)}
    return np.array([index[label] for label in labels], dtype=np.int64), classes


def number_groups(keys: Sequence[Any]) -> np.ndarray:
    """One number for each distinct key; an image whose key is None is a group of its own."""
    first: dict[Any, int] = {}
    return np.array([row if key is None else first.setdefault(key, row) for row, key in enumerate(keys)], np.int64)


def natural_key(text: str) -> str:
    """Sorts 2 before 10 and ignores case; the text itself settles ties such as 7 and 007.

    A number is led by its length. Keys of a path's components can be joined, and then sort level by level.
    """
    pieces = _NUMBER.split(text.casefold())
    for place in range(1, len(pieces), 2):
        digits = pieces[place].lstrip("0")
        pieces[place] = f"\2{chr(len(digits))}{digits}"
    return f"{''.join(pieces)}\1{text}\0"


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
