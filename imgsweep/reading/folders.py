"""Labels and splits taken from the names of folders."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, in_natural_order, some
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset, Skipped, number_labels
from imgsweep.reading.layouts import (
    Home,
    Tree,
    images_in,
    may_be_a_class,
    refuse_nested_classes,
    refuse_splits_as_classes,
)
from imgsweep.reading.listing import (
    DICOM_SUFFIXES,
    Listing,
    folder_of,
    is_image,
    part_named,
    part_resembled,
    stem,
    suffix,
)


def read_folders(listing: Listing, names: list[str]) -> Dataset:
    """The images in `names`, ordered by class and then by name. With no class folders they are unlabelled."""
    own_names = _by_home(names)
    tree = _unwrap({home: unicodedata.normalize("NFC", home.path).split("/")[:-1] for home in own_names})
    splits = _read_splits(tree, part_named) or _read_splits(tree, part_resembled, nested_only=True)
    labelled, part_of, notes = splits or (_in_folders(tree), {}, [])
    refuse_splits_as_classes(in_natural_order(set(_top_folders(labelled).values())), names)
    refuse_nested_classes(labelled)
    if not labelled:
        ordered = _one_rendering(in_natural_order(names))
        images = [listing.files[name] for name in ordered]
        labels = np.full(len(ordered), UNLABELLED)
        return Dataset(names=ordered, images=images, labels=labels, classes=[], notes=listing.note_other_files())
    strays = [name for home, own in own_names.items() if home not in labelled and home not in part_of for name in own]
    label_of = {name: folders[0] for home, folders in labelled.items() for name in own_names[home]}
    dataset = by_class(listing, label_of, {name: part for home, part in part_of.items() for name in own_names[home]})
    return replace(
        dataset,
        skipped=[Skipped(name, "not in a class folder") for name in in_natural_order(strays)],
        notes=notes + dataset.notes + _note_empty_classes(listing, labelled) + listing.note_other_files(),
    )


def by_class(listing: Listing, label_of: dict[str, str], part_of: dict[str, int]) -> Dataset:
    """The labelled images, ordered by class and then by name."""
    ordered = _one_rendering(in_natural_order(label_of))
    labels, classes = number_labels([label_of[name] for name in ordered])
    ordered = [ordered[row] for row in np.argsort(labels, kind="stable").tolist()]
    parts = np.array([part_of.get(name, TRAIN) for name in ordered])
    twins = counted(len(label_of) - len(ordered), "DICOM file")
    note = f"Left out {twins} beside a picture of the same name. To read those instead, add --include '*.dcm'."
    return Dataset(
        names=ordered,
        images=[listing.files[name] for name in ordered],
        labels=np.sort(labels),
        classes=classes,
        parts=parts if (parts != TRAIN).any() else None,
        notes=[note] if len(ordered) < len(label_of) else [],
    )


def _by_home(names: list[str]) -> dict[Home, list[str]]:
    found = defaultdict(list)
    for name in names:
        found[folder_of(name)].append(name)
    return {Home(path, len(own)): own for path, own in found.items()}


def _in_folders(tree: Tree) -> Tree:
    return {home: folders for home, folders in tree.items() if folders}


def _top_folders(tree: Tree) -> dict[Home, str]:
    return {home: folders[0] for home, folders in tree.items() if folders}


def _unwrap(tree: Tree, classes: frozenset[str] = frozenset()) -> Tree:
    """Steps into a lone folder, as long as most images lie in folders below it and it is not a known class."""
    while len(tops := set(_top_folders(tree).values())) == 1 and not tops & classes:
        if 2 * images_in(home for home, folders in tree.items() if len(folders) > 1) <= images_in(tree):
            break
        tree = {home: folders[1:] for home, folders in tree.items()}
    return tree


def _read_splits(
    tree: Tree, part_of_folder: Callable[[str], int | None], *, nested_only: bool = False
) -> tuple[Tree, dict[Home, int], list[str]] | None:
    """The labelled homes, their parts and notes, if the top folders are splits.

    A class called "train" among others is not one.
    """
    branches: dict[str, dict[Home, list[str]]] = defaultdict(dict)
    for home, folders in tree.items():
        if folders:
            branches[folders[0]][home] = folders[1:]
    parts = {top: part for top in sorted(branches) if (part := part_of_folder(top)) is not None}
    nested = any(folders for top in parts for folders in branches[top].values())
    if len(set(parts.values())) < 2 or not (nested or (len(parts) == len(branches) and not nested_only)):
        return None

    labelled: dict[Home, list[str]] = {}
    part_of: dict[Home, int] = {}
    notes = []
    for top in sorted(branches, key=lambda top: (parts.get(top, 3), top)):
        known = frozenset(_top_folders(labelled).values())
        own = _in_folders(_unwrap(branches[top], known))
        found = set(_top_folders(own).values())
        if top not in parts:
            why = "it is not a train, val or test folder"
        elif not found or (known and len(found) == 1 and not found & known):  # such as test/unknown
            why = "they have no labels"
        else:
            labelled |= own
            part_of |= dict.fromkeys(own, parts[top])
            continue
        part_of |= dict.fromkeys(branches[top], TRAIN)  # accounted for, so not strays
        notes.append(f"Left out the {counted(images_in(branches[top]), 'image')} in {top}/: {why}.")
    return labelled, part_of, notes


def _note_empty_classes(listing: Listing, labelled: Tree) -> list[str]:
    """Folders that lie beside the class folders and hold no image."""
    parents = {_above(home.path, len(folders)) for home, folders in labelled.items()}
    used = set(map(folder_of, listing.images(lambda name: True))) | listing.faults.keys()
    used = {_above(folder, depth) for folder in used for depth in range(folder.count("/"))}
    empty = [folder for folder in listing.folders if folder not in used and _above(folder, 1) in parents]
    empty = in_natural_order(folder for folder in empty if may_be_a_class(folder.split("/")[-2]))
    return [f"There are no images in {some(empty)}."] if empty else []


def _above(folder: str, levels: int) -> str:
    return "".join(f"{component}/" for component in folder.split("/")[: -1 - levels])


def _one_rendering(names: list[str]) -> list[str]:
    """A picture that was exported from a DICOM file stands for it. Any other pair of one name is a stop."""
    if len({name.rpartition(".")[2] for name in names}) == 1:
        return names
    first: dict[str, str] = {}
    scans = {name for name in names if name.lower().endswith(DICOM_SUFFIXES)}
    for name in [name for name in names if name not in scans and is_image(name)]:
        other = first.setdefault(stem(name), name)
        if other != name and suffix(other) != suffix(name):
            raise InputError(
                f"{some([other, name])} differ only in their extension, so one may be a mask or a second rendering. "
                f"Choose one kind, for example with --include '*{suffix(other)}', or rename them if both are examples."
            )
    return [name for name in names if name not in scans or stem(name) not in first]
