"""Where a process may read images: anywhere on the user's own machine, and on a worker where it was started with."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from imgsweep import s3
from imgsweep.errors import InputError
from imgsweep.reading.files import File
from imgsweep.reading.listing import fault


class OutOfReach(InputError):
    """This process may not read a file, or cannot."""


@dataclass(frozen=True)
class Reach:
    places: tuple[str, ...] | None = ()  # prefixes in S3, and folders with no link in their path; None for anywhere

    @classmethod
    def of(cls, places: Iterable[str]) -> "Reach":
        return cls(tuple(s3.checked_url(place, "--data") if s3.is_url(place) else _folder(place) for place in places))

    def covers(self, path: str) -> bool:
        return self._resolved(path) is not None

    def admit(self, file: File) -> File:
        """The file to open in its place, past any links."""
        if (path := self._resolved(file.path)) is None:
            raise OutOfReach(f"{file.path} lies outside the --data that this worker was started with")
        if not file.in_s3 and (reason := fault(path)):
            raise OutOfReach(f"cannot read {file.path}: {reason}")
        return file._replace(path=path)

    @cached_property
    def _starts(self) -> tuple[str, ...]:
        ends = {place: "/" if s3.is_url(place) else os.sep for place in self.places or ()}
        return tuple(place.removesuffix(end) + end for place, end in ends.items())

    def _resolved(self, path: str) -> str | None:
        if self.places is None:
            return path
        if path.startswith(s3.SCHEME):
            return path if path.startswith(self._starts) and not s3.has_dots(path) else None
        real = os.path.realpath(path)
        return real if real.startswith(self._starts) else None


NOWHERE, ANYWHERE = Reach(), Reach(None)


def _folder(place: str) -> str:
    folder = os.path.expanduser(place)  # noqa: PTH111 (Path's own raises for ~nobody)
    if not place or not Path(folder).is_dir():
        raise InputError(f"--data takes a folder or s3://BUCKET/PREFIX, and there is no folder {place!r}")
    return os.path.realpath(folder)
