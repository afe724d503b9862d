"""A store in a folder: one file an entry."""

import errno
import os
import re
import time
import uuid
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from imgsweep.errors import ImgsweepError, InputError
from imgsweep.matrix import Arrays
from imgsweep.params import Params
from imgsweep_tasks.store.entry import Damaged, read_arrays, read_header, write_entry

T = TypeVar("T")
R = TypeVar("R")

KEY = re.compile(r"[0-9a-f]{32}")
OWN_FILE = re.compile(r"[0-9a-f]{32}(\.part)?")
MARK = re.compile(r"[0-9a-f]{12}")  # names the empty file in `id/` that makes a folder a store
PAUSES = (0.01, 0.05, 0.2, 0.5, 1)


class LostEntry(ImgsweepError):
    """An entry that the run relied on is missing or damaged. Planning the run again computes it anew."""


class StoreError(ImgsweepError):
    """The store cannot be used, as when its disk is full."""


def when_free(use: Callable[[], R]) -> R:
    """Windows denies renaming or deleting a file while any process has it open, and opening one on its way out."""
    for pause in PAUSES:
        with suppress(PermissionError):
            return use()
        time.sleep(pause)
    return use()


def new_mark() -> str:
    return uuid.uuid4().hex[:12]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.location = str(self.folder)
        self.wary = False  # if set, an entry has a header only once all of it has been verified

    def identity(self) -> str:
        """Tells this store from any other, wherever it is mounted. Creates the store if there is none."""
        try:
            when_free(self._make_folders)  # one that Docker has just made is root's, until a worker hands it over
            while not (names := self._marks()):
                (self.folder / "id" / new_mark()).touch()
            return min(names)  # if two processes made one at once, they come to agree
        except OSError as error:
            raise InputError(f"cannot use {self.location} as the store ({error.strerror}); see --store") from error

    def exists(self) -> bool:
        return bool(self._marks())

    def each(self, request: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Many requests to this store: side by side, where that is faster."""
        return list(map(request, items))

    def headers(self, keys: Sequence[str]) -> list[Params | None]:
        return self.each(self.header, keys)

    def header(self, key: str) -> Params | None:
        """An entry's `result` and `seconds`, or None if it has to be computed."""
        try:
            if self.wary:
                self.arrays(key)
            return read_header(lambda count: self._first_bytes(key, count))
        except (OSError, Damaged, LostEntry):
            return None

    def result(self, key: str) -> Params:
        if (header := self.header(key)) is None:
            raise self._lost(key)
        return header["result"]

    def arrays(self, key: str, only: Container[str] | None = None) -> Arrays:
        """All of an entry's, or `only` those of these names: the others are then neither read nor verified."""
        try:
            with self._open(key) as file:
                return read_arrays(file, only)
        except FileNotFoundError:
            raise self._lost(key) from None
        except Damaged:
            pass  # not here: the error holds on to the file's map, under which Windows deletes nothing
        self.discard(key)
        raise self._lost(key)

    def all_arrays(self, keys: Sequence[str]) -> list[Arrays]:
        return self.each(self.arrays, keys)

    def copies(self, keys: Sequence[str], names: Container[str]) -> list[Arrays]:
        """A few arrays of each entry. Unlike views, they keep no file mapped."""
        return self.each(lambda key: {name: array.copy() for name, array in self.arrays(key, names).items()}, keys)

    def put(self, key: str, result: Params, arrays: Arrays, seconds: float = 0) -> None:
        """Write an entry whole or not at all. If the power fails before it reaches the disk, its checksums tell."""
        self._write(key, lambda file: write_entry(file, {"result": result, "seconds": seconds}, arrays))

    def discard(self, key: str) -> None:
        with suppress(FileNotFoundError, PermissionError):  # the process that has it open finds the damage too
            when_free(self._path(key).unlink)

    def sizes(self) -> dict[str, int]:
        """The bytes of each entry, and of what interrupted writes left behind."""
        sizes = {}
        for path in (self.folder / "entries").glob("*"):
            with suppress(FileNotFoundError):
                if OWN_FILE.fullmatch(path.name):
                    sizes[path.name] = path.stat().st_size
        return sizes

    def clear(self) -> None:
        """Delete every entry that can be deleted, and raise if any is left."""
        refusals = []
        for name in Store.sizes(self):
            try:
                (self.folder / "entries" / name).unlink(missing_ok=True)
            except OSError as error:
                refusals.append(error.strerror)
        if refusals:
            raise StoreError(
                f"could not delete {len(refusals):,} of the entries in {self.folder} ({refusals[0]}); "
                "a run may still be using them"
            )

    def _make_folders(self) -> None:
        (self.folder / "entries").mkdir(parents=True, exist_ok=True)
        (self.folder / "id").mkdir(exist_ok=True)
        if not os.access(self.folder / "entries", os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    def _marks(self) -> list[str]:
        return [path.name for path in (self.folder / "id").glob("*") if MARK.fullmatch(path.name)]

    def _path(self, key: str) -> Path:
        if not isinstance(key, str) or not KEY.fullmatch(key):
            raise ImgsweepError(f"{key!r} is not a key of the store")
        return self.folder / "entries" / key

    def _open(self, key: str) -> BinaryIO:
        return when_free(lambda: self._path(key).open("rb"))

    def _first_bytes(self, key: str, count: int) -> bytes:
        with self._path(key).open("rb") as file:
            return file.read(count)

    def _write(self, key: str, fill: Callable[[BinaryIO], object]) -> None:
        path = self._path(key)
        draft = path.with_name(f"{uuid.uuid4().hex}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                fill(file)
            when_free(lambda: self._put_in_place(draft, key))
        except OSError as error:
            if not draft.exists() and isinstance(error, FileNotFoundError):  # the store was cleaned meanwhile
                raise self._lost(key) from None
            raise StoreError(
                f"cannot write to the store in {self.folder}: {error.strerror}. Make room (`imgsweep clean`) or choose "
                "another place (--store), then run the same command again"
            ) from error
        finally:
            with suppress(OSError):
                draft.unlink()

    def _put_in_place(self, draft: Path, key: str) -> None:
        try:
            draft.replace(self._path(key))
        except PermissionError:  # on Windows, another run has mapped its own copy; if that is sound, it serves as well
            if not self._is_sound(key):
                raise

    def _is_sound(self, key: str) -> bool:
        with suppress(OSError, Damaged), self._path(key).open("rb") as file:
            read_arrays(file)
            return True
        return False

    def _lost(self, key: str) -> LostEntry:
        return LostEntry(f"entry {key} of the store {self.location} is missing or damaged")
