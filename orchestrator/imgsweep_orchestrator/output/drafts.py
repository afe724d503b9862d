"""A command's single output file. It appears whole or not at all, and what was there before is never lost."""

import filecmp
import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from imgsweep.errors import InputError
from imgsweep_orchestrator.text import plain
from imgsweep_tasks.store.folder import when_free

_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


@contextmanager
def output_file(path: Path, *, replaces: bytes | None = None) -> Iterator[Path]:
    """Gives a draft to write and close, and delivers it to `path` if the block ends well.

    A file that is there already must start with `replaces`, and is kept as NAME.earlier-N.EXT unless the new one is
    the same. A link stays a link, and a pipe or a device is written to. All is checked before the block starts.
    """
    path = at_home(path)
    with _blaming(path):
        is_stream = _is_stream(path)
        target = path if is_stream else Path(os.path.realpath(path))
        if not is_stream:
            _check_replaceable(target, path, replaces)
            target.parent.mkdir(parents=True, exist_ok=True)
        draft = (Path(tempfile.gettempdir()) if is_stream else target.parent) / f".draft-{uuid.uuid4().hex}"
        draft.touch(0o600 if is_stream else 0o666, exist_ok=False)
    try:
        yield draft
        with _blaming(path):
            if is_stream:
                with draft.open("rb") as content, target.open("ab") as stream:
                    shutil.copyfileobj(content, stream)
            else:
                _put_in_place(draft, target)
    finally:
        with suppress(OSError):
            when_free(draft.unlink)


def at_home(path: Path) -> Path:
    """With ~ expanded. A shell leaves ~name as it is for an unknown user, and no such folder should be made."""
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises RuntimeError)
    first, *rest = expanded.parts or [""]
    if first.startswith("~") and rest and not Path(first).is_dir():
        raise InputError(f"cannot write to {path}: there is no user {first[1:]!r}; choose another --out")
    if "\0" in str(path):
        raise InputError(f"cannot write to {path}: no path may hold a NUL character")
    return expanded


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _is_stream(path: Path) -> bool:
    """A file that this process was given open, as /dev/stdout may be, is one too: others go on writing to it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path} is a folder; give --out the name of a file")
    return not stat.S_ISREG(status.st_mode) or path.absolute().as_posix().startswith(_OPEN_FILES)


def _check_replaceable(target: Path, shown: Path, replaces: bytes | None) -> None:
    with suppress(FileNotFoundError), target.open("r+b") as earlier:  # refuses one that is read-only, or in Excel
        start = earlier.read(1024).removeprefix(b"\xef\xbb\xbf")
        if start and replaces is None:
            raise InputError(f"{shown} exists; remove it, or name another file with --out")
        if start and not start.startswith(replaces or b""):
            raise InputError(f"{shown} exists and was not written by this command; choose another --out")


def _put_in_place(draft: Path, target: Path) -> None:
    """Another process may be doing the same, so the draft only ever takes a name that is free."""
    while not _take_name(draft, target):
        with suppress(FileNotFoundError):
            if when_free(lambda: filecmp.cmp(draft, target, shallow=False)):
                return
            shutil.copymode(target, draft)
            if not target.stat().st_size:
                draft.replace(target)
                return
            kept = _move_aside(target)
            print(plain(f"The earlier {target.name} is kept as {kept}"), file=sys.stderr)


def _take_name(draft: Path, target: Path) -> bool:
    try:
        os.link(draft, target)
    except FileExistsError:
        return False
    except OSError:  # a file system with no links
        if target.exists():
            return False
        draft.rename(target)
    return True


def _move_aside(target: Path) -> Path:
    for number in count(1):
        kept = target.with_name(f"{target.stem}.earlier-{number}{target.suffix}")
        with suppress(FileExistsError):
            kept.touch(exist_ok=False)
            break
    try:
        return when_free(lambda: target.replace(kept))
    except OSError:
        kept.unlink()
        raise
