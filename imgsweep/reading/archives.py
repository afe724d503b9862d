"""The files in a zip or tar archive. Nothing is ever unpacked to disk."""

import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from pathlib import Path

from imgsweep.errors import InputError
from imgsweep.names import printable
from imgsweep.reading.files import File, open_zip
from imgsweep.reading.limits import MAX_ARRAY_BYTES, MAX_EXPANSION, MAX_FILE_BYTES
from imgsweep.reading.listing import Listing, check_count, is_clutter, size_fault

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")


def list_archive(path: Path) -> Listing:
    return _list_zip(path) if path.suffix.lower() == ".zip" else _list_tar(path)


def _list_zip(path: Path) -> Listing:
    location = str(path.resolve())
    try:
        members = open_zip(location).infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable zip archive ({error}). Copy or download it again.") from error
    check_count(len(members), path)
    _check_expansion(sum(member.file_size for member in members), path, path.stat().st_size)
    if any(member.flag_bits & 0x1 for member in members):
        raise InputError(f"{path} is protected by a password. Unpack it and give the folder.")
    listing = Listing()
    for member, written in zip(members, _zip_names(members), strict=True):
        if name := _tidy(written):
            if written.endswith("/"):
                listing.folders.append(f"{name}/")
            else:
                listing.add(name, File(location, member.filename), size_fault(member.file_size))
    return listing


def _zip_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """A Mac writes names in UTF-8 without setting the flag that says so, and Windows in its DOS code page."""
    names = [member.filename for member in members]
    if any(member.flag_bits & 0x800 for member in members) or all(map(str.isascii, names)):
        return names
    from bs4 import UnicodeDammit

    return str(UnicodeDammit("\0".join(names).encode("cp437"), ["utf-8", "cp437"]).unicode_markup).split("\0")


def _list_tar(path: Path) -> Listing:
    """A compressed archive can only be read from its start, so its files are held in memory."""
    listing = Listing()
    links = {}
    location = str(path.resolve())
    try:
        packed = path.stat().st_size
        with tarfile.open(path, encoding="utf-8") as archive:
            compressed = not isinstance(archive.fileobj, io.BufferedReader)
            for count, member in enumerate(archive, start=1):
                check_count(count, path)
                end = member.offset_data + member.size
                _check_expansion(end, path, packed)
                if compressed and end > MAX_ARRAY_BYTES:
                    raise InputError(
                        f"{path} unpacks to more than {MAX_ARRAY_BYTES:,} bytes, the limit for a compressed tar "
                        "archive. Unpack it and give the folder."
                    )
                name = _tidy(printable(member.name))
                if not name:
                    continue
                if member.isdir():
                    listing.folders.append(f"{name}/")
                elif member.islnk() or member.issym():
                    folder = posixpath.dirname(name) if member.issym() else ""
                    links[name] = posixpath.normpath(posixpath.join(folder, printable(member.linkname)))
                elif reason := size_fault(member.size) if member.isfile() else "not a regular file":
                    listing.add(name, File(location, content=b""), reason)
                elif compressed or member.issparse():
                    stream = archive.extractfile(member)
                    listing.add(name, File(location, content=stream.read() if stream else b""))
                else:
                    listing.add(name, File(location, span=(member.offset_data, member.size)))
            _check_end(archive)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, RecursionError, tarfile.TarError, zlib.error, lzma.LZMAError) as error:
        reason = str(error).partition(":\n")[0]  # the rest lists each compression that was tried
        raise InputError(f"{path} is not a readable tar archive ({reason}). Copy or download it again.") from error
    for name, target in links.items():  # never to a file outside the archive
        if target in listing.files:
            listing.add(name, listing.files[target], listing.faults.get(target))
        else:
            listing.add(name, File(location, content=b""), "broken link")
    return listing


def _check_end(archive: tarfile.TarFile) -> None:
    """tarfile takes a damaged or missing header for the end, and a checksum is only compared at the real one."""
    rest = archive.fileobj.read(2**22) if archive.fileobj else b""
    if not rest or rest.strip(b"\0"):
        raise ValueError("it is cut short or damaged")


def _tidy(written: str) -> str:
    """A member's path as a folder would list it, or nothing for clutter."""
    components = [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]
    return "" if any(map(is_clutter, components)) else "/".join(components)


def _check_expansion(unpacked: int, path: Path, packed: int) -> None:
    if unpacked > max(MAX_FILE_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{path} unpacks to {unpacked:,} bytes or more, over the limit of {MAX_EXPANSION} times its size. "
            "If you trust it, unpack it and give the folder."
        )
