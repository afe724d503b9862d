"""Label tables: a row for each image, with its label and perhaps its split and group."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.cells import read_cells
from imgsweep.reading.dataset import TRAIN, Dataset, Skipped, number_groups, number_labels
from imgsweep.reading.files import File
from imgsweep.reading.finder import Finder
from imgsweep.reading.listing import is_image, part_named
from imgsweep.reading.readable import check_losses

_IMAGE_HEADING = re.compile(r"(image|img|photo|picture|file)*s?(name|path|id)?")
_LABEL_HEADING = re.compile(r"(label|class|classe|category|target|species|breed|diagnosis)s?(name)?")
_SPLIT_HEADING = re.compile(r"split|subset|partition|(data)?set")
_GROUP_HEADING = re.compile(r"group(id)?")
_SAMPLE = 100  # rows from which the header and the image column are told


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the user said of the columns."""

    image: str | None = None
    label: str | None = None
    group: str | None = None  # --group, which may be a heading or else a pattern


@dataclass(frozen=True)
class _Table:
    name: str
    headings: list[str]
    rows: dict[int, list[str]]  # by row number, each as long as the headings

    def matching(self, heading: re.Pattern[str] | str | None) -> list[int]:
        pattern = re.escape(_key(heading)) if isinstance(heading, str) else heading
        return [at for at, text in enumerate(self.headings) if pattern and text and re.fullmatch(pattern, _key(text))]

    def choose(self, candidates: list[int], what: str, given: str | None) -> int:
        if given is not None:
            candidates = [at for at, text in enumerate(self.headings) if text == given] or self.matching(given)
        if len(candidates) == 1:
            return candidates[0]
        problem = f"has no single column {given!r}" if given is not None else f"has no obvious {what} column"
        raise InputError(f"{self.name} {problem}. Name one with --{what}-column: it has {some(self.headings, 12)}.")


@dataclass(frozen=True)
class _Entry:
    name: str
    label: str
    part: int
    group: str | None


def read_tables(tables: dict[str, File], finder: Finder, columns: Columns) -> Dataset:
    """The images of one table, or of one for each part (train.csv, test.csv)."""
    entries: list[_Entry] = []
    skipped: list[Skipped] = []
    notes: list[str] = []
    for name, file in tables.items():
        table = _find_header(name, read_cells(file, name), finder, columns)
        image = table.choose(_image_columns(table, finder), "image", columns.image)
        if entries and not (table.matching(columns.label) if columns.label else _label_columns(table, image, columns)):
            notes.append(f"Left out the {counted(len(table.rows), 'image')} in {name}: they have no labels.")
            continue
        label = table.choose(_label_columns(table, image, columns), "label", columns.label)
        if label == image:
            raise InputError(f"{table.headings[label]!r} in {name} cannot hold both the images and their labels.")
        notes.append(
            f"Images are named by {table.headings[image]!r} in {name}, and labels by {table.headings[label]!r}."
        )
        part = part_named(name.rpartition("/")[2]) if len(tables) > 1 else None
        entries += _read_rows(table, finder, (image, label), columns, part, skipped)
    entries = list(dict.fromkeys(entries))
    if not entries:
        why = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise InputError(f"No row of {some(list(tables))} has both an image and a label{why}.")
    if unnamed := finder.unnamed():
        notes.append(f"Left out {counted(unnamed, 'image')} that no row names.")
    labels, classes = number_labels([entry.label for entry in entries])
    parts = np.array([entry.part for entry in entries])
    dataset = Dataset(
        names=[entry.name for entry in entries],
        images=[finder.found.files[entry.name] for entry in entries],
        labels=labels,
        classes=classes,
        parts=parts if len(set(parts)) > 1 else None,
        groups=number_groups([entry.group for entry in entries]) if any(entry.group for entry in entries) else None,
        skipped=skipped,
        notes=notes,
    )
    check_losses(dataset)
    return dataset


def _read_rows(
    table: _Table, finder: Finder, chosen: tuple[int, int], columns: Columns, part: int | None, skipped: list[Skipped]
) -> list[_Entry]:
    image, label = chosen
    split = _split_column(table, chosen)
    group = next((at for at in table.matching(columns.group or _GROUP_HEADING) if at != label), None)
    labels_seen_twice = {
        text for text, count in Counter(row[label] for row in table.rows.values()).items() if count > 1
    }
    entries = []
    for number, row in table.rows.items():
        names = finder.find(row[image]) if row[image] else []
        if not finder.wanted(names[0] if names else row[image]):
            continue
        if not names:
            reason = f"{'no such image' if row[image] else 'no image named'} (row {number} of {table.name})"
            is_path = is_image(row[image]) or row[label] in labels_seen_twice  # and not a footer such as "Total,12"
            skipped.append(Skipped(row[image] or table.name, reason, row[label] if row[image] and is_path else None))
            continue
        if not row[label]:
            skipped.append(Skipped(names[0], f"no label (row {number} of {table.name})"))
            continue
        row_part = part if split is None else part_named(row[split])
        if split is not None and row_part is None:
            raise InputError(f"Row {number} of {table.name} has the split {row[split]!r}. Write train, val or test.")
        home = part_named(table.name.rpartition("/")[2]) if row_part is None else row_part
        name = _settle(names, row[label], home, f"Row {number} of {table.name}")
        if name in finder.found.faults:
            skipped.append(Skipped(name, finder.found.faults[name], row[label]))
            continue
        entries.append(_Entry(name, row[label], row_part or TRAIN, None if group is None else row[group] or None))
    return entries


def _settle(names: list[str], label: str, part: int | None, where: str) -> str:
    """Of several images with one name, the one in the folder of the row's part or label."""
    if len(names) > 1 and part is not None:
        names = [name for name in names if part in map(part_named, name.split("/")[:-1])] or names
    if len(names) > 1:
        names = [name for name in names if label in name.split("/")[:-1]] or names
    if len(names) > 1:
        raise InputError(f"{where} could mean any of {some(names)}. Choose with --include, or write the whole path.")
    return names[0]


def _find_header(name: str, cells: list[list[str]], finder: Finder, columns: Columns) -> _Table:
    """The header is above the first row that names an image, and below any title. With none, columns are 1, 2, ..."""
    rows = {number: row for number, row in enumerate(cells, 1) if any(row)}
    wide = [number for number, row in rows.items() if sum(map(bool, row)) > 1 or _is_heading(row[0], columns)]
    wide = (wide if len(wide) > 1 else list(rows))[:_SAMPLE]
    plain = next((number for number in wide if _likeness(rows[number], columns) > 1), 0)  # surely the header
    first = next((number for number in wide if any(map(is_image, rows[number])) and number > plain), None)
    first = first or next((number for number in wide if number > plain and any(map(finder.find, rows[number]))), None)
    if first is None:
        raise InputError(
            f"No row at the top of {name} names an image in or below its folder. "
            "A label table needs a column of file names and a column of labels."
        )
    above = [number for number in reversed(wide) if number < first]
    header = max(above, key=lambda number: _likeness(rows[number], columns), default=None)
    headings = rows[header] if header else [str(at + 1) for at in range(len(rows[first]))]
    body = {}
    for number, row in rows.items():
        if number >= (header + 1 if header else first) and row != headings:
            if any(row[len(headings) :]):
                raise InputError(f"Row {number} of {name} has more cells than the header. Quote cells with commas.")
            body[number] = (row + [""] * len(headings))[: len(headings)]
    return _Table(name, headings, body)


def _is_heading(cell: str, columns: Columns) -> bool:
    key = _key(cell)
    given = [_key(name) for name in (columns.image, columns.label) if name]
    return bool(key and (key in given or _IMAGE_HEADING.fullmatch(key) or _LABEL_HEADING.fullmatch(key)))


def _likeness(row: list[str], columns: Columns) -> int:
    return sum(_is_heading(cell, columns) for cell in row)


def _image_columns(table: _Table, finder: Finder) -> list[int]:
    """Columns of file names, or else of different ids that lead to images; a fitting heading decides between them."""
    sample = list(table.rows.values())[:: len(table.rows) // _SAMPLE + 1]
    values = [{row[at] for row in sample} - {""} for at in range(len(table.headings))]
    found = [at for at, cells in enumerate(values) if 2 * sum(map(is_image, cells)) > len(cells)]
    if not found:
        hits = [sum(bool(finder.find(cell)) for cell in cells) for cells in values]
        found = [at for at, count in enumerate(hits) if 2 * count > max(hits)]
    return [at for at in table.matching(_IMAGE_HEADING) if at in found] or found


def _label_columns(table: _Table, image: int, columns: Columns) -> list[int]:
    """Columns with a fitting heading, or else all that have no other use."""
    used = {image, _split_column(table, (image,)), *table.matching(columns.group), *table.matching(_IMAGE_HEADING)}
    filled = [at for at in range(len(table.headings)) if at not in used and any(row[at] for row in table.rows.values())]
    filled = [at for at in filled if at not in table.matching(_GROUP_HEADING)]
    if headed := table.matching(_LABEL_HEADING):
        return [at for at in headed if at in filled]
    return [at for at in filled if table.headings[at]] or filled


def _split_column(table: _Table, taken: tuple[int, ...]) -> int | None:
    """The column headed "split", or one with a vaguer heading whose values are parts."""
    for at in table.matching("split") + table.matching(_SPLIT_HEADING):
        cells = {row[at] for row in table.rows.values()} - {""}
        if at not in taken and cells and (_key(table.headings[at]) == "split" or None not in map(part_named, cells)):
            return at
    return None


def _key(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.casefold())
