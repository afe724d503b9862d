"""A store in S3, for machines that share no disk. Each keeps the entries that it used last in a bounded cache."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from platformdirs import user_cache_path

from imgsweep import s3
from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep_tasks.store.entry import Damaged, read_header
from imgsweep_tasks.store.folder import MARK, OWN_FILE, Store, StoreError, new_mark, when_free

T = TypeVar("T")
R = TypeVar("R")

CACHE_GB = "10"
LISTED_FROM, LISTED_A_KEY = 100, 5  # keys that are asked for at once; entries that are worth listing for each
BLOCK_BYTES = 4096  # the least that a file takes
TRIM_SHARE = 0.02  # of the cache: a process trims it whenever it has added this much


@contextmanager
def _as_store_error() -> Iterator[None]:
    """A refusal stops the run, and not just the unit that met it."""
    try:
        yield
    except s3.S3Error as error:
        raise StoreError(str(error)) from None


class RemoteStore(Store):
    """Only S3 says what is done. The base class's folder is the cache, which all stores share: keys name content."""

    _added = float("inf")  # bytes that this process has cached since it last trimmed

    def __init__(self, url: str) -> None:
        location = s3.checked_url(url, "--store")
        if not re.fullmatch(r"\d+(\.\d+)?", gigabytes := os.environ.get("IMGSWEEP_CACHE_GB") or CACHE_GB):
            raise InputError(f"IMGSWEEP_CACHE_GB cannot be {gigabytes!r}: give a number, such as {CACHE_GB}")
        super().__init__(Path(os.environ.get("IMGSWEEP_CACHE") or user_cache_path("imgsweep") / "s3"))
        self.location = location
        self.cache_bytes = float(gigabytes) * 1e9
        self.proven = False  # it has told its identity, so its address is right

    def identity(self) -> str:
        try:
            while not (names := self._marks()):
                s3.upload(b"", f"{self.location}/id/{new_mark()}")
        except FileNotFoundError:
            raise InputError(f"cannot use the store {self.location}: check that its bucket exists") from None
        self.proven = True
        return min(names)

    def each(self, request: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return list(s3.side_by_side(request, items))

    def headers(self, keys: Sequence[str]) -> list[Params | None]:
        absent = self._absent(keys) if len(keys) >= LISTED_FROM and self.proven else set()
        asked = [key for key in keys if key not in absent]
        found = dict(zip(asked, super().headers(asked), strict=True))
        return [found.get(key) for key in keys]

    def result(self, key: str) -> Params:
        with suppress(OSError, Damaged):
            return read_header(lambda count: Store._first_bytes(self, key, count))["result"]
        return super().result(key)

    @_as_store_error()
    def discard(self, key: str) -> None:
        super().discard(key)
        with suppress(FileNotFoundError):
            s3.delete(self._object(key))

    def sizes(self) -> dict[str, int]:
        return {name: size for name, size in self._list("entries").items() if OWN_FILE.fullmatch(name)}

    def clear(self) -> None:
        def is_refused(name: str) -> bool:
            try:
                with suppress(FileNotFoundError):
                    s3.delete(f"{self.location}/entries/{name}")
            except s3.S3Error:
                return True
            return False

        if refused := sum(self.each(is_refused, list(self.sizes()))):
            raise StoreError(
                f"could not delete {refused:,} of the entries in {self.location}; "
                "check that these credentials may delete objects"
            )
        super().clear()

    @_as_store_error()
    def _absent(self, keys: Sequence[str]) -> set[str]:
        """Those that a listing rules out, for a hundredth of the cost of asking. That of a large store is cut short."""
        listed: list[str] = []
        for page in s3.list_objects(f"{self.location}/entries", patient=True):
            listed += [key.rpartition("/")[2] for key in page.keys]
            if len(listed) > LISTED_A_KEY * len(keys):
                return {key for key in keys if key < listed[-1]}.difference(listed)
        return set(keys).difference(listed)

    def _marks(self) -> list[str]:
        return list(filter(MARK.fullmatch, self._list("id")))

    def _object(self, key: str) -> str:
        return f"{self.location}/entries/{self._path(key).name}"

    def _list(self, folder: str) -> dict[str, int]:
        url = f"{self.location}/{folder}"
        _, prefix = s3.bucket_and_key(f"{url}/")
        pages = s3.list_objects(url, patient=self.proven)
        return {key.removeprefix(prefix): size for page in pages for key, size, _ in zip(*page, strict=True)}

    @_as_store_error()
    def _first_bytes(self, key: str, count: int) -> bytes:
        return s3.read(self._object(key), first=count)

    @_as_store_error()
    def _open(self, key: str) -> BinaryIO:
        def download(draft: BinaryIO) -> None:
            try:
                s3.download(self._object(key), Path(draft.name))
            except FileNotFoundError:
                raise self._lost(key) from None

        downloaded = False
        while True:  # any process may trim the file away before it is opened
            with suppress(FileNotFoundError):
                when_free(lambda: _mark_as_used(self._path(key)))
                file = super()._open(key)
                break
            super()._write(key, download)
            downloaded = True
        if downloaded:
            self._trim(os.fstat(file.fileno()).st_size)
        return file

    @_as_store_error()
    def _write(self, key: str, fill: Callable[[BinaryIO], object]) -> None:
        def upload(draft: BinaryIO) -> None:
            fill(draft)
            draft.flush()
            s3.upload(Path(draft.name), self._object(key))
            self._trim(draft.tell())

        super()._write(key, upload)

    def _trim(self, added: int) -> None:
        """Drop what was used longest ago. Drafts are spared for an hour: they may still be written."""
        RemoteStore._added += max(added, BLOCK_BYTES)
        if RemoteStore._added < TRIM_SHARE * self.cache_bytes:
            return
        RemoteStore._added, files, total = 0, [], 0
        for name in Store.sizes(self):
            with suppress(FileNotFoundError):
                files.append((path := self.folder / "entries" / name, path.stat()))
        for path, status in sorted(files, key=lambda file: -file[1].st_atime):
            total += max(status.st_size, BLOCK_BYTES)
            if total > self.cache_bytes and (not path.suffix or time.time() - status.st_mtime > 3600):
                with suppress(FileNotFoundError, PermissionError):  # Windows keeps what is in use
                    path.unlink()


def _mark_as_used(path: Path) -> None:
    os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
