"""The files under a folder or in a zip archive, as one flat list."""

import fnmatch
import os
import re
import stat
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imgsweep.errors import InputError
from imgsweep.names import counted
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Skipped
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_ENTRIES, MAX_FILE_BYTES, MAX_ZIP_EXPANSION

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".gif", ".bmp"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif", ".avif", ".jp2", ".j2k"),
    *DICOM_SUFFIXES,
)
_CLUTTER = frozenset({"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})
_PART_WORDS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], VAL),
    **dict.fromkeys(["test", "testing", "t10k"], TEST),
}

Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Listing:
    files: dict[str, File] = field(default_factory=dict)  # by relative posix path
    faults: dict[str, str] = field(default_factory=dict)  # why a file, or a folder (ending in /), cannot be read

    def images(self, wanted: Wanted) -> list[str]:
        return [name for name in self.files if is_image(name) and wanted(name)]

    def unreadable_folders(self) -> list[Skipped]:
        return [Skipped(name, reason) for name, reason in sorted(self.faults.items()) if name.endswith("/")]

    def note_other_files(self) -> list[str]:
        others = Counter(suffix(name) for name in self.files if not is_image(name))
        del others[""], others[".md"]  # a README is no surprise
        kinds = ", ".join(sorted(others, key=lambda kind: (-others[kind], kind))[:5])
        return [f"Ignored {counted(others.total(), 'file')} of other types ({kinds})."] if others else []


def suffix(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return f".{ending.lower()}" if dot and "/" not in ending else ""


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def stem(name: str) -> str:
    """The path without its extension."""
    return name.rpartition(".")[0] if suffix(name) else name


def part_named(name: str) -> int | None:
    """The part that a name such as Train, valid or test_set stands for."""
    parts = {_PART_WORDS[word] for word in re.split(r"[-_. ]", name.lower()) if word in _PART_WORDS}
    return parts.pop() if len(parts) == 1 else None


def selection(include: Sequence[str], exclude: Sequence[str]) -> Wanted:
    """A test of paths. A pattern may match a file's name, a folder, or any run of a path's components."""

    def matcher(patterns: Sequence[str]) -> re.Pattern[str]:
        cleaned = [pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/") for pattern in patterns]
        return re.compile("|".join(fnmatch.translate(f"*/{pattern}/*") for pattern in cleaned), re.IGNORECASE)

    if not (include or exclude):
        return lambda name: True
    included, excluded = matcher(include), matcher(exclude)
    return lambda name: bool(included.match(f"/{name}/")) and not (exclude and excluded.match(f"/{name}/"))


def list_folder(root: Path) -> Listing:
    """Every file under `root`. Links are followed, except those that lead back to a folder above."""
    listing = Listing()
    real_root = root.resolve()
    pending: list[tuple[Path, str, frozenset[Path]]] = [(real_root, "", frozenset([real_root, *real_root.parents]))]
    seen = 0
    while pending:
        folder, prefix, above = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = [entry for entry in scan if not _is_clutter(entry.name)]
        except OSError as error:
            if not prefix:
                raise InputError(f"Cannot open {root}: {error.strerror}.") from error
            listing.faults[prefix] = str(error.strerror).lower()
            continue
        _check_count(seen := seen + len(entries), root)
        for entry in entries:
            name = prefix + printable(entry.name)
            if entry.is_file(follow_symlinks=False) or not os.path.isdir(entry):  # noqa: PTH112 (it never raises)
                listing.files[name] = File(entry.path)
                if reason := fault(entry.path):
                    listing.faults[name] = reason
            elif (target := Path(entry.path).resolve()) not in above:
                pending.append((target, f"{name}/", above | {target, *target.parents}))
    return listing


def list_zip(path: Path) -> Listing:
    """Every file in an archive. Nothing is ever unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable zip archive ({error}). Copy or download it again.") from error
    _check_count(len(members), path)
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(MAX_FILE_BYTES, MAX_ZIP_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to {unpacked:,} bytes, over the limit of {MAX_ZIP_EXPANSION} times its size. "
            "If you trust it, unpack it and give the folder."
        )
    if any(member.flag_bits & 0x1 for member in members):
        raise InputError(f"{path} is protected by a password. Unpack it and give the folder.")
    listing, location = Listing(), str(path.resolve())
    for member, written in zip(members, _member_names(members), strict=True):
        components = [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]
        if components and not any(map(_is_clutter, components)):
            name = "/".join(components)
            listing.files[name] = File(location, member.filename)
            if reason := _size_fault(member.file_size):
                listing.faults[name] = reason
    return listing


def fault(path: str) -> str | None:
    """Why the file cannot be read, if it cannot."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        return "broken link" if Path(path).is_symlink() else str(error.strerror).lower()
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    readable = status.st_mode & 0o444 == 0o444 or os.access(path, os.R_OK)
    return _size_fault(status.st_size) if readable else "permission denied"


def printable(name: str) -> str:
    """A file name that can be written as UTF-8, whatever bytes it is made of."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """A Mac writes names in UTF-8 without setting the flag that says so, and Windows in its DOS code page."""
    names = [member.filename for member in members]
    if any(member.flag_bits & 0x800 for member in members) or all(map(str.isascii, names)):
        return names
    from charset_normalizer import from_bytes

    raw = "\0".join(names).encode("cp437")
    return str(from_bytes(raw, cp_isolation=["utf_8", "cp437"], threshold=10).best()).split("\0")


def _size_fault(size: int) -> str | None:
    if size > MAX_FILE_BYTES:
        return f"{size:,} bytes, over the limit of {MAX_FILE_BYTES:,} a file"
    return None if size else "empty file"


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _check_count(count: int, source: Path) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"{source} holds more than {MAX_ENTRIES:,} files and folders, the limit. Give a part of it.")
