"""Parquet files, with the images inside as Hugging Face keeps them, or as a label table."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.cells import Rows, check_cells, check_table_size, tidy, value_text
from imgsweep.reading.columns import IMAGE_HEADING, Columns, Row, Table
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset, Skipped, number_groups, number_labels
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_ARRAY_BYTES, MAX_ENTRIES
from imgsweep.reading.listing import folder_of, part_of_file
from imgsweep.reading.readable import check_losses

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_BATCH_ROWS = 64


def holds_images(file: File, name: str) -> bool:
    with _opened(file, name) as parquet:
        return bool(_image_headings(parquet))


def parquet_rows(file: File, name: str) -> Rows:
    """The cells of a label table."""
    with _opened(file, name) as parquet:
        check_table_size(_unpacked(parquet), name)
        table = _read_table(parquet, name, images=[])
    return iter([table.headings, *table.rows.values()])


def read_parquet(files: Mapping[str, File], columns: Columns, *, labelled: bool = True) -> Dataset:
    """The images are held in memory, and named by their file, row and any path: train-0.parquet/17/cat.jpg."""
    _check_one_set(files)
    entries: list[tuple[str, File, int, Row]] = []
    notes = []
    skipped = []
    room = MAX_ARRAY_BYTES
    for name, file in files.items():
        with _opened(file, name) as parquet:
            headings = _image_headings(parquet)
            table = _read_table(parquet, name, images=headings)
            candidates = [table.headings.index(heading) for heading in headings]
            image = table.choose(
                [at for at in table.matching(IMAGE_HEADING) if at in candidates] or candidates, "image", columns.image
            )
            if image not in candidates:
                raise InputError(f"{table.headings[image]!r} in {name} holds no images.")
            rows = [Row(number, "", None, None) for number in table.rows]
            if labelled and (table.has_labels(candidates, columns) or not entries):
                labels = _label_columns(parquet, table, candidates, columns)
                rows = list(table.read(candidates, labels, columns))
            if labelled and not any(row.label for row in rows):
                notes.append(f"Left out the {counted(len(rows), 'image')} in {name}: they have no labels.")
                continue
            _check_room(room - _unpacked(parquet), len(entries) + len(rows), name)
            for row, (content, path) in zip(rows, _read_images(parquet, table.headings[image]), strict=True):
                room -= len(content or b"")  # the header counts a repeated value once
                _check_room(room, len(entries), name)
                shown = "/".join(filter(None, [name, str(row.number), path]))
                if labelled and not row.label:
                    skipped.append(Skipped(shown, "no label"))
                elif not content:
                    skipped.append(Skipped(shown, "the row holds no image", row.label))
                else:
                    part = part_of_file(name) if row.split is None else table.part_of(row)
                    entries.append((shown, File(file.path, content=content), part or TRAIN, row))
    if not entries:
        raise InputError(f"No row of {some(list(files))} holds {'both a label and ' * labelled}the bytes of an image.")
    names, images, parts, kept = map(list, zip(*entries, strict=True))
    numbers, classes = number_labels([row.label for row in kept])
    groups = [row.group for row in kept]
    dataset = Dataset(
        names=names,
        images=images,
        labels=numbers if labelled else np.full(len(names), UNLABELLED),
        classes=classes if labelled else [],
        parts=np.array(parts) if len(set(parts)) > 1 else None,
        groups=number_groups(groups) if any(groups) else None,
        skipped=skipped,
        notes=notes,
    )
    check_losses(dataset)
    return dataset


@contextmanager
def _opened(file: File, name: str) -> Iterator["ParquetFile"]:
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise InputError(f"Reading {name} needs pyarrow: pip install 'imgsweep[parquet]'") from error
    try:
        with file.open() as stream:
            yield ParquetFile(stream, pre_buffer=False)
    except InputError:
        raise
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as Parquet ({str(error).strip()}). Copy or download it again.") from error


def _image_headings(parquet: "ParquetFile") -> list[str]:
    """Columns of bytes, bare or in Hugging Face's {bytes, path}."""
    from pyarrow import types

    def is_bytes(kind: object) -> bool:
        return types.is_binary(kind) or types.is_large_binary(kind)

    return [
        column.name
        for column in parquet.schema_arrow
        if is_bytes(column.type)
        or (types.is_struct(column.type) and any(own.name == "bytes" and is_bytes(own.type) for own in column.type))
    ]


def _class_names(parquet: "ParquetFile") -> dict[str, list[str]]:
    """By heading, for the columns that Hugging Face stores as numbers."""
    try:
        features = json.loads(parquet.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        return {heading: list(map(value_text, own["names"])) for heading, own in features.items() if "names" in own}
    except (LookupError, TypeError, AttributeError, ValueError):
        return {}


def _read_table(parquet: "ParquetFile", name: str, *, images: list[str]) -> Table:
    """The columns of images are left empty. Rows are numbered from 0, as in pandas and Hugging Face."""
    headings = parquet.schema_arrow.names
    count = parquet.metadata.num_rows
    _check_room(MAX_ARRAY_BYTES - _unpacked(parquet), count, name)
    check_cells(count, len(headings), name)
    class_names = _class_names(parquet)
    cells = []
    for heading in headings:
        if heading in images or heading.startswith("__index_level_"):
            cells.append([""] * count)
            continue
        values = parquet.read([heading], use_threads=False)[0].to_pylist()
        texts = [tidy(value_text(value)) for value in values]
        if heading in class_names:
            meanings = {"-1": ""} | {str(number): text for number, text in enumerate(class_names[heading])}
            texts = [meanings.get(text, text) for text in texts]
        cells.append(texts)
    return Table(name, headings, dict(enumerate(map(list, zip(*cells, strict=True)))))


def _label_columns(parquet: "ParquetFile", table: Table, images: list[int], columns: Columns) -> list[int]:
    """A column with class names in the metadata is the label, whatever its heading."""
    named = [at for at, heading in enumerate(table.headings) if heading in _class_names(parquet)]
    return named if len(named) == 1 and columns.label is None else table.label_columns(images, columns)


def _read_images(parquet: "ParquetFile", heading: str) -> Iterator[tuple[bytes | None, str]]:
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=[heading], use_threads=False):
        for value in batch[0].to_pylist():
            yield (value["bytes"], value_text(value.get("path"))) if isinstance(value, dict) else (value, "")


def _unpacked(parquet: "ParquetFile") -> int:
    return sum(parquet.metadata.row_group(group).total_byte_size for group in range(parquet.num_row_groups))


def _check_room(room: int, rows: int, name: str) -> None:
    if room < 0 or rows > MAX_ENTRIES:
        raise InputError(
            f"With {name} the Parquet files are over the limit of {MAX_ARRAY_BYTES:,} bytes or {MAX_ENTRIES:,} rows. "
            "Choose some of them with --include."
        )


def _check_one_set(files: Mapping[str, File]) -> None:
    """A Hugging Face repository keeps each configuration in a folder of its own."""
    homes = sorted({folder_of(name) for name in files if part_of_file(name) == TRAIN})
    if len(homes) > 1:
        choices = " or ".join(f"--include {home.rstrip('/')!r}" for home in homes[:5])
        raise InputError(f"There are several sets of Parquet files. Pick one with {choices}.")
