"""Ordering names, and putting them into messages."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache

_NUMBER = re.compile(r"([0-9]{1,100})")


def in_natural_order(names: Iterable[str]) -> list[str]:
    folder_key = cache(lambda folder: "".join(map(natural_key, folder.split("/"))) if folder else "")

    def key(name: str) -> str:
        folder, _, file = name.rpartition("/")
        return folder_key(folder) + natural_key(file)

    return sorted(names, key=key)


def natural_key(text: str) -> str:
    """Sorts 2 before 10 and ignores case; the text itself settles ties such as 7 and 007.

    A number is led by its length. Keys of a path's components can be joined, and then sort level by level.
    """
    pieces = _NUMBER.split(text.casefold())
    for place in range(1, len(pieces), 2):
        digits = pieces[place].lstrip("0")
        pieces[place] = f"\2{chr(len(digits))}{digits}"
    return f"{''.join(pieces)}\1{text}\0"


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(name: str) -> str:
    """A file name that can be written as UTF-8, whatever bytes it is made of."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
