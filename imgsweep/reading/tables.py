"""Label tables: a row for each image, with its label and perhaps its split and group."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.cells import check_cells, tidy
from imgsweep.reading.columns import IMAGE_HEADING, LABEL_HEADING, Columns, Table, key, numbered_headings
from imgsweep.reading.dataset import TRAIN, Dataset, Skipped, number_groups, number_labels
from imgsweep.reading.finder import Finder, label_studio_name
from imgsweep.reading.layouts import for_detection
from imgsweep.reading.listing import folder_of, is_image, part_named, part_of_file
from imgsweep.reading.readable import check_losses

_BOX_HEADING = re.compile(r"(bbox)?(x|y)(min|max)|bbox")
_SAMPLE = 100  # rows from which the header and the image column are told


class _Entry(NamedTuple):
    name: str
    label: str
    part: int
    group: str | None


def read_tables(tables: Mapping[str, Iterable[list[str]]], finder: Finder, columns: Columns) -> Dataset:
    """The images of one table, or of one for each part (train.csv and test.csv, or one in each part's folder)."""
    entries: list[_Entry] = []
    skipped: list[Skipped] = []
    notes: list[str] = []
    for name, cells in tables.items():
        table = _find_header(name, _filled_rows(name, cells), finder, columns)
        image = table.choose(_image_columns(table, finder), "image", columns.image)
        if entries and not table.has_labels([image], columns):
            notes.append(f"Left out the {counted(len(table.rows), 'image')} in {name}: they have no labels.")
            continue
        labels = table.label_columns([image], columns)
        notes.append(
            f"Images are named by {table.headings[image]!r} in {name}, and labels by {table.describe(labels)}."
        )
        _refuse_boxes(table, image, labels[0])
        part = part_of_file(name) if len(tables) > 1 else None
        for outcome in _read_rows(table, finder, image, labels, columns, part):
            if isinstance(outcome, Skipped):
                skipped.append(outcome)
            else:
                entries.append(outcome)
    entries = list(dict.fromkeys(entries))
    if not entries:
        why = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise InputError(f"No row of {some(list(tables))} has both an image and a label{why}.")
    if unnamed := finder.unnamed():
        notes.append(f"Left out {counted(unnamed, 'image')} that no row names.")
    numbers, classes = number_labels([entry.label for entry in entries])
    parts = np.array([entry.part for entry in entries])
    dataset = Dataset(
        names=[entry.name for entry in entries],
        images=[finder.found.files[entry.name] for entry in entries],
        labels=numbers,
        classes=classes,
        parts=parts if len(set(parts)) > 1 else None,
        groups=number_groups([entry.group for entry in entries]) if any(entry.group for entry in entries) else None,
        skipped=skipped,
        notes=notes,
    )
    check_losses(dataset)
    return dataset


def _read_rows(
    table: Table, finder: Finder, image: int, labels: list[int], columns: Columns, part: int | None
) -> Iterator[_Entry | Skipped]:
    rows = list(table.read([image], labels, columns))
    class_sizes = Counter(row.label for row in rows)
    from_label_studio = table.from_label_studio
    table_part = part_of_file(table.name)
    for row in rows:
        cell = table.rows[row.number][image]
        names = finder.find(cell, under=folder_of(table.name)) if cell else []
        if from_label_studio and not names:
            names = finder.find_upload(label_studio_name(cell))
        if not finder.wanted(names[0] if names else cell):
            continue
        where = f"{row.number} of {table.name}"
        if not names:
            reason = f"{'no such image' if cell else 'no image named'} (row {where})"
            is_loss = is_image(cell) or class_sizes[row.label] > 1  # and not a footer such as "Total,12"
            yield Skipped(cell or table.name, reason, row.label if cell and is_loss else None)
        elif not row.label:
            yield Skipped(names[0], f"no label (row {where})")
        else:
            own_part = table.part_of(row)
            name = _settle(names, row.label, table_part if own_part is None else own_part, f"Row {where}")
            if name in finder.found.faults:
                yield Skipped(name, finder.found.faults[name], row.label)
            else:
                yield _Entry(name, row.label, (part if own_part is None else own_part) or TRAIN, row.group)


def _settle(names: list[str], label: str, part: int | None, where: str) -> str:
    """Of several images with one name, the one in the folder of the row's part or label."""
    if len(names) > 1 and part is not None:
        names = [name for name in names if part in map(part_named, name.split("/")[:-1])] or names
    if len(names) > 1:
        names = [name for name in names if label in name.split("/")[:-1]] or names
    if len(names) > 1:
        raise InputError(f"{where} could mean any of {some(names)}. Choose with --include, or write the whole path.")
    return names[0]


def _refuse_boxes(table: Table, image: int, label: int) -> None:
    """A box beside each image's one label does no harm, but boxes of several classes in an image do."""
    if table.matching(_BOX_HEADING):
        pairs = {(row[image], row[label]) for row in table.rows.values()}
        if len(pairs) > len({cell for cell, _ in pairs}):
            raise for_detection(table.name, "boxes")


def _filled_rows(name: str, cells: Iterable[list[str]]) -> dict[int, list[str]]:
    rows = {}
    widest = 0
    for number, written in enumerate(cells, start=1):
        row = [tidy(cell) for cell in written]
        if any(row):
            rows[number] = row
            widest = max(widest, len(row))
            check_cells(len(rows), widest, name)
    return rows


def _find_header(name: str, rows: dict[int, list[str]], finder: Finder, columns: Columns) -> Table:
    """The header is above the first row that names an image, and below any title. With none, columns are 1, 2, ..."""
    wide = [number for number, row in rows.items() if sum(map(bool, row)) > 1 or _is_heading(row[0], columns)]
    wide = (wide if len(wide) > 1 else list(rows))[:_SAMPLE]
    plain = next((number for number in wide if _likeness(rows[number], columns) > 1), 0)  # surely the header
    below = [number for number in wide if number > plain]
    first = next((number for number in below if any(map(is_image, rows[number]))), None)
    first = first or next((number for number in below if any(map(finder.knows, rows[number]))), None)
    if first is None:
        raise InputError(
            f"No row at the top of {name} names an image in or below its folder. A label table needs a column of "
            "file names and a column of labels; a table of pixels needs those of a square, grey image in each row."
        )
    above = [number for number in reversed(wide) if number < first]
    header = max(above, key=lambda number: _likeness(rows[number], columns), default=None)
    headings = rows[header] if header else numbered_headings(len(rows[first]))
    body = {}
    for number, row in rows.items():
        if number >= (header + 1 if header else first) and row != headings:
            if any(row[len(headings) :]):
                raise InputError(f"Row {number} of {name} has more cells than the header. Quote cells with commas.")
            body[number] = (row + [""] * len(headings))[: len(headings)]
    return Table(name, headings, body)


def _is_heading(cell: str, columns: Columns) -> bool:
    text = key(cell)
    given = [key(name) for name in (columns.image, columns.label) if name and not name.isdigit()]
    return bool(text and (text in given or IMAGE_HEADING.fullmatch(text) or LABEL_HEADING.fullmatch(text)))


def _likeness(row: list[str], columns: Columns) -> int:
    return sum(_is_heading(cell, columns) for cell in row)


def _image_columns(table: Table, finder: Finder) -> list[int]:
    """Columns of file names, or else of different ids that lead to images; a fitting heading decides between them."""
    sample = list(table.rows.values())[:: len(table.rows) // _SAMPLE + 1]
    values = [{row[at] for row in sample} - {""} for at in range(len(table.headings))]
    found = [at for at, cells in enumerate(values) if 2 * sum(map(is_image, cells)) > len(cells)]
    if not found:
        hits = [sum(map(finder.knows, cells)) for cells in values]
        most = max(hits)
        found = [at for at, count in enumerate(hits) if 2 * count > most]
    return [at for at in table.matching(IMAGE_HEADING) if at in found] or found
