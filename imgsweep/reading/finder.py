"""Finds the image that a cell of a label table names."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from imgsweep.reading.files import File
from imgsweep.reading.listing import Listing, Wanted, fault, is_image, stem


class Finder:
    """Looks a path up as it is written, and otherwise by its ending among the images near the table."""

    def __init__(self, list_files: Callable[[], Listing], wanted: Wanted, *, folder: Path | None = None) -> None:
        self.wanted = wanted
        self.found = Listing()  # every file that a cell has led to
        self._list_files = list_files  # put off, as a table with full paths may lie in a huge folder
        self._folder = folder

    def find(self, cell: str) -> list[str]:
        """The names of the images that match best: those that share most of the end of the path."""
        path = posixpath.normpath(cell.replace("\\", "/"))
        if self._folder and is_image(path) and "\0" not in path and len(path) < 4096:
            location = posixpath.join(self._folder, path)
            if fault(location) is None:
                self.found.files[path] = File(location)
                return [path]
        components = _fold(path).split("/")
        for start in range(len(components)):
            names = self._by_ending.get("/".join(components[start:]), [])
            # Folders that the table names may be missing here, but must not be contradicted.
            names = [name for name in names if not start or name.count("/") < len(components) - start]
            if names:
                names = [path] if path in names else names
                for name in names:
                    self.found.files[name] = self._listing.files[name]
                    if name in self._listing.faults:
                        self.found.faults[name] = self._listing.faults[name]
                return [name for name in names if self.wanted(name)] or names[:1]
        return self.find(cell[:-2]) if re.fullmatch(r"\d+\.0", cell) else []  # pandas writes ids so beside a gap

    def unnamed(self) -> int:
        """How many images near the table no cell has led to, if they were ever listed."""
        listed = self._listing.images(self.wanted) if "_listing" in vars(self) else []
        return sum(name not in self.found.files for name in listed)

    @cached_property
    def _listing(self) -> Listing:
        return self._list_files()

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in sorted(filter(is_image, self._listing.files)):
            components = _fold(name).split("/")
            for start in range(len(components)):
                ending = "/".join(components[start:])
                index[ending].append(name)
                index[stem(ending)].append(name)
        return index


def _fold(path: str) -> str:
    """Windows ignores case, and a Mac stores accents as separate characters."""
    return unicodedata.normalize("NFKC", path).casefold()
