"""What the columns of a table mean: which holds the label, the split and the group."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.listing import part_named

IMAGE_HEADING = re.compile(r"(image|img|photo|picture|file)*s?(name|path|id)?")
LABEL_HEADING = re.compile(r"(label|class|classe|category|target|species|breed|diagnosis)s?(name)?")
_LIKELY_LABEL_HEADING = re.compile(r"classlabel|choice|emotion")  # where there is none of the above
_SPLIT_HEADING = re.compile(r"split|subset|partition|(data)?set|usage")
_GROUP_HEADING = re.compile(r"group(id)?")
_LABEL_STUDIO_HEADING = re.compile(r"annotationid|annotator|agreement|createdat|updatedat|leadtime")
_MARK_WORDS = {"true": "1", "false": "0", "": "0"}
_STRUCTURE = re.compile(r"""\[?\{".*\}\]?$|\[("[^"]*"|'[^']*'|\d+), .*\]$""")  # JSON, or a list of several


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the user said of the columns."""

    image: str | None = None
    label: str | None = None
    group: str | None = None  # --group, which may be a heading or else a pattern


class Row(NamedTuple):
    number: int
    label: str  # empty if it has none
    split: str | None  # as written; None if the table has no such column
    group: str | None


@dataclass(frozen=True)
class Table:
    name: str
    headings: list[str]
    rows: dict[int, list[str]]  # by row number, each as long as the headings

    def matching(self, heading: re.Pattern[str] | str | None) -> list[int]:
        pattern = re.escape(key(heading)) if isinstance(heading, str) else heading
        return [at for at, text in enumerate(self.headings) if pattern and text and re.fullmatch(pattern, key(text))]

    def choose(self, candidates: list[int], what: str, given: str | None) -> int:
        if given is not None:
            candidates = [at for at, text in enumerate(self.headings) if text == given] or self.matching(given)
        if len(candidates) == 1:
            return candidates[0]
        problem = f"has no single column {given!r}" if given is not None else f"has no obvious {what} column"
        raise InputError(f"{self.name} {problem}. Name one with --{what}-column: it has {some(self.headings, 12)}.")

    def values(self, column: int) -> set[str]:
        return {row[column] for row in self.rows.values()} - {""}

    @property
    def from_label_studio(self) -> bool:
        return len(self.matching(_LABEL_STUDIO_HEADING)) > 2

    def has_labels(self, images: Collection[int], columns: Columns) -> bool:
        return bool(self.matching(columns.label) if columns.label else self._label_candidates(images, columns))

    def label_columns(self, images: Collection[int], columns: Columns) -> list[int]:
        """The column of labels, or one column of 0 and 1 for each class. `images` are the columns that give those."""
        candidates = self._label_candidates(images, columns)
        if columns.label is None and len(candidates) > 1 and (one_hot := self._one_hot(candidates)):
            return one_hot
        label = self.choose(candidates, "label", columns.label)
        if label in images:
            raise InputError(f"{self.headings[label]!r} in {self.name} cannot hold both the images and their labels.")
        return [label]

    def describe(self, labels: list[int]) -> str:
        """The label columns, for a note."""
        headings = [self.headings[at] for at in labels]
        return some(headings) if len(labels) == 1 else f"the 1 under {some(headings)}"

    def read(self, images: Collection[int], labels: list[int], columns: Columns) -> Iterator[Row]:
        split = self._split_column({*images, *labels})
        group = next((at for at in self.matching(columns.group or _GROUP_HEADING) if at not in labels), None)
        for number, row in self.rows.items():
            label = row[labels[0]] if len(labels) == 1 else "".join(self._marked(row, labels))
            if _STRUCTURE.match(label):
                raise InputError(
                    f"Row {number} of {self.name} has several labels, or boxes: {label[:60]}. "
                    "imgsweep learns one class an image, not multi-label data or detection."
                )
            yield Row(
                number, label, None if split is None else row[split], None if group is None else row[group] or None
            )

    def part_of(self, row: Row) -> int | None:
        """TRAIN, VAL or TEST, if the table has a split column."""
        part = None if row.split is None else part_named(row.split)
        if part is None and row.split is not None:
            raise InputError(f"Row {row.number} of {self.name} has the split {row.split!r}. Write train, val or test.")
        return part

    def _label_candidates(self, images: Collection[int], columns: Columns) -> list[int]:
        """Columns with a fitting heading, or else all that have no other use."""
        used = {*images, self._split_column(images), *self.matching(columns.group)}
        used |= {*self.matching(IMAGE_HEADING), *self.matching(_GROUP_HEADING)}
        if self.from_label_studio:
            used |= {*self.matching(_LABEL_STUDIO_HEADING)}
        filled = [
            at for at in range(len(self.headings)) if at not in used and any(row[at] for row in self.rows.values())
        ]
        if headed := self.matching(LABEL_HEADING):
            return [at for at in headed if at in filled]
        likely = [at for at in self.matching(_LIKELY_LABEL_HEADING) if at in filled]
        return likely or [at for at in filled if self.headings[at]] or filled

    def _one_hot(self, candidates: list[int]) -> list[int]:
        """The columns of 0 and 1, if they give a row one class. Among other columns they must do so for every row."""
        marks = [at for at in candidates if self._holds_marks(at)]
        if len(marks) < 2:
            return []
        classes = {number: self._marked(row, marks) for number, row in self.rows.items()}
        if all(len(own) == 1 for own in classes.values()):
            return marks
        if marks != candidates:
            return []
        advice = f"To learn one of {some([self.headings[at] for at in marks])} alone, name it with --label-column."
        if several := [number for number, own in classes.items() if len(own) > 1]:
            raise InputError(
                f"Row {several[0]} of {self.name} has several labels: {some(classes[several[0]])}. "
                f"imgsweep learns one class an image, not multi-label data. {advice}"
            )
        unmarked = sum(not own for own in classes.values())
        if 10 * unmarked > len(classes):
            raise InputError(
                f"{self.name} has {counted(unmarked, 'row')} with no 1 in any column. If they are a class, give it a "
                f"column; if they are unlabelled, remove them. {advice}"
            )
        return marks

    def _holds_marks(self, column: int) -> bool:
        """Nearly every cell is 0 or 1. A row of totals is allowed for."""
        cells = Counter(row[column] for row in self.rows.values())
        others = sum(count for cell, count in cells.items() if _mark(cell) not in (0, 1))
        return 20 * others <= len(self.rows)

    def _marked(self, row: list[str], marks: list[int]) -> list[str]:
        return [self.headings[at] for at in marks if _mark(row[at]) == 1]

    def _split_column(self, taken: Collection[int]) -> int | None:
        """The column headed "split", or one with a vaguer heading whose values are parts."""
        for at in self.matching("split") + self.matching(_SPLIT_HEADING):
            cells = self.values(at)
            if at not in taken and cells and (key(self.headings[at]) == "split" or None not in map(part_named, cells)):
                return at
        return None


@lru_cache(maxsize=64)
def _mark(cell: str) -> float | None:
    """The number in a one-hot column, however a spreadsheet wrote it."""
    try:
        return float(_MARK_WORDS.get(cell.lower(), cell).replace(",", "."))
    except ValueError:
        return None


def key(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.casefold())


def numbered_headings(count: int) -> list[str]:
    """For a table with no header."""
    return [str(at + 1) for at in range(count)]
