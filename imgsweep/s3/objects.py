"""Listing, reading and writing objects."""

import errno
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from imgsweep.s3.requests import S3Error, ask
from imgsweep.s3.urls import SCHEME, bucket_and_key

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 16  # requests of one process
PAGE_OBJECTS = 1000
PART_BYTES = 50 << 20
LARGE_BYTES = 1 << 18  # an upload of this size may still be on its way long after the system took the last byte


class Page(NamedTuple):
    """Some objects, by column."""

    keys: Sequence[str]  # that of a folder's marker lacks the last slash
    sizes: Sequence[int]
    etags: Sequence[str | None]  # each changes with its object's content

    @classmethod
    def of(cls, objects: Sequence[Mapping[str, Any]]) -> "Page":
        return cls(*(list(map(itemgetter(name), objects)) for name in ("path", "size", "e_tag")))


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


def list_objects(url: str, *, patient: bool = False) -> Iterator[Page]:
    """All objects below `url`. An outage after the first page is always waited out, and it goes on from there."""
    pages: Iterator[Any] | None = None
    last = None

    def turn_page(s3: Any, prefix: str) -> Page:
        nonlocal pages
        listing = pages or s3.list(prefix or None, offset=last, chunk_size=PAGE_OBJECTS)
        pages = None  # one that has failed would only say that it is at its end
        page = Page.of(next(listing, []))
        pages = listing
        return page

    while (page := ask(url, turn_page, patient=patient or last is not None)).keys:
        last = page.keys[-1]
        yield page


def list_level(url: str) -> tuple[Page, list[str]]:
    """The objects right below `url`, and the URLs of the folders there."""
    level = ask(url, lambda s3, prefix: s3.list_with_delimiter(prefix or None))
    bucket, _ = bucket_and_key(url)
    return Page.of(level["objects"]), [f"{SCHEME}{bucket}/{folder}" for folder in level["common_prefixes"]]


def describe(url: str) -> tuple[int, str | None]:
    """An object's size and ETag."""
    found = ask(url, lambda s3, key: s3.head(key), patient=False)
    return found["size"], found["e_tag"]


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
