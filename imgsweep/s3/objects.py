"""Listing, reading and writing objects."""

import errno
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from imgsweep.s3.requests import S3Error, ask

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 16  # requests of one process
PAGE_OBJECTS = 1000
PART_BYTES = 50 << 20
LARGE_BYTES = 1 << 18  # an upload of this size may still be on its way long after the system took the last byte


class Object(TypedDict):
    path: str  # its key; that of a folder's marker lacks the last slash
    size: int
    e_tag: str | None  # changes with its content


def side_by_side(request: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The answers in order. Few are fetched ahead, as each may be large."""
    pool = ThreadPoolExecutor(AT_ONCE)
    asked: deque[Future[R]] = deque()
    try:
        for item in items:
            asked.append(pool.submit(request, item))
            if len(asked) > 2 * AT_ONCE:
                yield asked.popleft().result()
        yield from (answer.result() for answer in asked)
    finally:
        pool.shutdown(cancel_futures=True)


def list_objects(url: str, *, patient: bool = True) -> Iterator[list[Object]]:
    """All objects below `url`, page by page. After an outage it goes on from the last of them."""
    pages: Iterator[list[Object]] | None = None
    last = None

    def turn_page(s3: Any, prefix: str) -> list[Object]:
        nonlocal pages
        listing = pages or s3.list(prefix or None, offset=last, chunk_size=PAGE_OBJECTS)
        pages = None  # one that has failed would only say that it is at its end
        page = next(listing, [])
        pages = listing
        return page

    while page := ask(url, turn_page, patient=patient or last is not None):
        last = page[-1]["path"]
        yield page


def describe(url: str) -> Object:
    return ask(url, lambda s3, key: s3.head(key), patient=False)


def read(url: str, *, first: int | None = None, etag: str | None = None) -> bytes:
    """The content, or its `first` bytes. An object that no longer has this `etag` is not found."""
    options = ({"range": (0, first)} if first else {}) | ({"if_match": etag} if etag else {})
    try:
        return ask(url, lambda s3, key: bytes(s3.get(key, options=options).bytes()))
    except S3Error as error:
        if error.status == "416":  # an empty object has no range to give
            return b""
        if error.status == "412":
            raise FileNotFoundError(errno.ENOENT, "that version of the object is gone", url) from None
        raise


def download(url: str, path: Path) -> None:
    def fetch(s3: Any, key: str) -> None:
        with path.open("r+b") as file:  # not anew, if it was deleted meanwhile
            file.truncate()
            file.writelines(s3.get(key).stream())

    ask(url, fetch)


def upload(source: Path | bytes, url: str) -> None:
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    slowness = 8 if size >= LARGE_BYTES else 1
    ask(url, lambda s3, key: s3.put(key, source, chunk_size=PART_BYTES, max_concurrency=2), slowness=slowness)


def delete(url: str) -> None:
    ask(url, lambda s3, key: s3.delete(key))
