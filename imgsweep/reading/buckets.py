"""The objects below a prefix in S3, listed as the files of a folder would be."""

from collections.abc import Callable, Iterable
from functools import cache

from imgsweep import s3
from imgsweep.errors import InputError
from imgsweep.reading.archives import ARCHIVE_SUFFIXES
from imgsweep.reading.files import File
from imgsweep.reading.listing import EMPTY, Listing, check_count, is_clutter, size_fault, suffix

Lister = Callable[[str], Iterable[s3.Page]]


def find_object(url: str) -> File | None:
    """None if the URL stands for a folder."""
    if not suffix(s3.bucket_and_key(url)[1]):
        return None
    try:
        size, etag = s3.describe(url)
    except FileNotFoundError:
        return None
    refuse_archive(url)
    return File(url, length=size, etag=etag)


def refuse_archive(url: str) -> None:
    if url.lower().endswith(ARCHIVE_SUFFIXES):
        raise InputError(f"{url} is an archive, which is not read in S3. Download it, or unpack it into the bucket.")


def list_prefix(url: str, list_objects: Lister) -> Listing:
    _, prefix = s3.bucket_and_key(f"{url}/")
    start = len(prefix)
    listing = Listing()
    folders: set[str] = set()

    @cache
    def enter(folder: str) -> bool:
        """Notes it and those above it, unless it lies in clutter."""
        above, _, name = folder.rpartition("/")
        if not folder or not enter(above) or is_clutter(name):
            return not folder
        folders.add(f"{folder}/")
        return True

    for page in list_objects(url):
        for key, size, etag in zip(*page, strict=True):
            name = key[start:]
            folder, _, own = name.rpartition("/")
            if own and enter(folder) and not is_clutter(own):
                listing.add(name, File(f"{url}/{name}", None, None, None, size, etag), size_fault(size))
        check_count(len(listing.files), url)
    for name in [name for name, reason in listing.faults.items() if reason == EMPTY]:
        if f"{name}/" in folders or not suffix(name):  # how consoles mark a folder
            del listing.files[name], listing.faults[name]
            enter(name)
    if not listing.files:
        raise InputError(f"There is nothing in {url}. Check its spelling: S3 tells upper case from lower.")
    listing.folders.extend(sorted(folders))
    return listing
