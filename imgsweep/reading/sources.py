"""Turns what the user gives as DATA into a Dataset."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import in_natural_order, printable, some
from imgsweep.reading.arrays import join_parts, read_npz
from imgsweep.reading.buckets import Lister, find_object
from imgsweep.reading.cells import LIST_SUFFIXES, TABLE_SUFFIXES, read_rows
from imgsweep.reading.columns import Columns
from imgsweep.reading.contents import FORMS, Place, is_container, list_container, read_container, read_table_files
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset
from imgsweep.reading.files import File
from imgsweep.reading.finder import Finder
from imgsweep.reading.idx import idx_images, read_idx, read_idx_set
from imgsweep.reading.listing import Listing, Wanted, fault, is_image, selection, suffix
from imgsweep.reading.parquet import read_parquet
from imgsweep.reading.patients import group_by_patient
from imgsweep.reading.patterns import group_by
from imgsweep.reading.pixel_tables import TOP_ROWS, find_layout, read_pixel_tables
from imgsweep.reading.readable import check_classes, drop_faulty, keep_wanted
from imgsweep.reading.samples import NAMED
from imgsweep.s3 import checked_url, is_url, list_objects


def open_dataset(
    data: str | Path,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    label: str | None = None,
    group: str | None = None,
    label_column: str | None = None,
    image_column: str | None = None,
    offline: bool = False,
    lister: Lister = list_objects,
) -> Dataset:
    """Lists the images of DATA with their labels, and any split and groups. No image is decoded."""
    place = _place(data)
    wanted = selection(include, exclude)
    columns = Columns(image=image_column, label=label_column, group=group)
    if label is not None and (label_column or image_column):
        raise InputError("--label takes the labels from the paths, and --label-column from a table. Give one of them.")
    is_named = not _exists(place)
    if is_named and str(data) not in NAMED:
        raise InputError(f"{data} does not exist. DATA is {FORMS}; or one of {some(list(NAMED))}.")
    if not is_named and _holds_files(place):
        return _finish(read_container(place, wanted, columns, label, lister), str(data), group)
    if label is not None:
        raise InputError(f"--label takes the labels from the paths in a folder or an archive, and {data} is neither.")
    dataset = keep_wanted(NAMED[str(data)](offline), wanted) if is_named else _read_file(place, wanted, columns)
    return _finish(dataset, str(data), group)


def open_images(paths: Sequence[str | Path], include: Sequence[str] = (), exclude: Sequence[str] = ()) -> Dataset:
    """Unlabelled images: files, folders and archives; or one file of many images, or one folder of such files."""
    wanted = selection(include, exclude)
    found = Listing()
    for given in paths:
        path = _place(given)
        shown = path if isinstance(path, str) else printable(Path(given).as_posix())
        if not _exists(path):
            raise InputError(f"{given} does not exist. Give image files, folders, an archive, an IDX file or an .npz.")
        if _holds_files(path):
            listing = list_container(path)
            if len(paths) == 1 and (dataset := _read_many(listing, wanted)):
                return dataset
            prefix = "" if shown == "." else f"{shown}/"
            for name in in_natural_order(listing.images(wanted)):
                found.files[prefix + name] = listing.files[name]
            found.faults.update({prefix + name: reason for name, reason in listing.faults.items()})
        elif _holds_many(Path(path).name):
            if len(paths) > 1:
                raise InputError(f"{given} holds an array of images, so give it on its own.")
            return keep_wanted(_read_unlabelled(_regular_file(path), shown), wanted)
        elif not wanted(shown):
            continue
        elif isinstance(path, str):
            found.add(shown, _regular_file(path))
        else:
            found.add(shown, File(str(path.resolve())), fault(str(path)))
    if not found.files:
        chosen = " that --include and --exclude leave" if include or exclude else ""
        raise InputError(f"There are no images in {some([str(path) for path in paths])}{chosen}.")
    dataset = Dataset(
        names=list(found.files),
        images=list(found.files.values()),
        labels=np.full(len(found.files), UNLABELLED),
        classes=[],
        skipped=found.unreadable_folders(),
    )
    return drop_faulty(dataset, found.faults)


def _place(path: str | Path) -> Place:
    """A sweep.toml, being UTF-8, spells out any other byte of a path, as in caf\\xe9."""
    if is_url(path):
        return checked_url(str(path), "DATA")
    written = os.path.expanduser(path)  # noqa: PTH111 (Path's own raises for ~nobody)
    meant = re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), written)
    return Path(meant if meant != written and os.path.exists(meant) else written)  # noqa: PTH110


def _exists(place: Place) -> bool:
    """In S3, only the listing tells."""
    return isinstance(place, str) or os.path.exists(place)  # noqa: PTH110 (it never raises)


def _holds_files(place: Place) -> bool:
    return find_object(place) is None if isinstance(place, str) else is_container(place)


def _regular_file(place: Place) -> File:
    if isinstance(place, str) and (file := find_object(place)):
        return file
    if reason := fault(str(place), any_size=True):
        raise InputError(f"Cannot read {place}: {reason}.")
    return File(str(Path(place).resolve()))


def _read_file(place: Place, wanted: Wanted, columns: Columns) -> Dataset:
    file, name = _regular_file(place), Path(place).name
    if suffix(name) == ".npz":
        return keep_wanted(read_npz(file, printable(str(place))), wanted)
    if suffix(name) not in (*TABLE_SUFFIXES, *LIST_SUFFIXES, ".parquet"):
        raise InputError(f"{place} is not a kind of DATA. Give {FORMS}.")
    home = place.rpartition("/")[0] if isinstance(place, str) else place.parent
    finder = Finder(lambda: list_container(home), wanted, folder=None if isinstance(home, str) else home.resolve())
    return read_table_files({printable(name): file}, finder, columns)


def _finish(dataset: Dataset, source: str, group: str | None) -> Dataset:
    dataset = check_classes(dataset, source)
    if dataset.groups is None:
        dataset = group_by_patient(dataset) if group is None else group_by(dataset, group)
    keys = [unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".") for name in dataset.classes]
    spellings = Counter(keys)
    similar = [name for name, key in zip(dataset.classes, keys, strict=True) if spellings[key] > 1]
    notes = [f"{some(similar)} differ only in case or spelling, and are separate classes."] if similar else []
    return replace(dataset, notes=dataset.notes + notes)


def _holds_many(name: str) -> bool:
    return suffix(name) in (".npz", ".parquet", ".csv", ".tsv") or bool(
        re.search(r"[-._]idx", name) and not is_image(name)
    )


def _read_many(listing: Listing, wanted: Wanted) -> Dataset | None:
    """A folder of IDX or Parquet files."""
    files = {name: file for name, file in listing.files.items() if not is_image(name) and wanted(name)}
    if idx_images(files):
        return read_idx_set(files, labelled=False)
    parquet = {name: files[name] for name in in_natural_order(name for name in files if suffix(name) == ".parquet")}
    return read_parquet(parquet, Columns(), labelled=False) if parquet and not listing.images(wanted) else None


def _read_unlabelled(file: File, name: str) -> Dataset:
    if suffix(name) == ".npz":
        return read_npz(file, name, labelled=False)
    if suffix(name) == ".parquet":
        return read_parquet({name: file}, Columns(), labelled=False)
    if suffix(name) not in TABLE_SUFFIXES:
        return join_parts({TRAIN: (read_idx(file, name), None)}, source=name)
    rows = read_rows(file, name)
    top = list(islice(rows, TOP_ROWS))
    layout = find_layout(top, Columns())
    if layout is None:
        raise InputError(f"{name} is not a table of pixels. Give the images themselves, or their folder.")
    return read_pixel_tables({name: (layout, chain(top, rows))}, Columns(), labelled=False)
