"""The files under a folder as one flat list, and what their names say."""

import fnmatch
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from imgsweep.errors import InputError
from imgsweep.names import counted, printable
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Skipped
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_ENTRIES, MAX_FILE_BYTES

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".gif", ".bmp"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif", ".avif", ".jp2", ".j2k"),
)
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, *DICOM_SUFFIXES)
_CLUTTER = frozenset({"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})
_PART_WORDS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "publictest"], VAL),
    **dict.fromkeys(["test", "testing", "t10k", "privatetest"], TEST),
}

EMPTY = "empty file"

Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Listing:
    files: dict[str, File] = field(default_factory=dict)  # by relative posix path
    faults: dict[str, str] = field(default_factory=dict)  # why a file, or a folder (ending in /), cannot be read
    folders: list[str] = field(default_factory=list)  # each ending in /
    unnamed_dicom: frozenset[str] = frozenset()  # images, though their names do not say so

    def add(self, name: str, file: File, fault: str | None = None) -> None:
        self.files[name] = file
        if fault:
            self.faults[name] = fault

    def images(self, wanted: Wanted) -> list[str]:
        return [name for name in self.files if (is_image(name) or name in self.unnamed_dicom) and wanted(name)]

    def with_unnamed_dicom(self) -> "Listing":
        """Scanners write IM0001 or 1.2.840.5. Such files are looked into only where there is no other image."""
        if any(map(is_image, self.files)):
            return self
        names = [name for name in self.files if not suffix(name).strip(".0123456789") and name not in self.faults]
        names = [name for name in names if not name.endswith("DICOMDIR") and is_dicom(self.files[name])]
        return replace(self, unnamed_dicom=frozenset(names))

    def unreadable_folders(self) -> list[Skipped]:
        return [Skipped(name, reason) for name, reason in sorted(self.faults.items()) if name.endswith("/")]

    def note_other_files(self) -> list[str]:
        others = Counter(suffix(name) for name in self.files if not (is_image(name) or name in self.unnamed_dicom))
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


def folder_of(name: str) -> str:
    """The path up to and with its last slash."""
    return name[: name.rfind("/") + 1]


def is_dicom(file: File) -> bool:
    return file.start(132).endswith(b"DICM")


def part_named(name: str) -> int | None:
    """The part that a name such as Train, valid or test_set stands for."""
    parts = {_PART_WORDS[word] for word in re.split(r"[-_. ]", name.lower()) if word in _PART_WORDS}
    return parts.pop() if len(parts) == 1 else None


def part_resembled(name: str) -> int | None:
    """The same, for names such as test1 and train2017 too."""
    return part_named(re.sub(r"\d+$", "", name))


def part_of_file(name: str) -> int | None:
    """The part that a file's own name stands for, or else the nearest folder above it."""
    return next((part for part in map(part_named, reversed(name.split("/"))) if part is not None), None)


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
                entries = [entry for entry in scan if not is_clutter(entry.name)]
        except OSError as error:
            if not prefix:
                raise InputError(f"Cannot open {root}: {error.strerror}.") from error
            listing.faults[prefix] = str(error.strerror).lower()
            continue
        check_count(seen := seen + len(entries), root)
        for entry in entries:
            name = prefix + printable(entry.name)
            if entry.is_file(follow_symlinks=False) or not os.path.isdir(entry):  # noqa: PTH112 (it never raises)
                listing.add(name, File(entry.path), fault(entry.path))
            elif (target := Path(entry.path).resolve()) not in above:
                listing.folders.append(f"{name}/")
                pending.append((target, f"{name}/", above | {target, *target.parents}))
    return listing


def fault(path: str, *, any_size: bool = False) -> str | None:
    """Why the file cannot be read, if it cannot."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except ValueError:  # a NUL in the name
        return "no such file or directory"
    except OSError as error:
        return "broken link" if os.path.islink(path) else str(error.strerror).lower()  # noqa: PTH114
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    readable = status.st_mode & 0o444 == 0o444 or os.access(path, os.R_OK)
    if not readable:
        return "permission denied"
    return None if any_size and status.st_size else size_fault(status.st_size)


def size_fault(size: int) -> str | None:
    if size > MAX_FILE_BYTES:
        return f"{size:,} bytes, over the limit of {MAX_FILE_BYTES:,} a file"
    return None if size else EMPTY


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def check_count(count: int, source: Path | str) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"{source} holds more than {MAX_ENTRIES:,} files and folders, the limit. Give a part of it.")
