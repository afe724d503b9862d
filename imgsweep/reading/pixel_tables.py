"""Tables that hold the images themselves: a column for each pixel, or all of a row's pixels in one cell."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, natural_key
from imgsweep.reading.arrays import join_parts
from imgsweep.reading.cells import tidy
from imgsweep.reading.columns import Columns, Row, Table, key, numbered_headings
from imgsweep.reading.dataset import TRAIN, Dataset, Skipped, number_groups
from imgsweep.reading.listing import is_image, part_of_file

TOP_ROWS = 20  # from which such a table is told
_FEWEST_PIXELS = 16
_PIXEL_HEADING = re.compile(r"(pix(el)?|px?|[xv])?\.?\d+([x.]\d+)?")
_BYTES = {str(value): value for value in range(256)}  # three times as quick as `int`
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    first: int  # the number of the first row with an image
    headings: list[str]
    pixels: list[int]  # their columns, in reading order; or the one column that has them all
    headed: bool

    @property
    def certain(self) -> bool:
        """If not, the numbers may as well be measurements of images that lie beside the table."""
        return key(self.headings[self.pixels[0]]).startswith("pix")


def find_layout(top: list[list[str]], columns: Columns) -> Layout | None:
    """Where the pixels are in a table that starts with these rows, if it has any."""
    rows = [[tidy(cell) for cell in row] for row in top]
    if any(is_image(cell) for row in rows for cell in row):
        return None
    for place, row in enumerate(rows):
        packed = [at for at, cell in enumerate(row) if _are_pixels(_unpack(cell))]
        if packed or (_are_pixels(list(filter(_NUMBER.fullmatch, row))) and not _counts_up(row)):
            width = max(at for at, cell in enumerate(row) if cell) + 1
            header = max(rows[:place], key=_likeness, default=[])  # among titles and units
            headed = sum(map(bool, header)) * 2 > width
            headings = header if headed else numbered_headings(width)
            pixels = packed[:1] or _pixel_columns(headings, columns)
            return Layout(place + 1, headings, pixels, headed) if pixels and pixels[0] < len(headings) else None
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
        if not layout.headed and columns.label is None and len(layout.pixels) > 1:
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


def _likeness(row: list[str]) -> tuple[int, int]:
    """To a header."""
    keys = list(map(key, row))
    return sum(text.startswith("pix") or bool(_PIXEL_HEADING.fullmatch(text)) for text in keys), sum(map(bool, keys))


def _pixel_columns(headings: list[str], columns: Columns) -> list[int]:
    """They must make a square. One numbered column more than that is the label."""
    places = [at for at, text in enumerate(headings) if _PIXEL_HEADING.fullmatch(key(text))]
    if places and _is_square(len(places) - 1):
        places = places[:-1] if columns.label == headings[places[-1]] else places[1:]
    if len(places) < _FEWEST_PIXELS or not _is_square(len(places)):
        return []
    return sorted(places, key=lambda at: natural_key(headings[at]))  # a sort by name puts pixel10 before pixel2


def _unpack(cell: str) -> list[str]:
    return cell.strip("[] ").replace(",", " ").split()


def _is_square(count: int) -> bool:
    return math.isqrt(count) ** 2 == count


def _read_images(name: str, layout: Layout, cells: Iterable[list[str]]) -> tuple[Table, np.ndarray]:
    """The table without its pixels, and those as (n, side, side): bytes if they are, or else float32."""
    width = len(layout.headings)
    pick = itemgetter(*layout.pixels)
    others = sorted(set(range(width)) - set(layout.pixels))
    rows = {}
    images: list[np.ndarray] = []
    for number, row in enumerate(cells, start=1):
        if number < layout.first or row == layout.headings:
            continue
        row += [""] * (width - len(row))
        values = pick(row) if len(layout.pixels) > 1 else _unpack(pick(row))
        if not any(map(tidy, values)):
            continue
        if any(map(tidy, row[width:])):
            raise InputError(f"Row {number} of {name} has more cells than the others.")
        image = _to_numbers(values, f"Row {number} of {name}")
        if not _is_square(len(image)) or (images and len(image) != len(images[0])):
            raise InputError(
                f"Row {number} of {name} has {counted(len(image), 'pixel')}. "
                "Every row needs the same square number of them, or else save the images as an .npz."
            )
        images.append(image)
        rows[number] = [tidy(row[at]) for at in others]
    if not images:
        raise InputError(f"{name} has no row of pixels below its header.")
    side = math.isqrt(len(images[0]))
    return Table(name, [layout.headings[at] for at in others], rows), np.stack(images).reshape(-1, side, side)


def _to_numbers(cells: list[str], where: str) -> np.ndarray:
    with suppress(KeyError):
        return np.frombuffer(bytes(map(_BYTES.__getitem__, cells)), np.uint8)
    try:
        values = np.array(cells, float)
    except ValueError:
        texts = [tidy(cell).replace(",", ".") for cell in cells]
        values = np.array([text if _NUMBER.fullmatch(text) else "nan" for text in texts], float)
    for wrong in np.flatnonzero(~(np.abs(values) <= 1e38)):
        raise InputError(f"{where} has {tidy(cells[wrong])[:40]!r} among its pixels. Give a number for each.")
    values = values.astype(np.float32)
    whole = values.clip(0, 255).astype(np.uint8)
    return whole if (whole == values).all() else values
