"""A store in S3, for machines that share no disk. Each keeps the entries that it used last in a bounded cache."""

import errno
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from platformdirs import user_cache_path

from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep_tasks.store.entry import Damaged, read_header
from imgsweep_tasks.store.folder import MARK, OWN_FILE, Store, StoreError, new_mark, when_free

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")

URL = re.compile(r"s3://(\w[\w.-]*(/[^@?#*\[\]]*)?)")
CACHE_GB = "10"
BLOCK_BYTES = 4096  # the least that a file takes
TRIM_SHARE = 0.02  # of the cache: a process trims it whenever it has added this much
ANSWER_SECONDS = 8  # for S3 to begin its answer; doubled each time that it passes
LONGEST_ANSWER_SECONDS = 1024
LARGE_BYTES = 1 << 18  # an upload of this size may still be on its way long after the system took the last byte


class RemoteStore(Store):
    """Only S3 says what is done. The base class's folder is the cache, which all stores share: keys name content."""

    _added = float("inf")  # bytes that this process has cached since it last trimmed

    def __init__(self, url: str) -> None:
        if not (match := URL.fullmatch(url.rstrip("/"))):  # the URL is not repeated, as it may hold a secret
            raise InputError(
                "--store takes a folder or s3://BUCKET/PREFIX; credentials go in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and another provider's address in AWS_ENDPOINT_URL"
            )
        if not find_spec("s3fs"):
            raise InputError("a store in S3 needs s3fs: in imgsweep's folder, pip install '.[s3]'")
        if not re.fullmatch(r"\d+(\.\d+)?", gigabytes := os.environ.get("IMGSWEEP_CACHE_GB") or CACHE_GB):
            raise InputError(f"IMGSWEEP_CACHE_GB cannot be {gigabytes!r}: give a number, such as {CACHE_GB}")
        super().__init__(Path(os.environ.get("IMGSWEEP_CACHE") or user_cache_path("imgsweep") / "s3"))
        self.location = match[0]
        self.root = match[1]
        self.cache_bytes = float(gigabytes) * 1e9
        self.proven = False  # it has told its identity, so its address is right

    def identity(self) -> str:
        try:
            while not (names := self._marks()):
                self._ask(lambda s3: s3.pipe_file(f"{self.root}/id/{new_mark()}", b""))
        except FileNotFoundError:
            raise InputError(f"cannot use the store {self.location}: check that its bucket exists") from None
        except StoreError as error:
            raise InputError(str(error)) from None
        self.proven = True
        return min(names)

    def each(self, request: Callable[[T], R], items: Sequence[T]) -> list[R]:
        with ThreadPoolExecutor(10) as pool:
            return list(pool.map(request, items))

    def result(self, key: str) -> Params:
        with suppress(OSError, Damaged):
            return read_header(lambda count: Store._first_bytes(self, key, count))["result"]
        return super().result(key)

    def discard(self, key: str) -> None:
        super().discard(key)
        self._ask(lambda s3: s3.rm_file(self._object(key)))

    def sizes(self) -> dict[str, int]:
        return {name: size for name, size in self._list("entries").items() if OWN_FILE.fullmatch(name)}

    def clear(self) -> None:
        if names := self.sizes().keys():
            self._ask(lambda s3: s3.rm([f"{self.root}/entries/{name}" for name in names]))
        if left := names & self.sizes().keys():  # s3fs does not tell of refusals
            raise StoreError(
                f"could not delete {len(left):,} of the entries in {self.location}; "
                "check that these credentials may delete objects"
            )
        super().clear()

    def _marks(self) -> list[str]:
        return list(filter(MARK.fullmatch, self._list("id")))

    def _object(self, key: str) -> str:
        return f"{self.root}/entries/{self._path(key).name}"

    def _list(self, folder: str) -> dict[str, int]:
        try:
            listing = self._ask(lambda s3: s3.ls(f"{self.root}/{folder}", detail=True), wait=self.proven)
        except FileNotFoundError:
            return {}
        return {item["name"].rpartition("/")[2]: item["size"] for item in listing}

    def _first_bytes(self, key: str, count: int) -> bytes:
        def fetch(s3: Any) -> bytes:
            try:
                return s3.cat_file(self._object(key), start=0, end=count)
            except OSError as error:
                if error.errno == errno.EINVAL:  # an empty object has no range to give
                    raise Damaged from None
                raise

        return self._ask(fetch)

    def _open(self, key: str) -> BinaryIO:
        def download(draft: BinaryIO) -> None:
            try:
                self._ask(lambda s3: s3.get_file(self._object(key), draft.name))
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

    def _write(self, key: str, fill: Callable[[BinaryIO], object]) -> None:
        def upload(draft: BinaryIO) -> None:
            fill(draft)
            draft.flush()
            seconds = ANSWER_SECONDS * (8 if draft.tell() >= LARGE_BYTES else 1)
            self._ask(lambda s3: s3.put_file(draft.name, self._object(key)), seconds=seconds)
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

    def _ask(self, request: Callable[[Any], T], *, wait: bool = True, seconds: int = ANSWER_SECONDS) -> T:
        """An outage is waited out, so that it fails no trial. A command's first request, a listing, does not wait."""
        import aiohttp
        from botocore import exceptions, parsers

        outages = (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            aiohttp.ClientError,
            TimeoutError,
            parsers.ResponseParserError,  # how some servers throttle
        )
        said = False
        while True:
            try:
                return request(_client(seconds))
            except FileNotFoundError:
                raise
            except (*outages, OSError, exceptions.BotoCoreError) as error:
                if getattr(error, "errno", None) == errno.ENOSPC and not error.__cause__:  # the cache's own disk
                    raise
                if not (wait and (isinstance(error, outages) or _passes(error))):
                    raise StoreError(
                        f"cannot use the store {self.location} ({error}); check that its bucket exists and has room, "
                        "and AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                    ) from None
                if not said:
                    log.warning("The store %s does not answer, so the work waits for it (%s)", self.location, error)
                said = True
                if isinstance(error, exceptions.ReadTimeoutError | TimeoutError):  # the line may only be slow
                    seconds = min(2 * seconds, LONGEST_ANSWER_SECONDS)
            time.sleep(1)


def _mark_as_used(path: Path) -> None:
    os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))


def _passes(error: Exception) -> bool:
    """Whether the trouble is one that passes. s3fs raises an OSError from botocore's own, which has the HTTP status."""
    response = getattr(error.__cause__, "response", None) or {}
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return isinstance(error, ConnectionError) or status in (429, 500, 502, 503, 504)


@cache
def _client(seconds: int) -> Any:
    """It tries once, and allows so long for an answer: `_ask` decides whether to try again."""
    import fsspec

    limits = {"connect_timeout": 4, "read_timeout": seconds, "retries": {"total_max_attempts": 1}}
    s3 = fsspec.filesystem(
        "s3", use_listings_cache=False, skip_instance_cache=True, max_concurrency=2, config_kwargs=limits
    )
    s3.retries = 1
    return s3
