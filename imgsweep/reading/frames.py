"""The data that `imgsweep.sweep` takes from memory: images, pandas and Polars tables, and ready features."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.arrays import cell_text
from imgsweep.reading.columns import LABEL_HEADING, Columns, Table, key
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.listing import is_image
from imgsweep.reading.memory import from_images

_TABLE = "The table"
_BOOKKEEPING = re.compile(r"(?i:(.*[\W_])?id|index|unnamed: \d+|group(id)?|k?fold|)|.*[a-z]I[dD]")  # no measurements


def is_table(data: object) -> bool:
    """By the little that both libraries have in common, so that neither is imported."""
    return hasattr(data, "columns") and hasattr(data, "to_numpy")


def from_tuple(data: Sequence[Any]) -> Dataset:
    """(images, labels) or (images, labels, groups). A 2-D array or a table in place of the images is ready features."""
    if len(data) not in (2, 3) or data[1] is None:
        raise InputError("Give the data as (images, labels) or (images, labels, groups).")
    first, *about = data
    if is_table(first):
        return _measured(_columns_of(first), *about)
    if _are_rows(first):
        rows = _numbers(first)
        return _ready(rows, [str(column) for column in range(rows.shape[1])], *about)
    return from_images(first, *about)


def from_table(frame: Any, given: Columns) -> Dataset:
    """Its columns mean what they do in a label table. With no column of images, its numbers are ready features."""
    columns = _columns_of(frame)
    table = Table(_TABLE, list(columns), {})
    pictured = [at for at, values in enumerate(columns.values()) if _holds_images(values)]
    image = [table.choose(pictured, "image", given.image)] if pictured or given.image else []
    named = {*table.matching(LABEL_HEADING), *table.matching(given.label), *table.matching(given.group)}
    texts = [  # of many measurements, the texts would take long to make
        map(_text, values.tolist())
        if at not in {*image, *pictured} and (image or at in named or not _is_measurement(heading, values))
        else [""] * len(values)
        for at, (heading, values) in enumerate(columns.items())
    ]
    table = replace(table, rows=dict(enumerate(map(list, zip(*texts, strict=True)))))
    label = table.label_columns(image, given)
    rows = list(table.read(image, label, given))
    if unlabelled := [row.number for row in rows if not row.label]:
        raise InputError(f"{_TABLE} has {counted(len(unlabelled), 'row')} with no label, first row {unlabelled[0]}.")
    labels = [row.label for row in rows]
    groups = [f"={row.group}" if row.group else str(row.number) for row in rows] if any(r.group for r in rows) else None
    if image:
        dataset = from_images(list(columns[table.headings[image[0]]]), labels, groups)
        note = f"Images are taken from {table.describe(image)}, and labels from {table.describe(label)}."
    else:
        used = {table.headings[at] for at in (*label, *table.matching(given.group))}
        dataset = _measured({heading: columns[heading] for heading in columns if heading not in used}, labels, groups)
        note = f"Labels are taken from {table.describe(label)}."
    parts = np.array([table.part_of(row) or 0 for row in rows])
    if len(set(parts)) > 1:
        if dataset.skipped:
            raise InputError(f"Cannot read {dataset.skipped[0].path}: {dataset.skipped[0].reason}. Remove its row.")
        dataset = replace(dataset, parts=parts)
    return replace(dataset, notes=[note, *dataset.notes])


def rows_for(data: Any, names: Sequence[str]) -> np.ndarray:
    """Ready features for a model that learnt from these columns, shaped as a stack of images one pixel high."""
    if is_table(data):
        columns = _columns_of(data)
        if missing := [name for name in names if name not in columns]:
            raise InputError(f"{_TABLE} lacks {some(missing)}, which the model learnt from.")
        data = np.column_stack([columns[name] for name in names])
    rows = np.atleast_2d(_numbers(data))
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(f"The model takes rows of {counted(len(names), 'ready feature')}, not an array {rows.shape}.")
    return _finite(rows, names)[..., np.newaxis]


def _measured(columns: dict[str, np.ndarray], labels: Any, groups: Any = None) -> Dataset:
    names = [heading for heading, values in columns.items() if _is_measurement(heading, values)]
    if not names:
        raise InputError(f"{_TABLE} has no column of images, and none of measurements: it has {some(list(columns))}.")
    dataset = _ready(_numbers(np.column_stack([columns[name] for name in names])), names, labels, groups)
    for name in names:
        if LABEL_HEADING.fullmatch(key(name)):
            raise InputError(f"The column {name!r} seems to hold labels, and would be a feature. Drop or rename it.")
    others = [heading for heading in columns if heading not in set(names)]
    return replace(dataset, notes=[f"These columns are not used as features: {some(others, 12)}."] if others else [])


def _ready(rows: np.ndarray, names: list[str], labels: Any, groups: Any = None) -> Dataset:
    return replace(from_images(_finite(rows, names), labels, groups), columns=names)


def _finite(rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(rows, 1, columns)"""
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise InputError(
            f"Row {row} has {rows[row, column]} in column {names[column]!r}, and features must be finite in float32. "
            "Fill the gaps, or drop those rows or columns."
        )
    return rows[:, np.newaxis] + np.float32(0)  # -0 becomes 0, so that equal rows have equal bytes


def _numbers(rows: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, np.float32)
    except (ValueError, TypeError) as error:
        raise InputError(f"Ready features are rows of numbers, all of one length ({error}).") from None


def _are_rows(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], list | tuple | np.ndarray) and np.ndim(data[0]) == 1
    return getattr(data, "ndim", None) == 2


def _columns_of(frame: Any) -> dict[str, np.ndarray]:
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError(f"{_TABLE} has two columns of one name. Rename one.")
    if not len(frame):
        raise InputError(f"{_TABLE} has no rows.")
    return {str(heading): frame[heading].to_numpy() for heading in frame.columns}


def _is_measurement(heading: str, values: np.ndarray) -> bool:
    return values.ndim == 1 and values.dtype.kind in "biuf" and not _BOOKKEEPING.fullmatch(heading)


def _holds_images(values: np.ndarray) -> bool:
    first = values[0]
    return (
        is_image(first) if isinstance(first, str) else isinstance(first, (np.ndarray, Image.Image, bytes, os.PathLike))
    )


def _text(cell: object) -> str:
    is_gap = not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT")
    return "" if is_gap else cell_text(cell)
