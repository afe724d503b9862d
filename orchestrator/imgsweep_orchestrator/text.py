"""Users' text stays text, in a terminal and in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TextIO

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?!\d+(\.\d+)?$)")  # a plain signed number is no formula


def plain(text: str) -> str:
    """Control characters, which a terminal would obey, are spelled out."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads it."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


class _UnixLines:
    """`csv` quotes a cell with a carriage return only if its lines end in one, so that ending is taken off here."""

    def __init__(self, file: TextIO) -> None:
        self.file = file

    def write(self, line: str) -> int:
        return self.file.write(line[:-2] + "\n")


def write_rows(file: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    rows = ([plain(str(value)) for value in row] for row in rows) if file.isatty() else rows
    csv.writer(_UnixLines(file), lineterminator="\r\n").writerows(
        map(partial(map, lru_cache(4096, typed=True)(cell)), rows)
    )


def open_text(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with open_text(path) as file:
        write_rows(file, [header])
        write_rows(file, rows)


def size_in_words(count: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if count < 999.5:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"
