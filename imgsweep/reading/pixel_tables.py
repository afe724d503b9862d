"""Tables that hold the images themselves: a column for each pixel, or all of a row's pixels in one cell."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted
from imgsweep.reading.arrays import join_parts
from imgsweep.reading.cells import tidy
from imgsweep.reading.columns import Columns, Row, Table, key, numbered_headings
from imgsweep.reading.dataset import TRAIN, Dataset, Skipped, number_groups
from imgsweep.reading.listing import is_image, part_of_file

TOP_ROWS = 20  # from which such a table is told
_FEWEST_PIXELS = 16
_PIXEL_HEADING = re.compile(r"(pix(el)?|px?|[xv])?\.?\d+([x.]\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    first: int  # the number of the first row with an image
    headings: list[str]
    pixels: slice  # of the columns
    headed: bool

    @property
    def certain(self) -> bool:
        """If not, the numbers may as well be measurements of images that lie beside the table."""
        return key(self.headings[self.pixels.start]).startswith("pix")


def find_layout(top: list[list[str]], columns: Columns) -> Layout | None:
    """Where the pixels are in a table that starts with these rows, if it has any."""
    rows = {number: [tidy(cell) for cell in row] for number, row in enumerate(top, start=1)}
    if any(is_image(cell) for row in rows.values() for cell in row):
        return None
    header: list[str] = []
    for number, row in rows.items():
        while row and not row[-1] and len(row) > len(header):
            row.pop()
        packed = [at for at, cell in enumerate(row) if _are_pixels(cell.strip("[]").replace(",", " ").split())]
        if packed or (_are_pixels(list(filter(_NUMBER.fullmatch, row))) and not _counts_up(row)):
            headed = len(header) == len(row)
            headings = header if headed else numbered_headings(len(row))
            pixels = slice(packed[0], packed[0] + 1) if packed else _pixel_columns(headings, columns)
            return pixels and Layout(number, headings, pixels, headed)
        header = row if any(row) else header
    return None


def read_pixel_tables(
    tables: Mapping[str, tuple[Layout, Iterable[list[str]]]], columns: Columns, *, labelled: bool = True
) -> Dataset:
    """One table, or one for each part. Rows are named as those of an array are."""
    parts: dict[int, list[tuple[np.ndarray, Row]]] = {}
    notes: list[str] = []
    skipped = []
    for name, (layout, cells) in tables.items():
        table, images = _read_images(name, layout, cells)
        if not labelled:
            return join_parts({TRAIN: (images, None)}, source=name)
        if parts and not table.has_labels([], columns):
            notes.append(f"Left out the {counted(len(images), 'image')} in {name}: they have no labels.")
            continue
        if not layout.headed and columns.label is None and layout.pixels.stop - layout.pixels.start > 1:
            raise InputError(
                f"{name} has no header, so its labels may come before or after the pixels. "
                f"Add --label-column 1, or --label-column {len(layout.headings)}."
            )
        labels = table.label_columns([], columns)
        side = images.shape[1]
        notes.append(f"The rows of {name} are images of {side}x{side}, labelled by {table.describe(labels)}.")
        table_part = part_of_file(name) if len(tables) > 1 else None
        for image, row in zip(images, table.read([], labels, columns), strict=True):
            if row.label:
                part = table_part if row.split is None else table.part_of(row)
                parts.setdefault(part or TRAIN, []).append((image, row))
            else:
                skipped.append(Skipped(name, f"no label (row {row.number})"))
    if not parts:
        raise InputError(f"No row of {', '.join(tables)} has a label.")
    dtype = np.result_type(*(own[0][0] for own in parts.values()))
    arrays = {
        part: (np.array([image for image, _ in own], dtype), [row.label for _, row in own])
        for part, own in parts.items()
    }
    dataset = join_parts(arrays, source=", ".join(tables))
    groups = [row.group for part in sorted(parts) for _, row in parts[part]]
    return replace(dataset, groups=number_groups(groups) if any(groups) else None, skipped=skipped, notes=notes)


def _are_pixels(cells: list[str]) -> bool:
    return len(cells) >= _FEWEST_PIXELS and all(map(_NUMBER.fullmatch, cells))


def _counts_up(row: list[str]) -> bool:
    """As the headings that pandas gives to the columns of an array do."""
    numbers = list(filter(_NUMBER.fullmatch, row))
    return any(numbers == [str(at + start) for at in range(len(numbers))] for start in (0, 1))


def _pixel_columns(headings: list[str], columns: Columns) -> slice | None:
    """They must lie side by side and make a square. One column more than that is the label."""
    places = [at for at, text in enumerate(headings) if _PIXEL_HEADING.fullmatch(key(text))]
    if places and _is_square(len(places) - 1):
        places = places[:-1] if columns.label == headings[places[-1]] else places[1:]
    if len(places) < _FEWEST_PIXELS or not _is_square(len(places)) or places[-1] - places[0] >= len(places):
        return None
    return slice(places[0], places[-1] + 1)


def _is_square(count: int) -> bool:
    return math.isqrt(count) ** 2 == count


def _read_images(name: str, layout: Layout, cells: Iterable[list[str]]) -> tuple[Table, np.ndarray]:
    """The table without its pixels, and those as (n, side, side): bytes if they are, or else float32."""
    start, stop = layout.pixels.start, layout.pixels.stop
    width = len(layout.headings)
    rows = {}
    images: list[np.ndarray] = []
    for number, row in enumerate(cells, start=1):
        if number < layout.first or not any(map(tidy, row[start:stop])) or row == layout.headings:
            continue
        values = row[start:stop] if stop - start > 1 else row[start].strip("[] ").replace(",", " ").split()
        image = _to_numbers(values, f"Row {number} of {name}")
        expected = len(images[0]) if images else len(image)
        if len(image) != expected or not _is_square(expected) or any(map(tidy, row[width:])):
            raise InputError(
                f"Row {number} of {name} has {counted(len(image) + len(row[width:]), 'pixel')}. "
                "Every row needs the same square number of them, or else save the images as an .npz."
            )
        images.append(image)
        row += [""] * (width - len(row))
        rows[number] = [tidy(cell) for cell in row[:start] + row[stop:width]]
    if not images:
        raise InputError(f"{name} has no row of pixels below its header.")
    side = math.isqrt(len(images[0]))
    return Table(name, layout.headings[:start] + layout.headings[stop:], rows), np.stack(images).reshape(-1, side, side)


def _to_numbers(cells: list[str], where: str) -> np.ndarray:
    try:
        return np.frombuffer(bytes(map(int, cells)), np.uint8)
    except ValueError:
        texts = [tidy(cell).replace(",", ".") for cell in cells]
    if wrong := [text for text in texts if not _NUMBER.fullmatch(text) or abs(float(text)) > 1e38]:
        raise InputError(f"{where} has {wrong[0][:40]!r} among its pixels. Give a number for each.")
    values = np.array(texts, np.float32)
    whole = values.clip(0, 255).astype(np.uint8)
    return whole if (whole == values).all() else values
