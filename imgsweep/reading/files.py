"""Reading files, on disk, in S3, in an archive or in memory."""

import io
import os
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from imgsweep import s3

_READ_AHEAD_FILES, _READ_AHEAD_BYTES = 64, 1 << 18


class File(NamedTuple):
    """A file on disk or in S3, or one that lies inside the file at `path`."""

    path: str
    member: str | None = None  # of a zip archive
    span: tuple[int, int] | None = None  # where it starts in a plain tar archive, and its size
    content: bytes | None = None  # held in memory, as it cannot be reached by itself
    length: int | None = None  # as it was listed in S3
    etag: str | None = None  # likewise: no other version of the object is ever read

    @property
    def in_s3(self) -> bool:
        return self.path.startswith(s3.SCHEME)

    @property
    def is_whole(self) -> bool:
        """Whether its path alone leads to it."""
        return self.member is None and self.span is None and self.content is None

    def open(self) -> IO[bytes]:
        if self.content is not None:
            return io.BytesIO(self.content)
        if self.member is not None:
            return open_zip(self.path).open(self.member)
        if self.in_s3:
            return io.BytesIO(s3.read(self.path, etag=self.etag))
        stream = open(self.path, "rb", buffering=0)  # noqa: PTH123, SIM115 (a Path for each of a million files is slow)
        if self.span is None:
            return stream
        with stream:
            stream.seek(self.span[0])
            return io.BytesIO(stream.read(self.span[1]))

    def read(self, opened: IO[bytes] | None = None) -> bytes:
        """The content, or nothing if it cannot be read: the survey then lists the image as skipped."""
        try:
            with opened or self.open() as stream:
                # Asking for the declared size keeps a member that lies about it from being inflated whole.
                return stream.read(self.size() if self.member else -1)
        except s3.S3Error:  # no fault of this file's
            raise
        except Exception:  # each of zip's compression methods has errors of its own
            return b""

    def start(self, count: int) -> bytes:
        """The first bytes, or nothing if they cannot be read."""
        try:
            if self.in_s3 and self.is_whole:
                return s3.read(self.path, first=count, etag=self.etag)
            with self.open() as stream:
                return stream.read(count)
        except s3.S3Error:
            raise
        except Exception:
            return b""

    def size(self) -> int:
        if self.content is not None:
            return len(self.content)
        if self.span is not None:
            return self.span[1]
        if self.length is not None:
            return self.length
        return (
            Path(self.path).stat().st_size
            if self.member is None
            else open_zip(self.path).getinfo(self.member).file_size
        )


def read_files(files: Sequence[File]) -> Iterator[bytes]:
    """Each file's content. Asking for many at once makes small files that are not in memory four times as fast."""

    def ask_for(file: File) -> IO[bytes] | None:
        if sys.platform != "linux" or not file.is_whole:
            return None
        try:
            stream = file.open()
        except OSError:
            return None
        with suppress(OSError):
            os.posix_fadvise(stream.fileno(), 0, _READ_AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
        return stream

    if files and files[0].in_s3 and files[0].is_whole:
        yield from s3.side_by_side(File.read, files)
        return
    for start in range(0, len(files), _READ_AHEAD_FILES):
        group = files[start : start + _READ_AHEAD_FILES]
        yield from map(File.read, group, list(map(ask_for, group)))


def open_zip(path: str) -> zipfile.ZipFile:
    """It stays open, as to read its directory takes long."""
    status = os.stat(path)  # noqa: PTH116 (a Path for each member is slow)
    return _archive(path, (status.st_ino, status.st_size, status.st_mtime_ns), os.getpid())


@lru_cache(maxsize=4)
def _archive(path: str, version: tuple[int, ...], process: int) -> zipfile.ZipFile:
    """One open archive for each process, as forked ones would share its file position."""
    return zipfile.ZipFile(path)
