"""Turns what the user gives as DATA into a Dataset."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from imgsweep.errors import InputError
from imgsweep.names import counted, in_natural_order, some
from imgsweep.reading.arrays import join_parts, read_npz
from imgsweep.reading.cells import TABLE_SUFFIXES
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset, number_groups
from imgsweep.reading.files import File
from imgsweep.reading.finder import Finder
from imgsweep.reading.folders import read_folders
from imgsweep.reading.idx import idx_images, read_idx, read_idx_set
from imgsweep.reading.limits import MAX_CLASSES
from imgsweep.reading.listing import (
    Listing,
    Wanted,
    fault,
    is_image,
    list_folder,
    list_zip,
    part_named,
    printable,
    selection,
    suffix,
)
from imgsweep.reading.readable import drop_unreadable
from imgsweep.reading.samples import NAMED
from imgsweep.reading.tables import Columns, read_tables

_FORMS = "a folder of class folders, a label table, a folder of IDX files, an .npz, a .zip, or " + ", ".join(NAMED)
_NOT_A_CLASS = re.compile(r"(images?|imgs?|photos|pictures|data|masks?)([-_ ].*|\d*)", re.IGNORECASE)


def open_dataset(
    data: str | Path,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    group: str | None = None,
    label_column: str | None = None,
    image_column: str | None = None,
) -> Dataset:
    """Lists the images of DATA with their labels, and any split and groups. No image file is opened."""
    path, wanted = Path(data).expanduser(), selection(include, exclude)
    columns = Columns(image=image_column, label=label_column, group=group)
    kind = suffix(path.name)
    if not path.exists():
        if str(data) not in NAMED:
            raise InputError(f"{data} does not exist. DATA is {_FORMS}.")
        dataset = _keep(NAMED[str(data)](), wanted)
    elif path.is_dir() or (kind == ".zip" and path.is_file()):
        dataset = _read_listing(list_folder(path) if path.is_dir() else list_zip(path), path, wanted, columns)
    elif kind == ".npz" and path.is_file():
        dataset = _keep(read_npz(path), wanted)
    elif reason := fault(str(path)):
        raise InputError(f"Cannot read {data}: {reason}.")
    elif kind in (*TABLE_SUFFIXES, ".txt"):
        finder = Finder(lambda: list_folder(path.parent), wanted, folder=path.parent.resolve())
        dataset = read_tables({path.name: File(str(path))}, finder, columns)
    else:
        raise InputError(f"{data} is not a kind of DATA. Give {_FORMS}.")

    if len(dataset.classes) > MAX_CLASSES:
        raise InputError(
            f"{data} has {len(dataset.classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            f"Check that {some(dataset.classes, 3)} are the labels you meant."
        )
    if group is not None and dataset.groups is None:
        dataset = _group_by(dataset, group)
    return replace(dataset, notes=dataset.notes + _note_similar_classes(dataset.classes))


def open_images(paths: Sequence[str | Path]) -> Dataset:
    """Unlabelled images: files and folders, or one IDX file, IDX folder or .npz."""
    found = Listing()
    for given in paths:
        path = Path(given).expanduser()
        shown = printable(Path(given).as_posix())
        if path.is_dir() or (suffix(shown) == ".zip" and path.is_file()):
            listing = list_folder(path) if path.is_dir() else list_zip(path)
            if idx_images(listing.files) and len(paths) == 1:
                return read_idx_set(listing.files, labelled=False)
            prefix = "" if shown == "." else f"{shown}/"
            for name in in_natural_order(filter(is_image, listing.files)):
                found.files[prefix + name] = listing.files[name]
            found.faults.update({prefix + name: reason for name, reason in listing.faults.items()})
        elif not path.exists():
            raise InputError(f"{given} does not exist. Give image files, folders, an IDX file or an .npz.")
        elif suffix(shown) == ".npz" or (re.search(r"[-._]idx", path.name) and not is_image(shown)):
            if len(paths) > 1:
                raise InputError(f"{given} holds an array of images, so give it on its own.")
            if suffix(shown) == ".npz":
                return read_npz(path, labelled=False)
            return join_parts({TRAIN: (read_idx(File(str(path)), shown), None)}, source=shown)
        else:
            found.files[shown] = File(str(path.resolve()))
            if reason := fault(str(path)):
                found.faults[shown] = reason
    if not found.files:
        raise InputError(f"There are no images in {some([str(path) for path in paths])}.")
    dataset = Dataset(
        names=list(found.files),
        images=list(found.files.values()),
        labels=np.full(len(found.files), UNLABELLED),
        classes=[],
        skipped=found.unreadable_folders(),
    )
    return _drop_faulty(dataset, found.faults)


def from_arrays(images: ArrayLike, labels: ArrayLike | None = None) -> Dataset:
    """Images shaped (n, height, width[, channels]), with numbers or text as labels."""
    return join_parts({TRAIN: (images, labels)}, source="the array")


def _read_listing(listing: Listing, path: Path, wanted: Wanted, columns: Columns) -> Dataset:
    names = listing.images(wanted)
    if idx_images(filter(wanted, listing.files)):
        return read_idx_set({name: file for name, file in listing.files.items() if wanted(name)})
    if not names:
        if any(map(is_image, listing.files)):
            raise InputError(f"--include and --exclude leave none of the images in {path}.")
        archives = [name for name in listing.files if suffix(name) == ".npz"]
        if len(archives) == 1 and path.is_dir():
            return _keep(read_npz(path / archives[0]), wanted)
        raise InputError(
            " ".join([f"There are no images in {path}.", *listing.note_other_files(), f"DATA is {_FORMS}."])
        )

    tables = _find_tables(listing, names)
    asked = columns.label is not None or columns.image is not None
    if asked and not tables:
        raise InputError(f"--label-column and --image-column need a label table, and {path} has none at its top.")
    if tables and (asked or not _has_class_folders(names)):
        return read_tables(_choose_tables(listing, tables, path), Finder(lambda: listing, wanted), columns)
    dataset = read_folders(listing, names)
    notes = [f"Labels are the folders' names. To take them from {some(tables)}, give it as DATA."] if tables else []
    dataset = replace(dataset, skipped=dataset.skipped + listing.unreadable_folders(), notes=dataset.notes + notes)
    return _drop_faulty(dataset, listing.faults)


def _find_tables(listing: Listing, images: list[str]) -> list[str]:
    """The tables that lie in a folder with every image in or below it."""
    first, last = min(images), max(images)
    tables = [name for name in listing.files if name.lower().endswith(TABLE_SUFFIXES) and name not in listing.faults]
    folders = {name: name[: name.rfind("/") + 1] for name in tables}
    return sorted(name for name, folder in folders.items() if first.startswith(folder) and last.startswith(folder))


def _has_class_folders(images: list[str]) -> bool:
    paths = [path.split("/") for path in {name.rpartition("/")[0] for name in images}]
    wrappers = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
    folders = {folder for path in paths for folder in path[wrappers:] if folder}
    return sum(part_named(folder) is None and not _NOT_A_CLASS.fullmatch(folder) for folder in folders) > 1


def _choose_tables(listing: Listing, tables: list[str], path: Path) -> dict[str, File]:
    """The only table, or one for each part."""
    tables = [name for name in tables if "submission" not in name.lower()] or tables
    parts = {name: part for name in tables if (part := part_named(name.rpartition("/")[2])) is not None}
    if TRAIN in parts.values() and len(set(parts.values())) == len(parts):
        tables = sorted(parts, key=parts.__getitem__)
    elif len(tables) > 1:
        raise InputError(f"{path} holds several tables: {some(tables)}. Give the one with the labels as DATA.")
    return {name: listing.files[name] for name in tables}


def _drop_faulty(dataset: Dataset, faults: Mapping[str, str]) -> Dataset:
    return drop_unreadable(dataset, {row: faults[name] for row, name in enumerate(dataset.names) if name in faults})


def _keep(dataset: Dataset, wanted: Wanted) -> Dataset:
    rows = [row for row, name in enumerate(dataset.names) if wanted(name)]
    if not rows:
        raise InputError(f"--include and --exclude leave none of the images, which have names like {dataset.names[0]}.")
    return dataset if len(rows) == len(dataset) else dataset.subset(rows)


def _group_by(dataset: Dataset, pattern: str) -> Dataset:
    """Images belong together when the pattern's brackets (or all of it, if it has none) match the same text."""
    try:
        matches = list(map(re.compile(pattern).search, dataset.names))
    except re.error as error:
        raise InputError(f"--group {pattern!r} is not a regular expression: {error}.") from error
    missed = [name for name, match in zip(dataset.names, matches, strict=True) if not match]
    if len(missed) == len(dataset):
        raise InputError(f"--group {pattern!r} matches no path. The paths look like {some(missed, 3)}.")
    groups = number_groups([(match.groups() or match[0]) if match else None for match in matches])
    notes = [f"--group finds {counted(len(set(groups)), 'group')}."]
    if missed:
        notes.append(f"--group does not match {some(missed, 3)}; each of those is a group of its own.")
    return replace(dataset, groups=groups, notes=dataset.notes + notes)


def _note_similar_classes(classes: list[str]) -> list[str]:
    spellings = Counter(name.casefold() for name in classes)
    similar = [name for name in classes if spellings[name.casefold()] > 1]
    return [f"{some(similar)} differ only in case, and are separate classes."] if similar else []
