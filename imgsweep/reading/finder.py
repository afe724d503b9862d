"""Finds the image that a cell of a label table names."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from os.path import join
from pathlib import Path
from urllib.parse import unquote

from imgsweep.reading.files import File
from imgsweep.reading.listing import DICOM_SUFFIXES, Listing, Wanted, fault, is_image, stem, suffix

_LONGEST_PATH = 4096
_WHOLE_NUMBER = re.compile(r"(\d+)([.,]0+)?")  # pandas writes ids as 3.0 beside a gap


class Finder:
    """Looks a path up as it is written, and otherwise by its ending among the images near the table."""

    def __init__(self, list_files: Callable[[], Listing], wanted: Wanted, *, folder: Path | None = None) -> None:
        self.wanted = wanted
        self.found = Listing()  # every file that a cell has led to
        self._list_files = list_files  # put off, as a table with full paths may lie in a huge folder
        self._folder = folder

    def find(self, cell: str, *, under: str = "") -> list[str]:
        """The names of the images in the folder `under` that match best."""
        path = _as_path(cell)
        if file := self._on_disk(path):
            self.found.files[path] = file
            return [path]
        return self._take(self._matches(path, under))

    def find_upload(self, name: str) -> list[str]:
        """By the name that an image was given on a web server, which has no spaces or brackets."""
        return self._take(self._by_upload_name.get(_as_uploaded(name), []))

    def knows(self, cell: str) -> bool:
        path = _as_path(cell)
        return bool(self._on_disk(path) or self._matches(path, ""))

    def unnamed(self) -> int:
        """How many images near the table no cell has led to, if they were ever listed."""
        listed = self.listing.images(self.wanted) if "listing" in vars(self) else []
        return sum(name not in self.found.files for name in listed)

    @cached_property
    def listing(self) -> Listing:
        return self._list_files()

    def _on_disk(self, path: str) -> File | None:
        if not (self._folder and is_image(path)) or "\0" in path:
            return None
        location = join(self._folder, path)  # noqa: PTH118 (the system's own rules say whether C:/a.png is absolute)
        return File(location) if fault(location) is None else None

    def _matches(self, path: str, under: str) -> list[str]:
        """Those that share most of the end of the path; or else those with the same number, however padded."""
        components = _fold(path).split("/")
        for start in range(len(components)):
            names = [name for name in self._by_ending.get("/".join(components[start:]), []) if name.startswith(under)]
            # Folders that the table names may be missing here, but must not be contradicted.
            names = [name for name in names if not start or name[len(under) :].count("/") < len(components) - start]
            if names:
                return [path] if path in names else names
        number = _WHOLE_NUMBER.fullmatch(path)
        if number and number[2]:
            return self._matches(number[1], under)
        names = self._by_number.get(number[1].lstrip("0"), []) if number else []
        return [name for name in names if name.startswith(under)]

    def _take(self, names: list[str]) -> list[str]:
        for name in names:
            self.found.add(name, self.listing.files[name], self.listing.faults.get(name))
        names = [name for name in names if self.wanted(name)] or names[:1]
        if len(names) > 1:  # a picture that was exported from a DICOM file stands for it
            names = [name for name in names if suffix(name) not in DICOM_SUFFIXES] or names
        return names

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        def endings(name: str) -> list[str]:
            components = _fold(name).split("/")
            whole = ["/".join(components[start:]) for start in range(len(components))]
            return whole + [stem(ending) for ending in whole]

        return self._index(endings)

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        return self._index(lambda name: [stem(posixpath.basename(name)).lstrip("0")])

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        return self._index(lambda name: [_as_uploaded(posixpath.basename(name))])

    def _index(self, keys: Callable[[str], list[str]]) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in sorted(filter(is_image, self.listing.files)):
            for key in keys(name):
                index[key].append(name)
        return index


def label_studio_name(cell: str) -> str:
    """The file's own name in /data/upload/1/1f0c2b7e-name.jpg or /data/local-files/?d=photos%2Fname.jpg."""
    return re.sub(r"^[0-9a-f]{8}-", "", posixpath.basename(_as_path(unquote(cell))).removeprefix("?d="))


def _as_path(cell: str) -> str:
    return posixpath.normpath(cell[:_LONGEST_PATH].replace("\\", "/"))


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^\w.-]", "", _fold(name).replace(" ", "_"))


def _fold(path: str) -> str:
    """Windows ignores case, and a Mac stores accents as separate characters."""
    return unicodedata.normalize("NFKC", path).casefold()
