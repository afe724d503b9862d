"""Tells from the files in a folder or an archive which form of data it holds, and reads that."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from imgsweep.errors import InputError
from imgsweep.names import in_natural_order, printable, some
from imgsweep.reading.archives import ARCHIVE_SUFFIXES, list_archive
from imgsweep.reading.arrays import read_npz
from imgsweep.reading.buckets import Lister, list_prefix, refuse_archive
from imgsweep.reading.cells import LIST_LINE, LIST_SUFFIXES, TABLE_SUFFIXES, read_rows, to_text
from imgsweep.reading.columns import Columns
from imgsweep.reading.dataset import TRAIN, Dataset
from imgsweep.reading.files import File
from imgsweep.reading.finder import Finder
from imgsweep.reading.folders import read_folders
from imgsweep.reading.idx import idx_images, read_idx_set
from imgsweep.reading.layouts import has_class_folders, refuse_boxes
from imgsweep.reading.listing import (
    EMPTY,
    Listing,
    Wanted,
    folder_of,
    is_image,
    list_folder,
    part_named,
    part_of_file,
    suffix,
)
from imgsweep.reading.outputs import without_outputs
from imgsweep.reading.parquet import holds_images, parquet_rows, read_parquet
from imgsweep.reading.patterns import read_by_pattern
from imgsweep.reading.pixel_tables import TOP_ROWS, find_layout, read_pixel_tables
from imgsweep.reading.readable import drop_faulty, keep_wanted
from imgsweep.reading.tables import read_tables
from imgsweep.s3 import list_objects

Place = Path | str  # on disk, or a URL in S3

FORMS = "a folder of class folders, a table, Parquet or IDX files, an .npz, or a .zip or .tar of one of these"
_BLANK_FORM = re.compile(r"sample[-_ ]?submission", re.IGNORECASE)  # of a competition: its labels are made up
_MOST_LISTS = 20  # text files to look into: some folders have one for each image


def is_container(path: Path) -> bool:
    return path.is_dir() or (path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.is_file())


def list_container(path: Place, lister: Lister = list_objects) -> Listing:
    return without_outputs(_list(path, lister)).with_unnamed_dicom()


def _list(path: Place, lister: Lister) -> Listing:
    if isinstance(path, str):
        return list_prefix(path, lister)
    return list_folder(path) if path.is_dir() else list_archive(path)


def read_container(path: Place, wanted: Wanted, columns: Columns, label: str | None, lister: Lister) -> Dataset:
    listing = list_container(path, lister)
    names = listing.images(wanted)
    if idx_images(filter(wanted, listing.files)):
        return read_idx_set({name: file for name, file in listing.files.items() if wanted(name)})
    if not names and any(map(is_image, listing.files)):
        raise InputError(f"--include and --exclude leave none of the images in {path}.")
    if not names and len(arrays := _named(listing, ".npz")) == 1:
        return keep_wanted(read_npz(listing.files[arrays[0]], printable(f"{path}/{arrays[0]}")), wanted)

    in_classes = has_class_folders(names)
    asked = columns.label is not None or columns.image is not None
    tables = [] if label else _find_tables(listing, names, wanted)
    if not (label or in_classes):
        _refuse_empty_tables(listing, any_table=not tables)
    if tables and (asked or not in_classes):
        if suffix(tables[0]) == ".parquet" and holds_images(listing.files[tables[0]], tables[0]):
            return read_parquet({name: listing.files[name] for name in tables}, columns)
        return read_table_files(_choose_tables(listing, tables, path), Finder(lambda: listing, wanted), columns)
    if not names and len(archives := _named(listing, *ARCHIVE_SUFFIXES)) == 1:
        if isinstance(path, str):
            refuse_archive(f"{path}/{archives[0]}")
        elif path.is_dir():
            return read_container(Path(listing.files[archives[0]].path), wanted, columns, label, lister)
    if not names:
        raise InputError(
            " ".join([f"There are no images in {path}.", *listing.note_other_files(), f"DATA is {FORMS}."])
        )
    if asked:
        raise InputError(f"--label-column and --image-column need a label table, and {path} has none at its top.")
    if not (label or in_classes):
        refuse_boxes(listing, names)
    dataset = read_by_pattern(listing, names, label) if label else read_folders(listing, names)
    notes = [f"Labels are the folders' names. To take them from {some(tables)}, give it as DATA."] if tables else []
    dataset = replace(dataset, skipped=dataset.skipped + listing.unreadable_folders(), notes=dataset.notes + notes)
    return drop_faulty(dataset, listing.faults)


def read_table_files(files: Mapping[str, File], finder: Finder, columns: Columns) -> Dataset:
    """Tables that hold their images, or else name them."""
    first = next(iter(files))
    if suffix(first) == ".parquet":
        if not holds_images(files[first], first):
            return read_tables({name: parquet_rows(file, name) for name, file in files.items()}, finder, columns)
        return keep_wanted(read_parquet(files, columns), finder.wanted)
    cells = {}
    layouts = {}
    for name, file in files.items():
        rows = read_rows(file, name)
        top = list(islice(rows, TOP_ROWS))
        cells[name] = chain(top, rows)
        layout = find_layout(top, columns)
        if layout and (layout.certain or not finder.listing.images(finder.wanted)):
            layouts[name] = layout, cells[name]
    if len(layouts) == len(files):
        return keep_wanted(read_pixel_tables(layouts, columns), finder.wanted)
    return read_tables(cells, finder, columns)


def _named(listing: Listing, *suffixes: str) -> list[str]:
    """The files of these kinds, but for those that cannot be read. The limit on an image's size is not theirs."""
    names = in_natural_order(name for name in listing.files if name.lower().endswith(suffixes))
    return [name for name in names if name not in listing.faults or "over the limit" in listing.faults[name]]


def _find_tables(listing: Listing, images: list[str], wanted: Wanted) -> list[str]:
    """Those in a folder that has every image in or below it; or else those in the parts' folders; or else Parquet."""
    tabular = _named(listing, *TABLE_SUFFIXES, *LIST_SUFFIXES, ".parquet")
    homes = set(map(folder_of, images)) if tabular else set()

    @cache
    def is_on_top(folder: str) -> bool:
        return all(home.startswith(folder) for home in homes)

    @cache
    def is_of_a_part(folder: str) -> bool:
        return part_of_file(folder) is not None and any(home.startswith(folder) for home in homes)

    parquet = [name for name in tabular if suffix(name) == ".parquet" and wanted(name)]
    if parquet and not images:
        return parquet
    candidates = [name for name in tabular if suffix(name) != ".parquet" and not _BLANK_FORM.search(name)]
    for is_placed in (is_on_top, is_of_a_part):
        placed = [name for name in candidates if is_placed(folder_of(name))]
        texts = [name for name in placed if suffix(name) == ".txt"][:_MOST_LISTS]
        tables = (
            [name for name in placed if suffix(name) in TABLE_SUFFIXES]
            or [name for name in placed if suffix(name) == ".jsonl"]
            or [name for name in texts if _is_list(listing.files[name])]
        )
        if tables:
            return tables
    return parquet


def _refuse_empty_tables(listing: Listing, *, any_table: bool) -> None:
    """An export that failed leaves an empty file, and the others would then be taken for the whole data set."""
    for name in [name for name, reason in listing.faults.items() if reason == EMPTY]:
        if suffix(name) == ".txt":
            needed = part_named(name.rpartition("/")[2]) is not None
        else:
            needed = name.endswith((*TABLE_SUFFIXES, ".jsonl", ".parquet")) and (
                any_table or part_of_file(name) is not None
            )
        if needed:
            raise InputError(f"{name} is empty. Export it again, or remove it.")


def _is_list(file: File) -> bool:
    """Most of its first lines have an image and something after it, which those of a README do not."""
    text = re.sub(r"[\t,;|]", " ", to_text(file.start(4000)))
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(bool(LIST_LINE.match(line)) for line in lines) > len(lines)


def _choose_tables(listing: Listing, tables: list[str], path: Place) -> dict[str, File]:
    """The only table, or one for each part."""
    tables = [name for name in tables if "submission" not in name.lower()] or tables
    parts = {name: part for name in tables if (part := part_of_file(name)) is not None}
    if TRAIN in parts.values() and len(set(parts.values())) == len(parts):
        tables = sorted(parts, key=parts.__getitem__)
    elif len(tables) > 1:
        raise InputError(f"{path} holds several tables: {some(tables)}. Give the one with the labels as DATA.")
    return {name: listing.files[name] for name in tables}
